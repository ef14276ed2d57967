"""What holds for every kind of model and both tasks."""

import math

import numpy as np
import polars as pl
import pytest

from tests.api import ok, refusal, serving, warning_codes
from tests.data import HOMES
from tests.matching import assert_holds

FEATURES = ["area", "age", "district"]
TABLE = pl.read_csv(HOMES)
ROWS = TABLE.select(FEATURES).with_columns(pl.col("area") + 0.5).head(12).to_dicts()
SPECS = {
    "linear": {"target": "price"},
    "ridge": {"target": "price", "ridge": 3.0},
    "spline": {"target": "price", "basis": {"area": {"kind": "spline", "df": 3}}},
    "indicators": {"target": "sold_fast"},
    "logistic": {"target": "sold_fast", "kind": "logistic"},
    "knn-number": {"target": "price", "kind": "knn"},
    "knn-class": {"target": "sold_fast", "kind": "knn", "k": 4},
    "network-number": {"target": "price", "kind": "network", "units": 3},
    "network-class": {"target": "sold_fast", "kind": "network", "units": 3},
}
every_kind = pytest.mark.parametrize("name", SPECS)


def answers(api, name, rows=ROWS, **options):
    reply = api.predict(name, rows, **options)
    return {field: reply[field] for field in reply.keys() - {"model", "version", "warnings"}}


def fit_all(api):
    api.upload("homes", HOMES)
    for name, spec in SPECS.items():
        api.fit(name, "homes", features=FEATURES, **spec)


@pytest.fixture(scope="module", autouse=True)
def fitted(api):
    fit_all(api)


@every_kind
def test_the_order_of_rows_does_not_matter(api, name):
    api.upload("shuffled", TABLE[np.random.default_rng(1).permutation(TABLE.height)])
    api.fit("other", "shuffled", features=FEATURES, **SPECS[name])
    assert_holds(answers(api, "other"), answers(api, name), 1e-9)


@every_kind
def test_the_order_of_columns_does_not_matter(api, name):
    api.upload("reversed", TABLE.select(TABLE.columns[::-1]))
    api.fit("other", "reversed", features=FEATURES[::-1], **SPECS[name])
    assert_holds(answers(api, "other"), answers(api, name), 1e-9)
    reversed_rows = [dict(reversed(row.items())) for row in ROWS]
    assert answers(api, name, reversed_rows) == answers(api, name)


@every_kind
def test_a_batch_equals_its_rows_one_by_one(api, name):
    batch = answers(api, name)
    for at, row in enumerate(ROWS):
        alone = {field: [values[at]] for field, values in batch.items()}
        assert_holds(answers(api, name, [row]), alone, 1e-12)


@every_kind
def test_every_format_of_rows_gives_the_same_predictions(api, name):
    wanted = api.predict(name, ROWS)["predictions"]
    assert_holds(api.predict(name, [list(row.values()) for row in ROWS])["predictions"], wanted)
    table = pl.DataFrame(ROWS)
    for media_type, body in [
        ("text/csv", table.write_csv()),
        ("application/vnd.apache.arrow.stream", table.write_ipc_stream(None).getvalue()),
    ]:
        headers = {"content-type": media_type, "accept": "application/json"}
        reply = ok(api.post(f"/v1/models/{name}/predict", content=body, headers=headers))
        assert_holds(reply["predictions"], wanted, 1e-12)


def test_a_restart_changes_no_answer(tmp_path):
    def everything(api):
        return {name: (ok(api.get(f"/v1/models/{name}")), answers(api, name)) for name in SPECS}

    with serving(data_dir=tmp_path) as api:
        fit_all(api)
        before = everything(api)
    with serving(data_dir=tmp_path) as api:
        assert everything(api) == before


@every_kind
@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"area": None}, "missing_value"),
        ({"area": "big"}, "bad_value"),
        ({"district": "Moon"}, "unseen_category"),
    ],
)
def test_a_bad_row_is_named_or_skipped(api, name, change, code):
    rows = [ROWS[0], ROWS[1] | change, ROWS[2]]
    problem = refusal(api.try_predict(name, rows), 422, code)
    assert (problem["row"], problem["column"]) == (1, *change)

    reply = api.predict(name, rows, on_bad_row="null")
    first, _, third = api.predict(name, ROWS[:3])["predictions"]
    assert_holds(reply["predictions"], [first, None, third], 1e-12)
    assert [1] in [warning.get("rows") for warning in reply["warnings"]]


@every_kind
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_number_that_is_not_finite_is_refused(api, name, value):
    assert api.try_predict(name, [ROWS[0] | {"area": value}]).status_code in {400, 422}


@every_kind
def test_an_absent_column_is_named(api, name):
    problem = refusal(api.try_predict(name, [{"area": 80, "age": 3}]), 422, "missing_column")
    assert "district" in problem["detail"]


@every_kind
def test_a_row_far_outside_the_training_data_is_flagged(api, name):
    assert "extrapolation" in warning_codes(api.predict(name, [ROWS[0] | {"area": 5000}]))


@every_kind
def test_one_training_row_gives_its_value_or_a_reason(api, name):
    api.upload("one", TABLE.head(1))
    spec = SPECS[name]
    reply = api.try_fit("one", "one", features=FEATURES, **spec)
    if reply.is_success:
        wanted = TABLE[0, spec["target"]]
        assert_holds(api.predict("one", TABLE.head(1))["predictions"], [wanted])
    else:
        assert reply.status_code == 422
        assert reply.json()["detail"].endswith(".")
