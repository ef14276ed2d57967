"""Each part against dense arithmetic, refits or finite differences."""

import datetime

import numpy as np
import pytest

from nearfit_core.design.signature import Feature
from nearfit_core.models.auto import grid as readings
from nearfit_core.models.auto import patches, ridge
from nearfit_core.models.auto.additive import Additive
from nearfit_core.models.auto.grid import Grid
from nearfit_core.models.auto.kernels import pull_back
from nearfit_core.models.auto.lapack import inverse_root
from nearfit_core.models.auto.lengths import Guide, Lengths
from nearfit_core.models.auto.losses import SHARED_ERROR, left_out_slopes, likelihood_slopes
from nearfit_core.models.auto.order import Order
from nearfit_core.models.auto.smoother import Smoother

both_norms = pytest.mark.parametrize("squared", [False, True])


def number(name, values, kind="number"):
    return Feature(name, kind, None, np.nanmin(values), np.nanmax(values), 0, 1, 0)


def category(name, size):
    return Feature(name, "text", tuple(range(size)), 0, size - 1, 0, 0, 0)


def mixed_table(n, n_levels=5):
    """Two numbers, one with gaps, and a category."""
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=n), rng.exponential(size=n), np.arange(n) % n_levels * 1.0
    y = np.sin(a) * b + c % 2 + rng.normal(0, 0.3, n)
    b[::7] = np.nan
    grid = Grid.of([number("a", a), number("b", b), category("c", n_levels)], [a, b, c], 10)
    return grid, grid.locate(np.column_stack([a, b, c])), (y - y.mean()) / y.std()


def mixing_weights(grid, positions):
    cells = np.arange(len(grid.knots) + 1)
    return np.maximum(1 - np.abs((positions + grid.starts[:-1])[:, :, None] - cells), 0).sum(1)


def some_lengths(grid, positions, squared):
    rng, counts = np.random.default_rng(1), mixing_weights(grid, positions).sum(axis=0)
    lengths = Lengths(grid, Guide(counts, rng.normal(size=(len(counts), 1))), squared, 2, rng)
    return lengths, lengths.start + 0.3 * rng.normal(size=len(lengths.start))


def plain_distances(distance, first, second):
    first, second, n_axes = first.astype(float), second.astype(float), distance.n_axes
    total = (np.abs(first[:n_axes, :, None] - second[:n_axes, None]) ** (1 + distance.squared)).sum(
        0
    )
    (lengths, levels), (others, other_levels) = (np.split(p[n_axes:], 2) for p in (first, second))
    differ = levels[:, :, None] != other_levels[:, None]
    total += (differ * (lengths[:, :, None] + others[:, None])).sum(axis=0)
    return np.sqrt(total) if distance.squared else total


def plain_covariances(distance, first, second):
    return 1 + (1 + plain_distances(distance, first, second) / 4) ** -4


@pytest.mark.parametrize("size", [1, 2, 32, 33, 100, 257])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_the_inverse_root_reads_only_the_lower_triangle(size, dtype, tolerance):
    spread = np.random.default_rng(size).normal(size=(size, size))
    matrix = spread @ spread.T / size + np.eye(size)
    root = inverse_root(np.where(np.tri(size), matrix, np.nan).astype(dtype))
    np.testing.assert_allclose(root, np.linalg.inv(np.linalg.cholesky(matrix)), atol=tolerance)


def test_an_indefinite_matrix_is_noticed():
    with pytest.raises(np.linalg.LinAlgError):
        inverse_root(np.array([[1.0, 2], [2, 1]]))


def test_a_position_interpolates_and_stops_one_range_beyond_the_ends():
    seen = np.array([0.0, 1, 4])
    grid = Grid.of([number("a", seen)], [seen], 10)
    asked = np.array([-99, -4, -2, 0, 0.5, 2.5, 4, 5, 8, 1e140, np.nan])
    wanted = [0, 0, 0.5, 1, 1.5, 2.5, 3, 3.25, 4, 4, 5]
    np.testing.assert_allclose(grid.locate(asked[:, None])[:, 1], wanted)


def test_dates_are_read_as_the_calendar_has_them():
    days = np.random.default_rng(0).integers(-60_000, 60_000, 2000)
    grid = Grid.of([number("day", days, "date")], [days + 0.25], 10)
    read = dict(zip(grid.readings, grid.locate(days[:, None] + 0.25).T, strict=True))
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in days]
    assert read[readings.DAY_OF_MONTH].tolist() == [d.day - 1 for d in dates]
    assert read[readings.WEEKDAY].tolist() == [(d.weekday() - 3) % 7 for d in dates]
    assert read[readings.DAY_OF_YEAR].tolist() == [
        (d.month - 3) % 12 * 31 + d.day - 1 for d in dates
    ]


