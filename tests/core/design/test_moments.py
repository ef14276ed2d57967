import statistics

import numpy as np
import pytest

from nearfit_core.design.profile import Moments

NOISE = np.random.default_rng(0).normal(size=2000)
COLUMNS = {
    "plain": NOISE,
    "timestamps": 1.7e15 + NOISE,
    "tiny": 1e-200 * NOISE,
    "huge": 1e200 * NOISE,
    "an outlier first": np.r_[1e6, NOISE],
    "gaps of either sign": np.r_[np.nan, NOISE, -np.nan],
    "a negative gap": np.r_[NOISE, -np.nan],
    "constant": np.full(9, 0.1),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_moments_equal_those_in_exact_fractions(name):
    values = COLUMNS[name]
    found, present = Moments.of(values), values[~np.isnan(values)].tolist()
    sd = statistics.stdev(present)
    assert (found.count, found.minimum, found.maximum) == (len(present), min(present), max(present))
    assert found.mean == pytest.approx(statistics.mean(present), rel=2e-16, abs=1e-14 * sd)
    assert found.sd == pytest.approx(sd, rel=1e-14, abs=0)


@pytest.mark.parametrize("values", [[], [np.nan]])
def test_no_values_add_nothing(values):
    assert Moments.of(np.array(values, dtype=float)) + Moments.of(NOISE) == Moments.of(NOISE)
