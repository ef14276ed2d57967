"""The fitted neighbour parts, with the training rows that they need."""

from collections.abc import Sequence

import numpy as np

from nearfit_core.base.arrays import AnyArray, IntArray
from nearfit_core.modeling.estimator import Neighbors
from nearfit_core.models.auto.listing import list_neighbors
from nearfit_core.models.auto.smoother import Smoother
from nearfit_core.models.neighbors.rows import Rows


class Ensemble:
    """`smoothers` has one for each part and fold. `positions` are those of `rows`, in `order`."""

    def __init__(
        self,
        smoothers: Sequence[Sequence[Smoother]],
        positions: AnyArray,
        rows: Rows,
        order: IntArray,
    ) -> None:
        self.smoothers, self.positions, self.rows, self.order = smoothers, positions, rows, order
        self._placed = [
            (part, smoother, smoother.place_members(positions))
            for part, folds in enumerate(smoothers)
            for smoother in folds
        ]
        self._shape = len(smoothers), len(smoothers[0][0].coefficients)
        self._listed_by = smoothers[0][0].distance
        self._points = self._listed_by.place(positions)
        self.seconds_a_row = sum(
            2e-6 + 1.1e-10 * np.diff(s.starts).max() * (len(members) + self._shape[1] + 8)
            for _, s, members in self._placed
        )
        self.seconds_a_listing = 2e-5 + len(order) * (5e-9 + 3e-10 * len(self._points))

    def values(self, positions: AnyArray) -> AnyArray:
        """[n, parts, columns], each the mean over the folds."""
        out = np.zeros((self._shape[0], len(positions), self._shape[1]), np.float32)
        for part, smoother, members in self._placed:
            smoother.add_values(members, positions, out[part])
        return out.transpose(1, 0, 2) / len(self.smoothers[0])

    def neighbors(self, positions: AnyArray) -> Neighbors:
        return list_neighbors(self._listed_by, self._points, self.rows, self.order, positions)

    def index_bytes(self) -> int:
        """Held beyond what is stored."""
        return self._points.nbytes + sum(members.nbytes for _, _, members in self._placed)
