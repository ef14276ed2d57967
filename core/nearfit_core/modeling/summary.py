"""What a stored model remembers of its training rows, for explanations, effects and drift."""

from dataclasses import dataclass
from typing import Any, Self

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.modeling.estimator import State


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """Of the coded features, unweighted. The shares of a category's levels are in its `Feature`."""

    n_rows: int
    n_present: IntArray  # [p]: the cells that were not missing.
    n_pooled: int  # The rows that the quantiles rest on: all, or an even sample of a long table.
    # [q, p]: evenly spaced order statistics of each column's present values, least to greatest.
    # A column with fewer than q of them has them all, and then NaN.
    quantiles: FloatArray
    rows: FloatArray  # [m, p]: all the rows, or a sample. Shuffled, so any run is a sample too.
    term_means: FloatArray  # Of `Terms.sums` over all the rows; empty for a model without terms.

    def size_bytes(self) -> int:
        return sum(array.nbytes for array in self.state().arrays.values())

    def state(self) -> State:
        arrays = dict(vars(self))
        return State(arrays, {name: arrays.pop(name) for name in ("n_rows", "n_pooled")})

    @classmethod
    def restore(cls, state: State) -> Self:
        fields: dict[str, Any] = state.facts | state.arrays
        return cls(**fields)