@pytest.mark.parametrize("route", [ridge.ByCells, ridge.ByColumns, ridge.ByRows])
def test_every_route_is_the_same_weighted_ridge(route, monkeypatch):
    monkeypatch.setattr(ridge, "ROWS_A_JOB", 25)
    monkeypatch.setattr(ridge, "DENSE_VALUES_AT_ONCE", 700)
    grid, positions, y = mixed_table(60)
    basis, rng = Additive.of(grid, positions, False, 1000).basis, np.random.default_rng(2)
    columns = mixing_weights(grid, positions) @ basis.matrix.toarray()
    weights, penalties = rng.uniform(0.1, 2, 60), rng.uniform(0.1, 9, columns.shape[1])
    smoother = np.linalg.solve((columns.T * weights) @ columns + np.diag(penalties), columns.T)
    smoother *= weights
    solver = route(basis, positions)
    solver.weigh(weights)
    solution = solver.solve(penalties)
    coefficients = solution.coefficients(weights * y)
    np.testing.assert_allclose(coefficients, smoother @ y, atol=1e-6)
    np.testing.assert_allclose(solver.values(coefficients), columns @ smoother @ y, atol=1e-6)
    np.testing.assert_allclose(solution.freedom(), np.diag(smoother @ columns), atol=1e-6)
    np.testing.assert_allclose(solution.leverages(), np.diag(columns @ smoother), atol=1e-6)


@pytest.mark.parametrize(
    ("n", "n_levels", "is_logistic", "tolerance"),
    [(80, 5, False, 1e-3), (300, 5, True, 0.05), (600, 150, False, 0.05)],
)
def test_the_additive_part_leaves_a_row_out_as_a_refit_does(n, n_levels, is_logistic, tolerance):
    grid, positions, y = mixed_table(n, n_levels)
    y = 1.0 * (y > 0) if is_logistic else y
    additive = Additive.of(grid, positions, is_logistic, 1000)
    curves = additive.fit(positions, y)
    for row in range(10):
        without = additive.refit(np.delete(positions, row, 0), np.delete(y, row), curves)
        refitted = grid.read(positions[row : row + 1], without.table[:, None])[0, 0]
        assert curves.left_out[row] == pytest.approx(refitted, abs=tolerance)


@both_norms
def test_a_smoother_is_kernel_ridge_and_leaves_a_row_out_as_a_refit_does(squared):
    grid, positions, y = mixed_table(70)
    lengths, parameters = some_lengths(grid, positions, squared)
    distance = lengths.distance(parameters)[0]
    smoother, left_out = Smoother.fit(distance, positions[:50], y[:50, None], 0.3)
    points, given = distance.place(positions), np.zeros((20, 1), np.float32)
    covariances = plain_covariances(distance, points, points) + 0.3 * np.eye(70)

    def refit(rows, asked):
        return covariances[asked][..., rows] @ np.linalg.solve(covariances[rows][:, rows], y[rows])

    smoother.add_values(smoother.place_members(positions[:50]), positions[50:], given)
    np.testing.assert_allclose(given[:, 0], refit(np.arange(50), np.arange(50, 70)), atol=1e-4)
    wanted = [refit(np.delete(np.arange(50), row), row) for row in range(50)]
    np.testing.assert_allclose(left_out[:, 0], wanted, atol=1e-4)


def likelihood(inverse, y):
    return len(y) * np.log(np.sum(y * (inverse @ y))) - np.linalg.slogdet(inverse)[1]


def left_out_error(inverse, y):
    return len(y) * np.log(np.mean((inverse @ y / np.diag(inverse)[:, None]) ** 2) + SHARED_ERROR)


