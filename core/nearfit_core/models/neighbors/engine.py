"""What a search engine offers, and what it finds."""

from typing import NamedTuple, Protocol

from nearfit_core.base.arrays import FloatArray, IntArray


class Found(NamedTuple):
    """For each query, the sites up to its k-th row and all tied with that, in no useful order."""

    offsets: IntArray  # Query i has the entries from `offsets[i]` to `offsets[i + 1]`.
    sites: IntArray
    squares: FloatArray  # Squared distances, in the metric's scale.
    kths: FloatArray  # Each query's k-th.
    n_scanned: int  # Sites measured one after another, over all queries.


class Engine(Protocol):
    most_queries: int  # In one call of `search`.

    def search(self, queries: FloatArray, k: int, budget: int) -> Found:
        """Answer the first of [m, p] queries, and more until past `budget` entries."""

    def arrange(self, x: FloatArray) -> IntArray:
        """An order of the rows of coded features in which they are quick to search for."""

    def seconds(self, n_scanned: float, k: float, n_queries: int) -> float:
        """The time for each of `n_queries` that scan this many sites each."""

    def size_bytes(self) -> int: ...
