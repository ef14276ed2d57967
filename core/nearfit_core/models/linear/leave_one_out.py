"""Leave-one-out errors of least squares from a single fit: the residual over 1 - leverage."""

import numpy as np

from nearfit_core.base.arrays import BoolArray, FloatArray
from nearfit_core.design.frame import Frame
from nearfit_core.design.training import as_matrix
from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.linear.estimators import LinearEstimator
from nearfit_core.models.linear.intervals import ExactIntervals
from nearfit_core.models.linear.regression import Linear

# Above this the division loses digits. Leverages add up to the rank, so such rows are few.
HIGHEST_LEVERAGE = 0.99


def has_closed_form(recipe: Recipe) -> bool:
    """Not when knots, a penalty's scales or filled-in values are learnt from the held-out row."""
    learner, roles = recipe.learner, recipe.roles
    return (
        isinstance(learner, Linear)
        and (roles.task, roles.missing, roles.weights) == ("regression", "drop", None)
        and not (learner.ridge or learner.log_target)
        and all(basis["kind"] != "spline" for basis in learner.basis.values())
    )


def held_out_errors(recipe: Recipe, frame: Frame) -> tuple[FloatArray, BoolArray]:
    """For each row its squared error, NaN if it is incomplete, and whether it needs a refit."""
    training, _ = recipe.plan(frame)
    estimator = recipe.fit_prepared(training).model.estimator
    assert isinstance(estimator, LinearEstimator)
    assert isinstance(estimator.intervals, ExactIntervals)
    sample = training.whole("a comparison")
    x = as_matrix(sample.features)
    leverage = estimator.intervals.root_leverages(estimator.predictor.design, x)[:, 0] ** 2
    residuals = as_matrix(sample.targets) - estimator.predict(x, RequestedOutputs()).values
    with np.errstate(over="ignore"):
        errors = np.square(residuals).mean(axis=1)
    losses, needs_refit = np.full(frame.n_rows, np.nan), np.zeros(frame.n_rows, bool)
    losses[sample.rows] = errors / (1 - leverage.clip(max=HIGHEST_LEVERAGE)) ** 2
    needs_refit[sample.rows] = leverage > HIGHEST_LEVERAGE
    return losses, needs_refit
