"""The additive part: one curve a variable, by penalised least squares or logistic regression.

Each term's coefficients are taken to be normal, with a variance that MacKay's update moves to the
peak of the marginal likelihood: their sum of squares over their degrees of freedom. A useless term
so shrinks away, and there is no grid of penalties to search.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.models.auto.basis import LEVELS, Basis
from nearfit_core.models.auto.grid import Grid
from nearfit_core.models.auto.ridge import ridge_on

ROUNDS, SETTLING_ROUNDS = 10, 2
ROWS_FOR_A_START = 40_000
# A term's variance is estimated as if it had this many more coefficients, of its kind's size.
BORROWED = 0.3
FIRST_PENALTY, LEAST_PENALTY, GREATEST_PENALTY = 30.0, 1e-3, 1e8
MOST_LEVERAGE = 0.99
LONGEST_STEP = 8.0


@dataclass(frozen=True)
class Curves:
    """One output's fit."""

    table: FloatArray  # [cells + 1]
    penalties: FloatArray  # Of the basis's terms, and then of the long categories.
    left_out: FloatArray  # Each row's value, as if it had not been there.
    freedom: float


@dataclass(frozen=True, eq=False)
class Additive:
    grid: Grid
    basis: Basis
    is_logistic: bool

    @classmethod
    def of(cls, grid: Grid, positions: AnyArray, is_logistic: bool, most_columns: int) -> Self:
        return cls(grid, Basis.of(grid, positions, most_columns), is_logistic)

    def fit(self, positions: AnyArray, y: FloatArray) -> Curves:
        """`y` is standardised, or 0 and 1. The rows are in random order."""
        if len(y) <= 2 * ROWS_FOR_A_START:
            return self._iterate(positions, y, None, ROUNDS, learns=True)
        with progress.stage(0, 0.3):
            start = self.fit(positions[:ROWS_FOR_A_START], y[:ROWS_FOR_A_START])
        with progress.stage(0.3, 1):
            return self._iterate(positions, y, start, SETTLING_ROUNDS + 1, learns=True)

    def refit(self, positions: AnyArray, y: FloatArray, start: Curves) -> Curves:
        """On other rows, with the same penalties."""
        repeats = self.is_logistic or len(self.basis.long_categories)
        return self._iterate(positions, y, start, 1 + SETTLING_ROUNDS * bool(repeats), learns=False)

    def _iterate(
        self, positions: AnyArray, y: FloatArray, start: Curves | None, rounds: int, learns: bool
    ) -> Curves:
        basis, ridge, n = self.basis, ridge_on(self.basis, positions), len(y)
        kinds = np.r_[basis.kinds, np.full(len(basis.long_categories), LEVELS)]
        levels = [_Levels(self.grid.cells(v), positions[:, v]) for v in basis.long_categories]
        share = (y.sum() + 0.5) / (n + 1)
        centre = np.log(share / (1 - share)) if self.is_logistic else y.mean()
        if start is None:
            penalties, fitted = np.full(len(kinds), FIRST_PENALTY), np.full(n, centre)
            penalties[0] = LEAST_PENALTY
        else:
            penalties = start.penalties
            fitted = self.grid.read(positions, start.table[:, None])[:, 0]
            for category in levels:
                category.effects = start.table[category.cells]
        weights, working = np.ones(n), y
        for done in range(rounds):
            progress.report(done / rounds)
            if self.is_logistic:
                weights, working = _newton(y, fitted)
            if self.is_logistic or not done:
                ridge.weigh(weights)
            solution = ridge.solve(penalties[basis.terms])
            for _ in range(3 if levels else 1):
                beside = centre + sum(category.values() for category in levels)
                coefficients = solution.coefficients(weights * (working - beside))
                fitted = beside + ridge.values(coefficients)
                for category, penalty in zip(levels, penalties[len(basis.kinds) :], strict=True):
                    fitted += category.update(working - fitted, weights, penalty)
            freedom = np.r_[
                np.bincount(basis.terms, solution.freedom()), [c.freedom for c in levels]
            ]
            if learns and done < rounds - 1:
                squares = np.r_[
                    np.bincount(basis.terms, coefficients**2),
                    [category.effects @ category.effects for category in levels],
                ]
                noise = 1.0 if self.is_logistic else _noise(y - fitted, freedom.sum())
                penalties = _next_penalties(kinds, freedom, squares / noise, penalties)
        kept = 1 - np.minimum(solution.leverages(), MOST_LEVERAGE)
        odds = 1 / kept - 1 + sum(category.leverage_odds(weights) for category in levels)
        table = self.grid.table(1)[:, 0]
        by_cell = basis.matrix @ coefficients
        for variable, (cells, _) in zip(basis.variables, basis.spans, strict=True):
            table[self.grid.cells(variable)] = by_cell[cells]
        for category in levels:
            table[category.cells] = category.effects
        table[:2] += centre
        return Curves(table, penalties, fitted - odds * (working - fitted), float(freedom.sum()))


class _Levels:
    """A long category's effects: each level's shrunken mean of what the rest leaves."""

    def __init__(self, cells: slice, positions: AnyArray) -> None:
        self.cells, self.codes = cells, positions.astype(np.int64)
        self.effects, self.freedom = np.zeros(cells.stop - cells.start), 0.0

    def values(self) -> FloatArray:
        return self.effects[self.codes]

    def update(self, residuals: FloatArray, weights: FloatArray, penalty: float) -> FloatArray:
        """Returns the change in each row's value."""
        before, size = self.values(), len(self.effects)
        self.precisions = np.bincount(self.codes, weights, size) + penalty
        self.effects = (
            np.bincount(self.codes, weights * (residuals + before), size) / self.precisions
        )
        self.freedom = float(np.sum(1 - penalty / self.precisions))
        return self.values() - before

    def leverage_odds(self, weights: FloatArray) -> FloatArray:
        return weights / (self.precisions[self.codes] - weights)


def _newton(y: FloatArray, log_odds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Weights and working targets. A badly missed row weighs more, so that no step overshoots."""
    probabilities = 0.5 + 0.5 * np.tanh(log_odds / 2)
    misses = y - probabilities
    weights = np.maximum(probabilities * (1 - probabilities), np.abs(misses) / LONGEST_STEP) + 1e-9
    return weights, log_odds + misses / weights


def _noise(residuals: FloatArray, freedom: float) -> float:
    return float(residuals @ residuals / max(len(residuals) - freedom, 1) + 1e-12)


def _next_penalties(
    kinds: AnyArray, freedom: FloatArray, squares: FloatArray, penalties: FloatArray
) -> FloatArray:
    """`squares` are in units of the noise's variance."""
    own = np.log((squares + 1e-12) / (freedom + 1e-6))
    trust = freedom / (freedom + 1) + 1e-9
    typical = np.exp(np.bincount(kinds, trust * own)[kinds] / np.bincount(kinds, trust)[kinds])
    updated = (freedom + BORROWED) / (squares + BORROWED * typical + 1e-12)
    return np.append(penalties[0], np.clip(updated[1:], LEAST_PENALTY, GREATEST_PENALTY))
