"""The work budget admits the jobs that kNN is built for, and long searches can be stopped."""

from dataclasses import replace

import numpy as np
import pytest

from nearfit_core.base import progress
from nearfit_core.base.errors import Cancelled, InvalidInput
from nearfit_core.base.limits import Limits
from nearfit_core.design.roles import Roles
from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.modeling.model import PLAIN, PredictOptions
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.neighbors import KNN, Knn
from tests.frames import fit_on, frame_of

BUDGET = Limits().max_work_seconds


@pytest.mark.parametrize(
    ("n", "p", "n_queries"),
    [(10**6, 2, 10**5), (200_000, 8, 20_000), (10**5, 32, 5000), (60_000, 256, 2000)],
)
def test_the_default_budget_admits_the_benchmarks_and_ten_times_as_much(n, p, n_queries):
    frame = frame_of(np.random.default_rng(0).random((p, n)).T, y=np.arange(n))
    recipe = Recipe(KNN, Roles(tuple(frame.columns)[:-1], ("y",), "regression"), Knn(15))
    training, _ = recipe.plan(frame)

    model = recipe.fit(frame).model

    assert Knn(15).cost(replace(training, n_rows=10 * n)).seconds < BUDGET
    assert Knn("auto").cost(replace(training, n_rows=10 * n)).seconds < BUDGET
    assert model.predict_cost(10 * n_queries, PLAIN).seconds < BUDGET
    assert model.predict_cost(10**10, PLAIN).seconds > BUDGET


def test_choosing_k_is_refused_once_vast_ties_show():
    """With no two rows in a category, every row is tied with every other."""
    frame = frame_of(a=np.arange(20_000), y=np.arange(20_000))
    roles = Roles(("a",), ("y",), "regression", categorical=("a",))
    recipe = Recipe(KNN, roles, Knn(), Limits(max_work_seconds=2))
    recipe.plan(frame)
    with pytest.raises(InvalidInput, match=r"Choosing k .* Set k to a number"):
        recipe.fit(frame)


def test_cancelled_residuals_are_computed_by_the_next_caller():
    def cancel(fraction):
        raise Cancelled("cancelled", "Nobody is waiting.")

    model = fit_on(frame_of(a=range(100), y=range(100)), Knn(2)).model
    options, x = PredictOptions(RequestedOutputs(interval=0.9)), np.array([[50.5]])
    with progress.watched_by(cancel), pytest.raises(Cancelled):
        model.predict_coded(x, options)
    assert model.predict_cost(1, options).seconds > model.predict_cost(1, PLAIN).seconds

    assert model.predict_coded(x, options).estimate.extras["lower"] == [[50.5]]
    assert model.predict_cost(1, options) == model.predict_cost(1, PLAIN)
