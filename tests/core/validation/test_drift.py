import numpy as np
import pytest
from scipy.stats import ks_2samp

from nearfit_core.design.roles import Roles
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.neighbors import KNN, Knn
from nearfit_core.validation.drift import measure_drift
from tests.frames import frame_of


def trained_on(missing="drop", **columns):
    frame = frame_of(**columns, y=np.arange(len(next(iter(columns.values())))))
    roles = Roles(tuple(columns), ("y",), "regression", missing=missing)
    return Recipe(KNN, roles, Knn(1)).fit(frame, summarise=True).model


def drift_of(model, **columns):
    return {own.feature: own for own in measure_drift(model, frame_of(**columns))[0]}


def draw(rng, n):
    return {
        "normal": rng.normal(size=n),
        "skewed": rng.lognormal(0, 2, n),
        "count": rng.poisson(1, n),
        "coin": list(rng.choice(["heads", "tails"], n)),
        "town": [f"town {code}" for code in rng.integers(60, size=n)],
    }


@pytest.mark.parametrize(("n", "error"), [(80, 1e-12), (5000, 0.002), (60_000, 0.01)])
def test_the_distance_of_numbers_is_kolmogorovs(n, error):
    rng = np.random.default_rng(0)
    old = {"smooth": rng.normal(size=n), "tied": rng.poisson(2, n)}
    new = {"smooth": rng.normal(0.3, 2, 150), "tied": rng.poisson(1, 150)}
    for name, own in drift_of(trained_on(**old), **new).items():
        assert own.distance == pytest.approx(ks_2samp(old[name], new[name]).statistic, abs=error)


def test_gaps_and_unseen_levels_are_counted_apart():
    model = trained_on("impute", kind=[*"aaab", None], size=[1, 2, np.nan, np.nan, np.nan])
    found = drift_of(model, kind=[*"abbc", None], size=[1, 1, 2, 2, np.nan])
    # The shares of a, b and c go from 3/4, 1/4, 0 to 1/4, 1/2, 1/4.
    assert (found["kind"].distance, found["size"].distance) == (0.5, 0)
    assert (found["kind"].share_missing, found["kind"].share_unseen) == (0.2, 0.2)
    assert (found["size"].share_missing, found["size"].share_unseen) == (0.2, 0)


@pytest.mark.parametrize(("n_old", "n_new"), [(40, 10), (60, 300), (2000, 30)])
def test_rows_from_the_training_distribution_are_almost_never_drifted(n_old, n_new):
    rng, n_alarms, n_far = np.random.default_rng(0), 0, 0
    for _ in range(60):
        found = drift_of(trained_on(**draw(rng, n_old)), **draw(rng, n_new)).values()
        n_alarms += sum(own.drifted for own in found)
        n_far += sum(own.distance > 0.1 for own in found)
    assert n_alarms <= 2 < 100 < n_far


def test_a_shift_is_drifted_once_it_is_both_large_and_certain():
    rng = np.random.default_rng(0)
    model, new = trained_on(**draw(rng, 10_000)), draw(rng, 10_000)
    new["normal"] += 0.5
    new["skewed"] *= 1.3  # Certain, but a distance of 0.05.
    new["town"][:2000] = ["new town"] * 2000
    assert {name for name, own in drift_of(model, **new).items() if own.drifted} == {
        "normal",
        "town",
    }
