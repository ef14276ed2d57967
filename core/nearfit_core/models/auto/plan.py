"""How much of each part a table gets, and what that costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base.limits import Cost
from nearfit_core.base.parallel import N_THREADS
from nearfit_core.design.signature import Signature
from nearfit_core.models.auto import patches
from nearfit_core.models.auto.descent import Schedule
from nearfit_core.models.auto.neighborhood import PARTS

CROSS_FITTED_BELOW, ROWS_A_FEATURE = 2000, 20
N_FOLDS = 3


@dataclass(frozen=True)
class Plan:
    n_rows: int
    n_outputs: int
    n_folds: int
    n_knots: int
    most_columns: int
    schedule: Schedule | None  # None if the additive part is all.

    @classmethod
    def of(cls, signature: Signature, n_rows: int, is_quick: bool) -> Self:
        p, k = len(signature.features), signature.n_outputs if signature.n_outputs > 2 else 1
        is_small = n_rows < min(CROSS_FITTED_BELOW + ROWS_A_FEATURE * p, patches.WHOLE)
        # The folds' distances are averaged in the end, so each may be rougher.
        steps = np.clip(2.5 * n_rows**0.5, 30, 80) if is_small else 150
        batch = np.clip(6 * n_rows**0.5, 96, 192) if is_small else 224
        return cls(
            n_rows,
            k,
            n_folds=min(n_rows, N_FOLDS) if is_small else 1,
            n_knots=int(np.clip(0.6 * n_rows**0.5, 10, 64)),
            most_columns=int(1000 / k**0.25),
            schedule=None if is_quick else Schedule(int(steps), int(batch)),
        )

    def cost(self, signature: Signature) -> Cost:
        n, k, p = self.n_rows, self.n_outputs, len(signature.features)
        d = max(p, min(self.most_columns, p * self.n_knots))
        seconds = 0.02 + self.n_folds * k * 12 * (n * p * p * 1.5e-9 + min(n, d) ** 2 * d * 4e-11)
        held = n * (16 * p + 100 * k + 100) + N_THREADS * 40 * d * min(d, 2 * n)
        if self.schedule:
            size = n if n <= patches.WHOLE else patches.PATCH
            each = patches.count_pieces(n) * size**2 * (1.5e-11 * size + 1e-10 * (p + k))
            seconds += len(PARTS) * self.n_folds * (each + self.schedule.steps * 4e-3)
            held += N_THREADS * 4 * size**2 + len(PARTS) * self.n_folds * n * (16 * p + 100 * k)
        return Cost(seconds, held)
