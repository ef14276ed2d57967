"""Choose the engine that suits the rows, and run it in bounded blocks on all cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.limits import Cost
from nearfit_core.base.parallel import N_THREADS, map_in_order, spans
from nearfit_core.design.signature import Feature
from nearfit_core.models.neighbors.engine import Engine, Found
from nearfit_core.models.neighbors.metric import Metric
from nearfit_core.models.neighbors.screen import Screen
from nearfit_core.models.neighbors.tree import Tree
from nearfit_core.models.neighbors.unique_points import NO_INDICES, Sites, spread_sample

Result = TypeVar("Result")

# A block of queries stops once it has found this many entries, however many are tied.
BLOCK_ENTRIES = 1 << 17
# Long enough to be worth a thread, and short enough to be cancelled promptly.
SHORTEST_BLOCK_SECONDS, LONGEST_BLOCK_SECONDS = 5e-4, 0.5
# Up to this many cells, even a scan of them all is quicker than a call to the screen.
FEW_CELLS = 16_384
# Up to this many columns, a tree is cheap to build and likely to win.
FEW_COLUMNS = 10
N_PROBES = 12
# The screen must win a large batch by this factor, because the tree wins the small ones.
SCREEN_HANDICAP = 1.25
LARGE_BATCH = 1000


@dataclass(frozen=True)
class Index:
    """An engine, with the work that it did for a typical query. Counted, so the same each time."""

    engine: Engine
    metric: Metric
    n_sites: int
    k: int  # That of the probe.
    n_scanned: float
    n_entries: float

    @classmethod
    def build(cls, sites: Sites, metric: Metric, k: int) -> Self:
        points, counts = sites.points, sites.counts
        n_sites = points.shape[1]
        if points.size <= FEW_CELLS:
            scanned = min(n_sites, (k + 32) * 2.0 ** min(len(points), 20))
            return cls(Tree(points, counts, metric), metric, n_sites, k, scanned, min(k, n_sites))
        if len(points) > FEW_COLUMNS and not _tree_may_prune(points, metric):
            return cls.probe(Screen(points, counts, metric), sites, metric, k)
        tree = cls.probe(Tree(points, counts, metric), sites, metric, k)
        to_beat = tree.seconds(LARGE_BATCH, k) / SCREEN_HANDICAP
        if LARGE_BATCH * Screen.least_seconds(len(points), n_sites, k) >= to_beat:
            return tree
        screen = cls.probe(Screen(points, counts, metric), sites, metric, k)
        return screen if screen.seconds(LARGE_BATCH, k) < to_beat else tree

    @classmethod
    def probe(cls, engine: Engine, sites: Sites, metric: Metric, k: int) -> Self:
        scanned, entries = _work_per_query(engine, sites.points, k)
        return cls(engine, metric, sites.points.shape[1], k, scanned, entries)

    def entries(self, k: int) -> float:
        """How many sites a query finds."""
        return min(self.n_sites, self.n_entries + max(0, k - self.k))

    def seconds(self, n_queries: int, k: int) -> float:
        entries = self.entries(k)
        scanned = min(self.n_sites, self.n_scanned * max(1, entries / self.n_entries) ** 0.6)
        return n_queries * self.engine.seconds(scanned, entries, max(1, n_queries))

    def cost(self, n_queries: int, k: int) -> Cost:
        threads = min(n_queries, N_THREADS)
        entries = min(BLOCK_ENTRIES, n_queries * self.entries(k)) + self.entries(k)
        return Cost(self.seconds(n_queries, k), int(threads * 128 * entries) + 16 * n_queries)

    def search(
        self,
        x: FloatArray,
        k: int,
        use: Callable[[IntArray, Found], Result],
        budget: int = BLOCK_ENTRIES,
    ) -> list[Result]:
        """Call `use` on blocks of the rows of `x`, on any thread, with what was found for them."""

        def search_block(rows: IntArray) -> list[Result]:
            queries = x[rows].take(self.metric.columns, axis=1)
            results, done, step = [], 0, len(rows)
            while done < len(rows):
                progress.report(done / len(rows))
                found = self.engine.search(queries[done : done + step], k, budget)
                results.append(use(rows[done : done + len(found.kths)], found))
                done, step = done + len(found.kths), 2 * len(found.kths)
            return results

        if len(x) == 1:
            found = self.engine.search(x.take(self.metric.columns, axis=1), k, 0)
            return [use(_FIRST_ROW, found)]
        order = self.engine.arrange(x)
        blocks = [order[span] for span in self._blocks(len(x), k, budget)]
        return [result for results in map_in_order(search_block, blocks) for result in results]

    def _blocks(self, n_queries: int, k: int, budget: int) -> list[slice]:
        seconds = self.seconds(n_queries, k)
        count = max(
            n_queries / self.engine.most_queries,
            n_queries * self.entries(k) / budget,
            seconds / LONGEST_BLOCK_SECONDS,
            min(N_THREADS, seconds // SHORTEST_BLOCK_SECONDS),
        )
        count = 1 if count <= 1 else -(-count // N_THREADS) * N_THREADS
        return spans(n_queries, int(-(-n_queries // count)))


_FIRST_ROW = np.zeros(1, np.int64)


def guess_query_seconds(features: Sequence[Feature], n_rows: int, k: int) -> float:
    """Before there is an index to probe: as if the rows filled all their dimensions."""
    p = len(features)
    n_values = [
        len(f.levels) if f.levels else 2 if f.type == "boolean" else n_rows for f in features
    ]
    n_sites = 1
    for count in n_values:
        n_sites = min(n_rows, n_sites * count)
    k = min(k, n_sites)
    scanned = min(n_sites, (k + 32) * 2.0 ** min(p, 40))
    return min(Tree.scan_seconds(p, scanned, k), Screen.least_seconds(p, n_sites, k))


def _work_per_query(engine: Engine, points: FloatArray, k: int) -> tuple[float, float]:
    """The sites scanned and the entries found, taking some of the points as queries."""
    queries = points[:, spread_sample(points.shape[1], N_PROBES)].T.copy()
    found = engine.search(queries, k, BLOCK_ENTRIES)
    return found.n_scanned / len(found.kths), len(found.sites) / len(found.kths)


def _tree_may_prune(points: FloatArray, metric: Metric) -> bool:
    """Try a miniature, with small leaves, before paying for the whole tree."""
    n_sites = points.shape[1]
    sample = points.take(spread_sample(n_sites, max(512, n_sites // 64)), axis=1)
    scanned, _ = _work_per_query(Tree(sample, NO_INDICES, metric, leaf_size=8), sample, 2)
    return bool(scanned < 0.5 * sample.shape[1])
