"""The training rows made ready to vote: collapsed into points, and indexed."""

import zlib
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.signature import Signature
from nearfit_core.models.neighbors.columns import Columns
from nearfit_core.models.neighbors.engine import Found
from nearfit_core.models.neighbors.index import Index
from nearfit_core.models.neighbors.metric import TIE_SLACK, Metric
from nearfit_core.models.neighbors.rows import Rows
from nearfit_core.models.neighbors.unique_points import NO_INDICES, UniquePoints, hash_rows
from nearfit_core.models.neighbors.votes import vote

Weighting = Literal["uniform", "distance"]
Ballot = tuple[
    IntArray, IntArray, FloatArray, IntArray, FloatArray, bool, bool, float, IntArray, FloatArray
]

MOST_ROWS_SCORED = 20_000
# The engine is chosen for this k, not the model's, so that choosing k cannot change the engine.
PROBED_K = 15
NOTHING = np.empty((0, 0))


@dataclass(frozen=True)
class TrainingIndex:
    signature: Signature
    points: Columns  # The coded features that are not constant, maybe shared with the dataset.
    rows: Rows
    weighting: Weighting
    unique: UniquePoints
    index: Index

    @classmethod
    def of(
        cls, signature: Signature, points: Columns, rows: Rows, weighting: Weighting, metric: Metric
    ) -> Self:
        unique = UniquePoints.of(points, rows.targets, signature.classes is not None)
        return cls(
            signature,
            points,
            rows,
            weighting,
            unique,
            Index.build(unique, metric, min(PROBED_K, len(rows))),
        )

    def ballot(self, found: Found, own: IntArray | None = None) -> Ballot:
        """The first arguments of the kernels in `votes`. `own` are the queries' training rows."""
        unique = self.unique
        return (
            *(found.offsets, found.point_ids, found.squares, unique.counts, unique.targets),
            *(self.signature.classes is not None, self.weighting == "distance", TIE_SLACK),
            NO_INDICES if own is None else unique.holding(own),
            NOTHING if own is None else self.rows.targets[own],
        )

    @property
    def n_scored(self) -> int:
        return min(len(self.rows), MOST_ROWS_SCORED)

    def scored(self) -> tuple[IntArray, FloatArray]:
        """The rows that leave-one-out scores, and their coded features.

        A sample is taken at even steps along the order of the rows' hashes. So it depends on
        their contents only, and equal rows are drawn in proportion to their number.
        """
        rows, columns, n = self.rows, self.index.metric.columns, len(self.rows)
        chosen = np.arange(n)
        if n > MOST_ROWS_SCORED:
            names = [self.signature.feature_names[j] for j in columns]
            hashes = hash_rows(self.points, _salts(names))
            target_names = [target.name for target in self.signature.targets]
            hashes += hash_rows(Columns.of_matrix(rows.targets.T), _salts(target_names))
            steps = (2 * np.arange(MOST_ROWS_SCORED) + 1) * n // (2 * MOST_ROWS_SCORED)
            chosen = np.sort(np.argsort(hashes)[steps])
        x = np.zeros((len(chosen), len(self.signature.features)))
        x[:, columns] = self.points.take(chosen).T
        return chosen, x

    def sorted_residuals(self, k: int) -> FloatArray:
        """[m, K] of y − ŷ with each row left out, every column in order. One row has none."""
        k = min(k, len(self.rows) - 1)
        if k == 0:
            return self.rows.targets[:0]
        chosen, x = self.scored()
        values = np.zeros((len(chosen), self.signature.n_outputs))

        def use(block: IntArray, found: Found) -> None:
            vote(*self.ballot(found, chosen[block]), found.kths, k, block, values, NOTHING)

        # A row is its own nearest, so the k-th of the others is the (k + 1)-th of all.
        self.index.search(x, k + 1, use)
        return np.sort(self.rows.targets[chosen] - values, axis=0)

    def size_bytes(self) -> int:
        """The points count though they are shared, because they outlive their dataset."""
        held = self.points.nbytes + sum(array.nbytes for array in self.rows.arrays().values())
        return held + self.unique.size_bytes() + self.index.engine.size_bytes()


def _salts(names: list[str]) -> IntArray:
    return np.array([zlib.crc32(name.encode()) for name in names])
