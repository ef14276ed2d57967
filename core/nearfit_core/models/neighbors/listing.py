"""The neighbours that a prediction lists: nearest first, then by row."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import Notice, count_of, listed_rows
from nearfit_core.modeling.estimator import Neighbors
from nearfit_core.models.neighbors.engine import Found
from nearfit_core.models.neighbors.metric import FAR, TIE_SLACK
from nearfit_core.models.neighbors.training_index import TrainingIndex
from nearfit_core.models.neighbors.unique_points import unroll

MOST_EXTRA_TIES = 100


@dataclass(frozen=True)
class Listing:
    """Entries, in order within each query."""

    queries: IntArray
    rows: IntArray  # Among the training rows.
    squares: FloatArray
    weights: FloatArray
    cut_short: IntArray  # The queries that have more tied rows than are listed.

    @classmethod
    def of(
        cls,
        training_index: TrainingIndex,
        k: int,
        block: IntArray,
        found: Found,
        weights: FloatArray,
    ) -> Self:
        most, m = k + MOST_EXTRA_TIES, len(block)
        # One more than can be listed shows whether any is left off.
        rows, entries = training_index.unique.first_members(found.point_ids, most + 1)
        queries = unroll(np.diff(found.offsets))[0][entries]
        lengths = np.bincount(queries, minlength=m)
        # Squares that differ by rounding can have one root, and the root is what a reader sees.
        order = np.lexsort((rows, np.sqrt(found.squares[entries]), queries))
        kept = order[unroll(lengths)[1] < most]
        queries, entries = queries[kept], entries[kept]
        squares, weights, is_cut = found.squares[entries], weights[entries], lengths > most
        if is_cut.any():
            # The tied rows that are listed stand in for those that are not.
            stands_in = is_cut[queries] & (squares >= found.kths[queries] * (1 - TIE_SLACK))
            stands_in &= weights > 0
            missing = np.maximum(1 - np.bincount(queries, weights, m), 0)
            weights += stands_in * (missing / np.bincount(queries, stands_in, m).clip(1))[queries]
        return cls(block[queries], rows[kept], squares, weights, block[is_cut])


def gather(
    training_index: TrainingIndex, x: FloatArray, parts: list[Listing]
) -> tuple[Neighbors, list[Notice]]:
    """Join the listings of blocks that cover the rows of `x`."""
    whole = Listing(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Listing))
    )
    order, metric = np.argsort(whole.queries, kind="stable"), training_index.index.metric
    queries, rows, squares = whole.queries[order], whole.rows[order], whole.squares[order]
    distances = np.sqrt(np.where(squares < FAR, squares, 0)) / metric.unit
    if (is_far := squares >= FAR).any():
        first_point = training_index.points.take(np.arange(1))[:, 0]
        far = metric.far_distances(x[:, metric.columns], first_point)
        distances[is_far] = far[queries[is_far]]
    neighbors = Neighbors(
        offsets=np.searchsorted(queries, np.arange(len(x) + 1)),
        rows=training_index.rows.numbers[rows],
        ids=training_index.rows.ids(rows),
        distances=distances,
        weights=whole.weights[order],
        targets=training_index.rows.targets[rows],
    )
    if not len(whole.cut_short):
        return neighbors, []
    detail = (
        f"In {count_of(len(whole.cut_short), 'row')}, ties make more than k + {MOST_EXTRA_TIES} "
        "neighbours. The prediction uses all; the tied ones listed carry the weight of the rest."
    )
    cut_short = listed_rows(np.sort(whole.cut_short))
    return neighbors, [Notice("neighbors_truncated", detail, rows=cut_short)]
