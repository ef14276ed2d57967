"""Leave-one-out errors of least squares from a single fit: the residual over 1 - leverage."""

import numpy as np

from nearfit_core.arrays import BoolArray, FloatArray
from nearfit_core.design.training import as_matrix
from nearfit_core.estimator import Ask
from nearfit_core.evaluation import squared_errors
from nearfit_core.frame import Frame
from nearfit_core.linear.estimators import LinearEstimator
from nearfit_core.linear.intervals import ExactIntervals
from nearfit_core.linear.regression import Linear
from nearfit_core.model import Recipe, fit_prepared

# Above this the division loses digits. Leverages add up to the rank, so such rows are few.
HIGHEST_LEVERAGE = 0.99


def has_closed_form(recipe: Recipe) -> bool:
    """Not when knots, a penalty's scales or filled-in values are learnt from the held-out row."""
    method, roles = recipe.method, recipe.roles
    return (
        isinstance(method, Linear)
        and (roles.task, roles.missing, roles.weights) == ("regression", "drop", None)
        and not (method.ridge or method.log_target)
        and all(basis["kind"] != "spline" for basis in method.basis.values())
    )


def held_out_errors(recipe: Recipe, frame: Frame) -> tuple[FloatArray, BoolArray]:
    """For each row its squared error, NaN if it is incomplete, and whether it needs a refit."""
    training, _ = recipe.plan(frame)
    estimator = fit_prepared(training, recipe.method).model.estimator
    assert isinstance(estimator, LinearEstimator)
    assert isinstance(estimator.intervals, ExactIntervals)
    sample = training.whole("a comparison")
    x = as_matrix(sample.features)
    leverage = estimator.intervals.root_leverages(estimator.predictor.design, x)[:, 0] ** 2
    errors = squared_errors(as_matrix(sample.targets), estimator.predict(x, Ask()).values)
    losses, needs_refit = np.full(frame.n_rows, np.nan), np.zeros(frame.n_rows, bool)
    losses[sample.rows] = errors / (1 - leverage.clip(max=HIGHEST_LEVERAGE)) ** 2
    needs_refit[sample.rows] = leverage > HIGHEST_LEVERAGE
    return losses, needs_refit
