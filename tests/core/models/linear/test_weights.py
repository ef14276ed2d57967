"""Weights beyond the estimate: in a new row's interval, and in choosing a ridge."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.models.linear import Linear, LinearEstimator, Logistic
from tests.core.models.linear.helpers import codes, figures, with_ones
from tests.frames import fit_on, frame_of


def noisy_line(n, unit=1.0):
    rng = np.random.default_rng(0)
    x, w = rng.uniform(0, 10, n), rng.choice([25.0, 100, 400], n)
    return x, 3 + x + 10 * rng.normal(size=n) / np.sqrt(w), unit * w


def weighted_fit(learner, n, unit=1.0):
    x, y, w = noisy_line(n, unit)
    return fit_on(frame_of(x=x, y=y, w=w), learner, weights="w").model


def bounded(estimator, weights, coverage=0.9):
    weights = np.array(weights, dtype=float)
    requested = RequestedOutputs(coverage, weights=weights)
    return estimator.predict(np.full((len(weights), 1), 5.0), requested)


@pytest.mark.parametrize("unit", [1, 1e-9])
@pytest.mark.parametrize("log_target", [False, True])
def test_an_interval_takes_the_new_rows_weight(unit, log_target):
    (x, y, w), new = noisy_line(12, unit), unit * np.array([400, 25, 0.5])
    found = bounded(weighted_fit(Linear(log_target=log_target), 12, unit).estimator, new)
    peer = sm.WLS(np.log(y) if log_target else y, with_ones(x), w).fit()
    right = peer.get_prediction(with_ones([5] * 3), weights=new)
    back = np.exp if log_target else np.array
    for prefix, is_row in (("", True), ("mean_", False)):
        ends = np.hstack([found.extras[f"{prefix}lower"], found.extras[f"{prefix}upper"]])
        assert_allclose(ends, back(right.conf_int(obs=is_row, alpha=0.1)), 1e-9)
    assert not found.notices


@pytest.mark.parametrize("ridge", [0, 1])
def test_a_row_without_a_weight_is_answered_with_a_warning(ridge):
    found = bounded(weighted_fit(Linear(ridge=ridge), 60).estimator, [np.nan, 100, 0, -1])
    [notice] = found.notices
    assert (notice.code, notice.column, notice.rows) == ("weight_assumed", "w", (0, 2, 3))
    upper = found.extras["upper"][:, 0]
    assert upper[0] == upper[2] == upper[3] != upper[1]


@pytest.mark.parametrize("n", [4000, 12_000])
def test_a_ridge_interval_follows_the_noise_of_each_weight(n):
    found = bounded(weighted_fit(Linear(ridge="auto"), n).estimator, [400, 25])
    half_widths = (found.extras["upper"] - found.extras["lower"])[:, 0] / 2
    assert_allclose(half_widths, 1.645 * 10 / np.sqrt([400, 25]), 0.05)


def test_unit_residuals_are_stored_and_may_be_absent():
    model = weighted_fit(Linear(ridge=1), 60)
    state = model.estimator.state()
    restored = LinearEstimator.restore(model.signature, state)
    assert bounded(restored, [9]).extras == bounded(model.estimator, [9]).extras

    arrays = {name: array for name, array in state.arrays.items() if name != "unit_residuals"}
    older = LinearEstimator.restore(model.signature, replace(state, arrays=arrays))
    assert codes(bounded(older, [9])) == {"weight_assumed"}
    assert bounded(older, [9]).extras == bounded(model.estimator, [np.nan]).extras


@pytest.mark.parametrize(
    "counts", [[[80, 20], [50, 50], [20, 80]], [[30, 9, 2], [12, 25, 10], [1, 11, 40]]]
)
def test_automatic_ridge_on_counts_is_that_of_the_rows_repeated(counts):
    n, k = np.ravel(counts), len(counts[0])
    dose, y = np.repeat([0.0, 1, 2], k), np.tile(list("abc"[:k]), 3)
    counted = fit_on(frame_of(dose=dose, y=y, n=n), Logistic(ridge="auto"), weights="n")
    repeated = fit_on(frame_of(dose=dose.repeat(n), y=y.repeat(n)), Logistic(ridge="auto"))
    assert counted.report["statistics"]["ridge"] == repeated.report["statistics"]["ridge"] < 10
    assert_allclose(figures(counted), figures(repeated), 1e-6)
