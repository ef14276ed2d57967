"""Least squares without a row, or without a fold, from the one fit to all rows.

With Q = √W Z R⁻¹ and weighted residuals e, leaving out the rows F moves the fit by
δ = −(I − Q_FᵀQ_F)⁻¹ Q_Fᵀe_F in Q's coordinates. For one row that is the familiar e / (1 − h).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.parallel import map_in_order
from nearfit_core.design.terms import Design
from nearfit_core.design.training import Sample, Training, as_matrix
from nearfit_core.modeling.kind import HeldOut
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.linear.estimators import LinearEstimator
from nearfit_core.models.linear.intervals import ExactIntervals
from nearfit_core.models.linear.problem import chunk_spans
from nearfit_core.models.linear.regression import Linear

# Above this the division loses digits. Leverages add up to the rank, so such rows are few.
HIGHEST_LEVERAGE = 0.99
# Fewer folds are as quickly refitted, and more would each solve a system for a few rows.
FOLDS = range(3, 101)


def has_closed_form(recipe: Recipe, fold_of: IntArray) -> bool:
    """Not when knots, a penalty's scales or filled-in values are learnt from the held-out rows."""
    learner, roles, count = recipe.learner, recipe.roles, int(fold_of.max()) + 1
    return (
        isinstance(learner, Linear)
        and (roles.task, roles.missing, learner.ridge) == ("regression", "drop", 0)
        and all(basis["kind"] != "spline" for basis in learner.basis.values())
        and (count in FOLDS or count == len(fold_of))
    )


def held_out_values(recipe: Recipe, training: Training, fold_of: IntArray) -> HeldOut:
    learner, estimator = recipe.learner, recipe.learner.fit(training).estimator
    assert isinstance(learner, Linear)
    assert isinstance(estimator, LinearEstimator)
    assert isinstance(estimator.intervals, ExactIntervals)
    sample, predictor = training.whole("validation"), estimator.predictor
    y, root = as_matrix(sample.targets), estimator.intervals.covariance_root
    y = np.log(y) if learner.log_target else y
    fit = _Fit(sample, y, predictor.design, root, predictor.coefficients)
    values, count = np.full((len(fold_of), y.shape[1]), np.nan), int(fold_of.max()) + 1

    def fill_fold(fold: int) -> None:
        rows = np.flatnonzero(folds == fold)
        values[sample.rows[rows]] = fit.without_all(rows)

    def fill_rows(span: slice) -> None:
        values[sample.rows[span]] = fit.without_each(np.arange(span.start, span.stop))

    folds = fold_of[sample.rows]
    if count == len(fold_of):
        map_in_order(fill_rows, chunk_spans(sample.n_rows, len(root)))
    else:
        map_in_order(fill_fold, range(count))
    with np.errstate(over="ignore"):
        values = np.exp(values) if learner.log_target else values
    to_refit = np.unique(folds[~np.isfinite(values).all(axis=1)[sample.rows]])
    values[np.isin(fold_of, to_refit)] = np.nan
    return HeldOut(values, None, to_refit)


@dataclass(frozen=True)
class _Fit:
    sample: Sample
    y: FloatArray
    design: Design
    root: FloatArray  # R⁻¹
    coefficients: FloatArray

    def without_each(self, rows: IntArray) -> FloatArray:
        q, fitted = self._project(rows)
        leverage = (np.einsum("ri,ri->i", q, q) * self._weights(rows))[:, None]
        leverage[leverage > HIGHEST_LEVERAGE] = np.nan
        return np.asarray(fitted - (self.y[rows] - fitted) * leverage / (1 - leverage))

    def without_all(self, rows: IntArray) -> FloatArray:
        """NaN if the other rows hardly determine the fit."""
        rank, spans = self.root.shape[1], chunk_spans(len(rows), len(self.root))

        def projected() -> Iterator[tuple[FloatArray, FloatArray]]:
            return (self._project(rows[span]) for span in spans)

        # Q is kept for the second pass where it is no larger than the table.
        is_small = len(rows) * rank <= self.sample.n_rows * len(self.sample.features)
        kept = list(projected()) if is_small else []
        gram, pull = np.zeros((rank, rank)), np.zeros((rank, self.y.shape[1]))
        for span, (q, fitted) in zip(spans, kept or projected(), strict=True):
            weighted = q if self.sample.weights is None else q * self._weights(rows[span])
            gram += weighted @ q.T
            pull += weighted @ (self.y[rows[span]] - fitted)
        values = np.full((len(rows), self.y.shape[1]), np.nan)
        if np.linalg.eigvalsh(gram).max(initial=0) <= HIGHEST_LEVERAGE:
            shift = np.linalg.solve(np.eye(rank) - gram, pull)
            for span, (q, fitted) in zip(spans, kept or projected(), strict=True):
                values[span] = fitted - q.T @ shift
        return values

    def _project(self, rows: IntArray) -> tuple[FloatArray, FloatArray]:
        """(Z R⁻¹)ᵀ [r, m], and the fitted values [m, K]."""
        z = np.empty((self.design.width, len(rows)))
        self.design.fill([column.take(rows) for column in self.sample.features], slice(None), z)
        return self.root.T @ z, z.T @ self.coefficients

    def _weights(self, rows: IntArray) -> FloatArray | float:
        return 1.0 if self.sample.weights is None else self.sample.weights[rows]
