"""Prediction intervals that follow each row's noise.

A second additive model, on the features and the prediction, gives the usual size of a row's error.
Held-out errors over their own usual sizes are alike from row to row, so their quantiles serve all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.modeling.residual_intervals import residual_interval
from nearfit_core.models.auto.additive import Additive
from nearfit_core.models.auto.folds import AdditiveFit
from nearfit_core.models.auto.grid import Grid

MOST_ROWS, MOST_COLUMNS, N_KNOTS = 40_000, 250, 12
# Added to each error's size, as a share of the median, so that no tiny one rules the logs.
SOFTENING = 0.2


@dataclass(frozen=True, eq=False)
class Spread:
    grid: Grid  # The model's own variables, and then its prediction.
    table: FloatArray  # Of the log size.
    ratios: FloatArray  # [m, 1]: the held-out errors over their sizes, sorted.

    @classmethod
    def fit(
        cls, grid: Grid, x: FloatArray, y: FloatArray, held_out: FloatArray, n_folds: int
    ) -> Self:
        """The rows are in random order, and at most `MOST_ROWS`."""
        errors = y[:, None] - held_out
        sizes = np.abs(errors)
        logs = np.log(sizes + SOFTENING * np.median(sizes) + 0.01 * sizes.mean() + 1e-300)
        if np.ptp(held_out):
            grid = grid.with_number(x.shape[1], held_out[:, 0], N_KNOTS)
        positions = grid.locate(np.hstack([x, held_out]))
        additive = Additive.of(grid, positions, False, MOST_COLUMNS)
        fit = AdditiveFit.of(additive, positions, logs - logs.mean(), n_folds).shrunk(
            logs - logs.mean()
        )
        fit.table[:2] += logs.mean()
        usual = np.clip(fit.held_out + logs.mean(), logs.min(), logs.max())
        return cls(grid, fit.table, np.sort(errors / np.exp(usual), axis=0))

    def interval(self, x: FloatArray, values: FloatArray, coverage: float) -> dict[str, AnyArray]:
        positions = self.grid.locate(np.concatenate([x, values], axis=1))
        sizes = np.exp(self.grid.read(positions, self.table))
        ends = residual_interval(np.zeros((1, 1)), self.ratios, coverage)
        # An interval holds its own prediction, however skewed the errors.
        return {
            "lower": values + sizes * np.minimum(ends["lower"], 0),
            "upper": values + sizes * np.maximum(ends["upper"], 0),
        }