@both_norms
@pytest.mark.parametrize(
    ("slopes_of", "loss"), [(likelihood_slopes, likelihood), (left_out_slopes, left_out_error)]
)
def test_the_gradient_matches_finite_differences(squared, slopes_of, loss):
    grid, positions, y = mixed_table(40)
    y, (lengths, parameters) = np.column_stack([y, y**2]), some_lengths(grid, positions, squared)

    def inverse_at(parameters):
        distance = lengths.distance(parameters)[0]
        points = distance.place(positions)
        return np.linalg.inv(plain_covariances(distance, points, points) + 0.3 * np.eye(40))

    distance, rates = lengths.distance(parameters)
    points, by_weight = distance.place(positions), slopes_of(inverse_at(parameters), y)
    away, by_point = distance.between(points, points), np.zeros_like(points)
    pull_back(points, distance.n_axes, squared, away, by_weight.astype(np.float32), by_point)
    wanted = [
        (loss(inverse_at(parameters + step), y) - loss(inverse_at(parameters - step), y)) / 1e-3
        for step in 5e-4 * np.eye(len(parameters))
    ]
    found = lengths.gradient(distance, rates, positions, points, by_point)
    np.testing.assert_allclose(found, wanted, atol=0.01 * np.abs(wanted).max())


@pytest.fixture
def small_patches(monkeypatch):
    for name, size in [("WHOLE", 100), ("PIECE", 60), ("PATCH", 100)]:
        monkeypatch.setattr(patches, name, size)


@pytest.mark.parametrize("is_tied", [False, True])
def test_patches_share_out_every_row_and_every_answer(small_patches, is_tied):
    points = np.random.default_rng(0).normal(size=(4, 1000)).astype(np.float32) * (not is_tied)
    cuts, found = patches.Cuts.of(points, 4)
    assert sorted(np.concatenate([p.members[: p.n_own] for p in found])) == list(range(1000))
    assert {len(set(patch.members)) for patch in found} == {100}
    asking, _, shares = cuts.visits(points, 4)
    np.testing.assert_allclose(np.bincount(asking, shares), 1, atol=1e-6)


def test_a_prediction_does_not_jump_between_patches(small_patches):
    grid, positions, y = mixed_table(1000)
    lengths, parameters = some_lengths(grid, positions, False)
    smoother, _ = Smoother.fit(lengths.distance(parameters)[0], positions, y[:, None], 0.3)

    def largest_step(n):
        path = grid.locate(
            np.column_stack([np.linspace(-2, 2, n), np.linspace(0, 3, n), np.zeros(n)])
        )
        given = np.zeros((n, 1), np.float32)
        smoother.add_values(smoother.place_members(positions), path, given)
        assert len(set(smoother.cuts.visits(smoother.distance.place(path), 8)[1])) > 2
        return np.abs(np.diff(given[:, 0])).max()

    assert largest_step(40_000) < largest_step(4_000) / 5


def shuffled_order(columns, seed):
    return Order.of(columns, seed).rows


def test_only_a_repeated_table_loses_its_copies():
    rng = np.random.default_rng(0)
    measured, truth_table = rng.normal(size=(200, 3)), np.array(list(np.ndindex(2, 2, 2, 2, 2)))
    sampled = [rng.integers(0, 4, (n, 4)) for n in (10, 100, 500, 5000)]
    drawn = measured[rng.integers(0, 200, 500)]
    for table in (*sampled, drawn, np.tile(truth_table, (20, 1)), np.r_[measured, measured[:40]]):
        assert len(Order.of(list(table.T), 0).rows) == len(table)
    for table, n_kept in (
        (np.tile(measured, (3, 1)), 200),
        (np.r_[measured, measured[:150]], 200),
        (np.tile(np.r_[measured, measured[:5]], (2, 1)), 205),
    ):
        order = Order.of(list(table.T), 0)
        assert len(order.rows) == n_kept
        np.testing.assert_array_equal(table[order.rows][order.places], table)


def test_the_order_depends_on_what_rows_hold_and_on_the_seed():
    rng = np.random.default_rng(0)
    table = rng.choice([0, 1, 2, np.nan], (500, 4))
    moved = table[rng.permutation(500)]
    in_order = table[shuffled_order(list(table.T), 0)]
    np.testing.assert_array_equal(in_order, moved[shuffled_order(list(moved.T), 0)])
    assert sorted(shuffled_order(list(table.T), 1)) == list(range(500))
    assert not np.array_equal(in_order, table[shuffled_order(list(table.T), 1)], equal_nan=True)


def test_a_patch_of_copies_with_hardly_a_ridge_gives_the_mean_of_the_others():
    grid, positions, y = mixed_table(patches.WHOLE)
    lengths, parameters = some_lengths(grid, positions, False)
    copies = np.tile(positions[0], (len(y), 1))
    _, left_out = Smoother.fit(lengths.distance(parameters)[0], copies, 1 + y[:, None], 1e-6)
    np.testing.assert_allclose(left_out[:, 0], 1 - y / (len(y) - 1), atol=0.1)
