"""Both engines find exactly what plain subtraction finds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearfit_core.design.signature import Feature
from nearfit_core.models.neighbors import Knn
from nearfit_core.models.neighbors.columns import Columns
from nearfit_core.models.neighbors.index import ENDLESS, Index
from nearfit_core.models.neighbors.metric import FAR, Metric
from nearfit_core.models.neighbors.screen import Screen
from nearfit_core.models.neighbors.tree import Tree
from nearfit_core.models.neighbors.unique_points import NO_INDICES, UniquePoints
from tests.core.models.neighbors import oracle
from tests.frames import fit_on, frame_of


def with_outliers(rng, shape, size):
    x = rng.normal(size=shape)
    x[rng.integers(len(x), size=6), rng.integers(shape[1], size=6)] = size * rng.normal(size=6)
    x[0, 0] = size  # A query.
    return x


def shell(rng, shape):
    """Rows whose distances from the first differ by less than the screen can see."""
    x = rng.normal(size=shape)
    x *= (1 + 1e-7 * rng.random((len(x), 1))) / np.linalg.norm(x, axis=1, keepdims=True)
    x[0] = 0
    return x + rng.normal(size=shape[1])


SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e9,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e30,
    "largest": lambda rng, shape: rng.uniform(-1, 1, shape) * 1e140,
    "mixed units": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, shape[1])
    ),
    "heavy tails": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, (shape[0], 1))
    ),
    "outliers": lambda rng, shape: with_outliers(rng, shape, 1e9),
    "outliers past float32": lambda rng, shape: with_outliers(rng, shape, 1e60),
    "clusters": lambda rng, shape: (
        rng.normal(size=shape) + rng.choice([0, 1e3, 1e9], (shape[0], 1))
    ),
    "duplicates": lambda rng, shape: rng.normal(size=(20, shape[1]))[
        rng.integers(20, size=shape[0])
    ],
    "lattice": lambda rng, shape: rng.integers(4, size=shape) * 0.1,
    "offset lattice": lambda rng, shape: rng.integers(4, size=shape) + 1e9,
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "shell": shell,
}


def metric_of(x, categories=()):
    features = [
        Feature(f"x{j}", "number", (0, 1) if j in categories else None, c.min(), c.max(), 0, 1, 0)
        for j, c in enumerate(x.T)
    ]
    return Metric.of(features, standardize=False)


def search(engine, metric, x, queries, k, budget=1 << 16):
    """For each query, {point: squared distance}."""
    lists = {}

    def use(block, found):
        for i, query in enumerate(block):
            span = slice(found.offsets[i], found.offsets[i + 1])
            lists[query] = dict(zip(found.point_ids[span], found.squares[span], strict=True))

    Index(engine, metric, len(x), k, 1, 1).search(queries, k, use, budget)
    return [lists[i] for i in range(len(queries))]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_both_engines_equal_the_oracle(shape, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([2, 7, 65, 513, 1500, 3000]), rng.choice([1, 2, 3, 8, 33])
    k = int(min(n, rng.choice([1, 2, 15, 100, n])))
    rows = SHAPES[shape](rng, (n + 5, p))
    categories = range(min(p, rng.choice([0, 0, 1, 3])))
    for j in categories:
        rows[:, j] = rng.integers(rng.choice([3, 1000]), size=n + 5)
    x, queries = rows[5:], rows[:8]
    metric = metric_of(x, categories)
    points = Columns.of_matrix(x.T[metric.columns])
    budget = int(rng.choice([10, 1 << 16]))

    by_tree, by_screen = (
        search(engine(points, NO_INDICES, metric), metric, x, queries, k, budget)
        for engine in (Tree, Screen)
    )

    assert by_tree == by_screen
    for query, found in zip(queries, by_tree, strict=True):
        squares = oracle.squared_distances(x, np.where(np.ptp(x, 0), query, x[0]), categories)
        expected = np.flatnonzero(oracle.places(squares, k))
        assert sorted(found) == expected.tolist()
        if max(found.values()) < FAR:
            measured = [found[point] / metric.unit / metric.unit for point in expected]
            np.testing.assert_allclose(measured, squares[expected], rtol=1e-13)


@pytest.mark.parametrize("engine", [Tree, Screen])
@pytest.mark.parametrize("k", [1, 15, 700, 4000])
def test_a_point_counts_once_for_each_of_its_rows(engine, k):
    rng = np.random.default_rng(k)
    x = rng.normal(size=(600, 4))[rng.geometric(0.005, 4000) % 600]
    queries, metric = rng.normal(size=(10, 4)), metric_of(x)
    unique = UniquePoints.of(Columns.of_matrix(x.T), np.zeros((4000, 1)), has_classes=False)
    assert len(unique) == len(np.unique(x, axis=0))

    lists = search(engine(unique.columns, unique.counts, metric), metric, x, queries, k)

    for query, found in zip(queries, lists, strict=True):
        rows = np.flatnonzero(oracle.places(oracle.squared_distances(x, query), k))
        assert set(found) == set(unique.holding(rows))


def index_of(x):
    unique = UniquePoints.of(Columns.of_matrix(x.T), np.zeros((len(x), 1)), has_classes=False)
    return Index.build(unique, metric_of(x), 15)


def test_the_engine_follows_the_intrinsic_dimension():
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(30_000, 3)) @ rng.normal(size=(3, 32))
    assert isinstance(index_of(flat).engine, Tree)
    assert isinstance(index_of(rng.normal(size=(30_000, 32))).engine, Screen)


@pytest.mark.parametrize("outlier", [1e9, 1e100])
def test_an_outlier_leaves_the_screen_as_sharp(outlier):
    x = np.random.default_rng(0).normal(size=(5000, 32)) + 1e6
    x[0] = outlier
    found = Screen(Columns.of_matrix(x.T), NO_INDICES, metric_of(x)).search(
        x[1:50].T.copy(), 15, 1 << 16, ENDLESS
    )
    assert found.n_scanned == 0


@pytest.mark.parametrize("p", [31, 300])
def test_a_large_batch_of_wide_rows_has_the_same_neighbours_in_both(p):
    """Rows on a shell, whose distances differ by about as much as 16 bits round them."""
    rng = np.random.default_rng(p)
    x = rng.normal(size=(700, p))
    x *= (1 + 1e-3 * rng.random((len(x), 1))) / np.linalg.norm(x, axis=1, keepdims=True)
    queries, metric = 1e-4 * rng.normal(size=(600, p)), metric_of(x)
    by_tree, by_screen = (
        search(engine(Columns.of_matrix(x.T), NO_INDICES, metric), metric, x, queries, 5)
        for engine in (Tree, Screen)
    )
    assert by_tree == by_screen


def test_a_model_shares_its_columns_and_adds_a_quarter_of_a_wide_table():
    x = np.random.default_rng(0).normal(size=(2000, 128))
    frame = frame_of(x, y=x[:, 0])
    estimator = fit_on(frame, Knn(3)).model.estimator
    assert np.shares_memory(estimator.training_index.points.arrays[0], frame.columns["x1"].values)
    assert 1.25 * x.nbytes < estimator.size_bytes() < 1.3 * x.nbytes
