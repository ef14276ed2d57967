"""Cross-fitting: honest held-out values on tables too small for leave-one-out alone.

Leave-one-out is exact for given penalties and a given distance, but flatters when those were learnt
from the same rows. So each fold learns them from the other rows, fits all rows with them, and keeps
the leave-one-out values of its own. The model is the mean of the folds' fits, which is steadier.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.base.parallel import map_in_order
from nearfit_core.models.auto.additive import Additive, Curves


def learning_rows(n_rows: int, fold: int, n_folds: int) -> AnyArray | slice:
    """All but the fold's own, which are `fold::n_folds`. A single fold learns from all."""
    return slice(None) if n_folds == 1 else np.arange(n_rows) % n_folds != fold


def own_rows(by_fold: list[FloatArray]) -> FloatArray:
    """Each row from the array of its own fold."""
    for fold, values in enumerate(by_fold[1:], 1):
        by_fold[0][fold :: len(by_fold)] = values[fold :: len(by_fold)]
    return by_fold[0]


@dataclass(frozen=True)
class AdditiveFit:
    table: FloatArray  # [cells + 1, outputs]
    held_out: FloatArray  # [n, outputs]
    learnt: list[FloatArray]  # Each fold's table, from its learning rows alone.
    freedom: float

    @classmethod
    def of(cls, additive: Additive, positions: AnyArray, targets: FloatArray, n_folds: int) -> Self:
        def fit(job: tuple[int, int]) -> tuple[Curves, Curves]:
            y, rows = np.ascontiguousarray(targets[:, job[1]]), learning_rows(n, job[0], n_folds)
            learnt = additive.fit(positions[rows], y[rows])
            return learnt, learnt if n_folds == 1 else additive.refit(positions, y, learnt)

        n, k = targets.shape
        fits = map_in_order(fit, list(np.ndindex(n_folds, k)))
        folds = [fits[start : start + k] for start in range(0, len(fits), k)]
        return cls(
            np.mean([np.column_stack([c.table for _, c in fold]) for fold in folds], axis=0),
            own_rows([np.column_stack([c.left_out for _, c in fold]) for fold in folds]),
            [np.column_stack([c.table for c, _ in fold]) for fold in folds],
            sum(curves.freedom for _, curves in fits) / n_folds,
        )

    def rescaled(self, slope: float, shifts: FloatArray | float) -> Self:
        table = slope * self.table
        table[:2] += shifts
        return replace(self, table=table, held_out=slope * self.held_out + shifts)

    def shrunk(self, targets: FloatArray) -> Self:
        """Towards 0, the mean of `targets`, as far as the held-out values overshoot them."""
        believed = np.clip(self.held_out, targets.min() - 1, targets.max() + 1)
        doubt = np.mean((targets - believed) ** 2) + 1e-300
        slope = (np.sum(believed * targets) + doubt) / (np.sum(believed**2) + doubt)
        return self.rescaled(float(np.clip(slope, 0, 1)), 0.0)
