"""What a search engine offers, and what it finds."""

from typing import NamedTuple, Protocol

from nearfit_core.base.arrays import FloatArray, IntArray

# Listing a point takes about as long as measuring this many.
ENTRY_WORK = 16


class Found(NamedTuple):
    """For each query, the points up to its k-th row and all tied with that, in no useful order."""

    offsets: IntArray  # Query i has the entries from `offsets[i]` to `offsets[i + 1]`.
    point_ids: IntArray
    squares: FloatArray  # Squared distances, in the metric's scale.
    kths: FloatArray  # Each query's k-th.
    n_scanned: int  # Points measured one after another, over all queries.
    lost_patience: bool


class Engine(Protocol):
    most_queries: int  # In one call of `search`.

    def search(self, queries: FloatArray, k: int, budget: int, patience: int) -> Found:
        """Answer [p, m] queries in order, until past `budget` entries.

        Give up, even within the first, once the points scanned and listed outweigh `patience`.
        """

    def arrange(self, x: FloatArray) -> IntArray:
        """An order of the rows of coded features in which they are quick to search for."""

    def seconds(self, n_scanned: float, k: float, n_queries: int) -> float:
        """The time for each of `n_queries` that scan this many points each."""

    def size_bytes(self) -> int: ...
