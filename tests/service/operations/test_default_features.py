"""Which columns a fit takes, and as what, when the request does not say."""

import numpy as np
import polars as pl
import pytest

from tests.api import ok, refusal, serving, warning_codes

N = 200
RANDOM = np.random.default_rng(3)
X = RANDOM.normal(size=N)
PLAIN = {"x": X, "y": 2 * X + RANDOM.normal(size=N) / 10}
SHUFFLED = RANDOM.permutation(N)
SPARSE = np.random.default_rng(4).choice(10**6, N, replace=False)
WORDS = ["late", "again", "kind", "staff", "cold", "room", "fine", "view", "loud", "street"]


def try_roles(api, columns, target="y", **options):
    api.upload("table", columns)
    return api.post("/v1/datasets/table/roles", json={"target": target, **options})


def warned(reply, code):
    return {w["column"]: w["detail"] for w in reply["warnings"] if w["code"] == code}


def every_fifth(values):
    return [value if at % 5 == 0 else None for at, value in enumerate(values)]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("flat", [7.5] * N, "same value"),
        ("country", ["FR"] * N, "same value"),
        ("loaded", ["2026-01-31"] * N, "same value"),
        ("nothing", [None] * N, "empty"),
        ("Unnamed: 0", RANDOM.choice(10**6, N, replace=False), "index"),
        ("case", 1001 + SHUFFLED, "running number"),
        ("sampled", RANDOM.choice(4 * N, N, replace=False), "running number"),
        ("id", [None, *map(float, range(N - 1))], "running number"),
        ("twice", [*range(N - 1), 5], "running number"),
        ("CustomerID", RANDOM.choice(10**9, N, replace=False), "identifier"),
        ("order id", ["lost", *map(str, RANDOM.choice(10**9, N - 1))], "identifier"),
        ("email", [f"{at}@example.com" for at in range(N)], "identifier"),
        ("remark", every_fifth(" ".join(RANDOM.choice(WORDS, 8)) for _ in X), "free text"),
    ],
)
def test_the_automatic_model_leaves_out_what_cannot_help(api, name, values, reason):
    reply = ok(try_roles(api, {name: values} | PLAIN))
    assert reply["features"] == ["x"]
    assert reason in warned(reply, "column_skipped")[name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", 1820 + SHUFFLED),
        ("population", RANDOM.choice(10**7, N, replace=False)),
        ("amount_paid", SPARSE),
        ("num_visitors", SPARSE),
        ("platinum", SPARSE),
        ("maxbid", SPARSE),
        ("dose", 10 * SHUFFLED),
        ("price", 1000 * RANDOM.integers(100, 900, N)),
        ("reynolds_number", SPARSE + RANDOM.random(N).round() / 2),
        ("week", 7.0 * SHUFFLED),
        ("rooms", RANDOM.integers(1, 9, N)),
        ("weight", RANDOM.integers(1, 2 * N, N)),
        ("store_id", RANDOM.integers(1, 30, N)),
        ("index", RANDOM.normal(size=N)),
        ("flagged", every_fifth(["yes"] * N)),
        ("cabin", every_fifth(f"C{at}" for at in range(N))),
        ("town", [f"town {at % 90}" for at in range(N)]),
    ],
)
def test_it_keeps_what_only_looks_like_that(api, name, values):
    reply = ok(try_roles(api, {name: values} | PLAIN))
    assert (reply["features"], reply["warnings"]) == ([name, "x"], [])


@pytest.mark.parametrize("kind", ["auto", "knn"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", 1.0 * SHUFFLED),
        ("record", 5 + 100 * SHUFFLED),
        ("day_id", SHUFFLED),
        ("row_spacing", 2.0 * SHUFFLED),
        ("key_rate", 1.0 * SHUFFLED),
        ("order_id", 1.0 * SPARSE),
        *[
            (name, SPARSE)
            for name in ("customerid", "customer_number", "order_num", "Kundennummer")
        ],
    ],
)
def test_a_doubtful_identifier_is_kept_with_a_warning(api, kind, name, values):
    reply = ok(try_roles(api, {name: values} | PLAIN, kind=kind))
    assert (reply["features"], list(warned(reply, "possible_identifier"))) == ([name, "x"], [name])


@pytest.mark.parametrize(
    ("name", "values"), [("Unnamed: 0", SPARSE), ("index", SPARSE), ("id", 1.0 * SHUFFLED)]
)
def test_other_kinds_warn_of_an_index(api, name, values):
    assert name in warned(
        ok(try_roles(api, {name: values} | PLAIN, kind="knn")), "possible_identifier"
    )


