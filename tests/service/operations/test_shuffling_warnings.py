"""When shuffled rows flatter a model: a time that is a number, and copies of rows."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.api import ok, warning_codes

N = 120
RANDOM = np.random.default_rng(0)


def days(steps):
    return [int(f"{date(2024, 1, 1) + timedelta(int(step)):%Y%m%d}") for step in steps]


def warned(api, table, code):
    """By a comparison, and by the automatic fit."""
    api.upload("table", table)
    fields = {"features": [name for name in pl.DataFrame(table).columns if name != "y"]}
    request = {"dataset": "table", "target": "y", "candidates": [{"kind": "linear", **fields}]}
    compared = ok(api.post("/v1/comparisons", json=request))
    fitted = api.fit("model", "table", "y", "auto", effort="quick", **fields)
    return [code in warning_codes(reply) for reply in (compared, fitted)]


@pytest.mark.parametrize(
    ("name", "values", "is_time"),
    [
        ("year", 1900 + RANDOM.permutation(N), True),
        ("Jahr", 2020.0 - np.arange(N), True),
        ("year", np.tile(np.arange(1990, 2020), 4), True),
        ("week", np.arange(N), True),
        ("stamp", days(range(N)), True),
        ("stamp", days(np.sort(RANDOM.choice(900, N, replace=False))), True),
        ("ym", [201000 + 100 * (at // 12) + at % 12 + 1 for at in range(N)], True),
        ("year_built", RANDOM.integers(1900, 2020, N), False),
        ("year_built", np.sort(RANDOM.integers(1900, 2020, N)), False),
        ("year_built", 1900 + RANDOM.permutation(N), False),
        ("year", RANDOM.integers(1990, 2020, N), False),
        ("month", np.tile(np.arange(1, 13), 10), False),
        ("born", days(RANDOM.choice(9000, N, replace=False)), False),
        ("area", 1500 + 5 * np.arange(N), False),
        ("price", np.sort(RANDOM.choice(50_000, N, replace=False)) + 160_000, False),
    ],
)
def test_a_number_that_is_the_time_of_a_series(api, name, values, is_time):
    table = {name: values, "y": RANDOM.normal(size=N).cumsum()}
    assert warned(api, table, "shuffled_over_time") == [is_time] * 2


@pytest.mark.parametrize("levels", [(2, 3), (2, 3, 40), (5, 5, 5, 5), (2,) * 10])
def test_repeats_by_chance_are_no_copies(api, levels):
    rng = np.random.default_rng(1)
    table = pl.DataFrame({f"x{at}": rng.integers(k, size=200) for at, k in enumerate(levels)})
    table = table.with_columns(y=table["x0"].to_numpy() + 2 * rng.normal(size=200) > 1)
    assert table.is_duplicated().any()
    assert warned(api, table, "duplicate_rows") == [False, False]


@pytest.mark.parametrize("levels", [(10**9,), (10**9, 2), (60, 60), (2,) * 14])
def test_oversampled_rows_are_copies(api, levels):
    rng = np.random.default_rng(1)
    table = pl.DataFrame({f"x{at}": rng.integers(k, size=200) for at, k in enumerate(levels)})
    table = table.with_columns(y=rng.random(200) < 0.3)
    table = pl.concat([table, table.filter("y").sample(40, with_replacement=True, seed=0)])
    assert warned(api, table, "duplicate_rows") == [True, True]
