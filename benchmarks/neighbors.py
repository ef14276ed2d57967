"""kNN in one process: build, then predict with k = 15."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

from benchmarks import problems
from benchmarks.measure import Row, Work, as_served, extra_megabytes, race
from benchmarks.problems import Problem
from nearfit_core.models.neighbors import Knn

K = 15
SHAPES = [(10**6, 2, 10**5), (200_000, 8, 20_000), (10**5, 32, 5000), (60_000, 256, 2000)]
ROWS_CHECKED = 25


def with_nearfit(problem: Problem) -> Work:
    return as_served(partial(problem.fit_and_predict, Knn(K)))


def with_sklearn(problem: Problem) -> np.ndarray:
    return KNeighborsRegressor(K, n_jobs=-1).fit(problem.x, problem.y).predict(problem.queries)


def with_ckdtree(problem: Problem, is_balanced: bool) -> np.ndarray:
    tree = cKDTree(problem.x, balanced_tree=is_balanced, compact_nodes=is_balanced)
    return problem.y[tree.query(problem.queries, K, workers=-1)[1]].mean(axis=1)


def with_pykdtree(problem: Problem) -> np.ndarray:
    return problem.y[KDTree(problem.x).query(problem.queries, K)[1]].mean(axis=1)


def with_faiss(problem: Problem) -> np.ndarray:
    index = faiss.IndexFlatL2(problem.x.shape[1])
    index.add(problem.x.astype(np.float32))
    return problem.y[index.search(problem.queries.astype(np.float32), K)[1]].mean(axis=1)


TREES: dict[str, Callable[[Problem], np.ndarray]] = {
    "cKDTree": partial(with_ckdtree, is_balanced=True),
    "cKDTree, unbalanced": partial(with_ckdtree, is_balanced=False),
    "pykdtree": with_pykdtree,
}
SCANS = {"scikit-learn": with_sklearn, "faiss": with_faiss}


def bare_sgemm(problem: Problem) -> Work:
    """Only the products of every query with every row, in float32, into one buffer."""
    rows, queries = problem.x.astype(np.float32), problem.queries.astype(np.float32)
    products = np.empty((len(queries), 2000), np.float32)

    def multiply() -> None:
        for block in rows.reshape(-1, 2000, rows.shape[1]):
            np.matmul(queries, block.T, out=products)

    return multiply


def by_subtraction(problem: Problem, query: np.ndarray) -> float:
    distances = ((problem.x - query) ** 2).sum(axis=1)
    last = np.partition(distances, K - 1)[K - 1]
    nearer, tied = problem.y[distances < last], problem.y[distances == last]
    return float(nearer.sum() + (K - len(nearer)) * tied.mean()) / K


def check_predictions(problem: Problem, agreement: float, answers: dict[str, Any]) -> None:
    """Peers break ties by row, and some round, so only a share of their answers must agree."""
    ours, step = answers["nearfit"], len(problem.queries) // ROWS_CHECKED
    wanted = [by_subtraction(problem, query) for query in problem.queries[::step]]
    np.testing.assert_allclose(ours[::step], wanted, rtol=1e-9, atol=1e-9)
    for peer, theirs in answers.items():
        assert theirs is None or np.isclose(ours, theirs).mean() >= agreement, peer


def _race(
    problem: Problem, peers: dict[str, Any], agreement: float = 0.99, **others: Work
) -> dict[str, float]:
    contestants = {name: partial(peer, problem) for name, peer in peers.items()}
    check = partial(check_predictions, problem, agreement)
    return race({"nearfit": with_nearfit(problem), **contestants, **others}, check)


def _against_the_best(
    problem: Problem, peers: dict[str, Any], target: float | None = None, agreement: float = 0.99
) -> Row:
    times = _race(problem, peers, agreement)
    best = min(peers, key=times.__getitem__)
    return Row(problem.name, times["nearfit"], best, times[best], target)


def low_dimensions() -> Iterator[Row]:
    for shape, target in zip(SHAPES[:2], (2, 4), strict=True):
        yield _against_the_best(problems.gaussian(*shape), TREES, target)


def high_dimensions() -> Iterator[Row]:
    for shape, targets, limit in [(SHAPES[2], (4, 1.5), None), (SHAPES[3], (2, 1), 1.5)]:
        problem = problems.gaussian(*shape)
        times = _race(problem, SCANS, sgemm=bare_sgemm(problem))
        for peer, target in zip(SCANS, targets, strict=True):
            yield Row(problem.name, times["nearfit"], peer, times[peer], target)
        yield Row(
            problem.name, times["nearfit"], "bare SGEMM", times["sgemm"], at_most=limit or np.inf
        )


def real_and_unkind() -> Iterator[Row]:
    for problem in problems.real():
        yield _against_the_best(
            problem, SCANS | (TREES if problem.x.shape[1] < 20 else {}), agreement=0.9
        )
    yield _against_the_best(problems.one_outlier(), SCANS)
    yield _against_the_best(problems.thin(), SCANS | TREES)
    # A third of the table is tied, and the peers take just fifteen of those rows.
    yield _against_the_best(problems.three_categories(), SCANS | TREES, agreement=0)


def choosing_k() -> Iterator[Row]:
    problem = problems.gaussian(20_000, 8)

    def grid_search() -> int:
        grid, scoring = {"n_neighbors": range(1, 51)}, "neg_mean_squared_error"
        search = GridSearchCV(KNeighborsRegressor(), grid, scoring=scoring, cv=5, n_jobs=-1)
        return search.fit(problem.x, problem.y).best_params_["n_neighbors"]

    def check(answers: dict[str, Any]) -> None:
        others = cKDTree(problem.x).query(problem.x, 51, workers=-1)[1][:, 1:]
        left_out = problem.y[others].cumsum(axis=1) / np.arange(1, 51)
        errors = ((left_out - problem.y[:, None]) ** 2).mean(axis=0)
        assert answers["nearfit"].report["statistics"]["k"] == 1 + errors.argmin()
        assert errors[answers["peer"] - 1] < 1.01 * errors.min()

    times = race({"nearfit": as_served(partial(problem.fit, Knn())), "peer": grid_search}, check)
    work = f"choosing k in 1..50, {problem.name}"
    yield Row(work, times["nearfit"], "5-fold GridSearchCV", times["peer"], 100)


def memory() -> Iterator[Row]:
    for shape in SHAPES:
        problem = problems.gaussian(*shape)
        ours, theirs = with_nearfit(problem), partial(with_sklearn, problem)
        ours()
        sizes = extra_megabytes(ours), extra_megabytes(theirs)
        yield Row(f"kNN, {problem.name}", sizes[0], "scikit-learn", sizes[1], unit="MB")