def test_a_running_number_is_kept_if_there_is_nothing_else(api):
    reply = ok(try_roles(api, {"dose": range(N), "y": X}))
    assert (reply["features"], warning_codes(reply)) == (["dose"], {"possible_identifier"})


def test_a_table_with_nothing_to_go_on_is_refused_with_the_reasons(api):
    problem = refusal(try_roles(api, {"flat": [1] * N, "y": X}), 422, "no_features")
    assert "'flat', which has the same value" in problem["detail"]


@pytest.mark.parametrize("kind", ["linear", "knn", "network"])
def test_other_kinds_keep_a_running_number_and_warn(api, kind):
    table = {"case": 1001 + SHUFFLED} | PLAIN
    reply = ok(try_roles(api, table, kind=kind))
    assert reply["features"] == ["case", "x"]
    assert "exclude" in warned(reply, "possible_identifier")["case"]
    assert ok(try_roles(api, table, kind=kind, features=["case", "x"]))["warnings"] == []


@pytest.mark.parametrize("kind", ["auto", "linear", "logistic", "knn", "network"])
def test_every_kind_can_exclude(api, kind):
    model = api.fit("fast", "homes", "sold_fast", kind, exclude=["Price", "age"])
    assert model["features"] == ["area", "rooms", "district"]
    refusal(api.try_fit("fast", "homes", "price", kind, exclude=["agee"]), 422, "unknown_column")


@pytest.mark.parametrize(
    ("values", "kind", "task"),
    [
        ([0, 1] * 20, "auto", "classification"),
        ([1.5, None, 2.5, 1.5] * 10, "auto", "classification"),
        (["0", "1"] * 19 + ["1", "unsure"], "auto", "classification"),
        ([0, 1, 2, 1] * 10, "auto", "regression"),
        ([0, 1] * 20, "linear", "regression"),
    ],
)
def test_two_values_are_two_classes_to_the_automatic_model(api, values, kind, task):
    assert ok(try_roles(api, {"x": X[:40], "y": values}, kind=kind))["task"] == task


def test_in_a_comparison_it_takes_the_task_of_the_others(api):
    api.upload("table", {"x": X[:40], "y": (X[:40] > 0) * 1})
    candidates = [{"effort": "quick"}, {"kind": "linear"}]
    request = {"dataset": "table", "target": "y", "candidates": candidates, "folds": 2}
    reply = ok(api.post("/v1/comparisons", json=request))
    assert reply["task"] == "regression"
    assert all(result["error"] > 0 for result in reply["results"])


def test_it_predicts_one_target(api):
    refusal(api.try_fit("both", "homes", ["price", "age"], "auto"), 422, "bad_target")


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        ([f"{value:.2f}" for value in X], ","),
        ([f"{value:.2f}".replace(".", ",") for value in X], ";"),
        ([f"{day % 28 + 1}/{day % 12 + 1}/2025" for day in SHUFFLED], ","),
        (["true" if value > 0 else "false" for value in X], ","),
    ],
    ids=["points", "commas", "dates", "booleans"],
)
def test_stray_cells_give_the_model_that_gaps_would(api, cells, separator):
    def fitted(stray):
        table = pl.DataFrame({"x": [*cells[:-2], stray, stray], "y": PLAIN["y"].round(2)})
        api.upload("table", table.write_csv(separator=separator, decimal_comma=separator == ";"))
        return api.fit("model", "table", "y", "auto", effort="quick")

    clean, mixed = fitted(None), fitted("pending")
    assert mixed["validation"] == clean["validation"]
    assert "2 cells: 'pending'" in warned(mixed, "mixed_column")["x"]
    refusal(api.try_fit("model", "table", "y", "linear"), 422, "mixed_column")


def test_countless_levels_are_refused_or_counted_before_they_are_built():
    n = 120_000
    table = {"text": [f"customer {at}" for at in range(n)], "x": np.arange(n) % 7 / 2}
    with serving(memory_budget_bytes=128 * 2**20) as api:
        api.upload("table", table)
        for target, feature, setting in [("x", "text", "TERMS"), ("text", "x", "CLASSES")]:
            reply = api.try_fit("model", "table", target, features=[feature])
            problem = refusal(reply, 422, "limit_exceeded")
            assert problem["setting"] == f"NEARFIT_MAX_{setting}"
            assert "'text' has 120,000" in problem["detail"]
        wide = pl.DataFrame(table).with_columns(**{f"t{at}": pl.col("text") for at in range(3)})
        api.upload("table", wide)
        reply = api.try_fit("model", "table", "x", "knn", k=1, features=["text", "t0", "t1", "t2"])
        refusal(reply, 507, "memory_budget")
