"""What the automatic model reports of a table that was uploaded twice."""

import numpy as np
import polars as pl
import pytest

from tests.api import warning_codes


def test_a_doubled_table_is_scored_as_the_table(api):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), ["a", "b", "y"])
    api.upload("once", table)
    api.upload("twice", pl.concat([table, table]))
    once, twice = (api.fit(n, n, "y", kind="auto", effort="quick") for n in ("once", "twice"))
    assert twice["validation"]["n_rows"] == 40
    assert twice["validation"]["metrics"] == pytest.approx(once["validation"]["metrics"])
    assert warning_codes(twice) == warning_codes(once) | {"table_repeated"}
