"""Parquet and Arrow as pandas, Spark and Arrow write them."""

import datetime as dt
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.service.tables.reading import Read, arrow, parquet, refused

WRITERS = {
    "parquet": ("parquet", parquet),
    "stream": ("arrow", arrow),
    "file": ("arrow", lambda *tables: arrow(*tables, new=pa.ipc.new_file)),
}


@pytest.fixture(params=WRITERS)
def read(request):
    name, write = WRITERS[request.param]
    return lambda *tables: Read(write(*tables), format=name)


def test_an_index_from_pandas_is_no_default_feature(api):
    frame = pd.DataFrame({"x": [1, 5, 2, 7], "y": [2, 9, 5, 15]}, index=[3, 0, 2, 9])
    api.upload("indexed", frame.to_parquet(), format="parquet")
    assert api.fit("indexed", "indexed", "y")["features"] == ["x"]


@pytest.mark.filterwarnings("ignore:.*BDay.*", "ignore:.*PeriodDtype\\[B\\].*")
@pytest.mark.parametrize("every", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "B", "2D", "h"])
def test_a_period_is_its_start(every):
    periods = pd.PeriodIndex(["1965-11-17", "2024-01-05 07:00", "2024-01-08", None], freq=every)
    found = Read(pd.DataFrame({"p": periods}).to_parquet(), format="parquet").columns["p"]
    assert list(map(pd.Timestamp, found[:3])) == list(periods[:3].start_time)
    assert found[3] is None


def test_a_period_that_is_not_known_is_refused():
    file = pd.DataFrame({"p": pd.period_range("2024", periods=2, freq="ms")}).to_parquet()
    assert "periods" in refused("bad_value", file, format="parquet")


def test_far_dates_from_spark_keep_their_year():
    days = [dt.datetime(1600, 1, 1), None, dt.datetime(9999, 12, 31)]
    table = pa.table({"n": [1, 2, 3], "day": days})
    file = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert Read(file, format="parquet").columns["day"] == ["1600-01-01", None, "9999-12-31"]


def test_empty_groups_of_rows_are_no_damage(read):
    table = pa.table({"v": [1.5, 2.5], "t": ["a", "b"]})
    assert read(table[:0], table, table[:0]).columns == table.to_pydict()


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+02:00", "Asia/Kathmandu", "UTC"])
def test_times_in_any_zone_are_kept_in_utc(read, zone):
    table = pa.table({"at": pa.array([60_000], pa.timestamp("ms", zone)), "n": [1]})
    assert read(table).columns == {"at": ["1970-01-01T00:01:00"], "n": [1]}


def test_bytes_are_text_where_they_can_be(read):
    ids = [uuid.UUID(int=2**128 - 5), uuid.UUID(int=7)]
    columns = {
        "id": pa.array([one.bytes for one in ids], pa.uuid()),
        "word": ["Łódź €😀".encode(), None],
        "blob": [b"\xff\x00", b"\xed\xa0\x80"],
    }
    assert read(pa.table(columns)).columns == {
        "id": list(map(str, ids)),
        "word": ["Łódź €😀", None],
        "blob": ["ff00", "eda080"],
    }


def test_32_bits_are_remembered(read):
    table = read(pa.table({"a": pa.array([0.1], pa.float32()), "b": [0.1]}))
    assert table.columns == {"a": [0.1], "b": [0.1]}
    assert [column.is_float32 for column in table.summaries.values()] == [True, False]


@pytest.mark.parametrize("centre", [0, 10, 1e4])
def test_a_sum_in_32_bits_is_aliased_and_a_near_sum_is_not(api, centre):
    a, b, noise, nudge = np.random.default_rng(4).normal(size=(4, 40))
    a, b = np.float32([centre + a, centre + b])
    frame = pd.DataFrame({"a": a, "b": b, "sum": a + b, "y": a + 2 * b + noise})
    frame["near"] = np.float32(a + b + 1e-5 * (1 + centre) * nudge)
    api.upload("single", frame.to_parquet(), format="parquet")
    *found, aliased = api.fit("single", "single", "y", exclude=["near"])["coefficients"]
    right = np.linalg.lstsq(np.column_stack([np.ones(40), a, b]), frame["y"])[0]
    assert [term["estimate"] for term in found] == pytest.approx(right, rel=1e-2)
    assert aliased["estimate"] is None
    assert api.fit("single", "single", "y", exclude=["sum"])["coefficients"][3]["estimate"]
