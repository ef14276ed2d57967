"""Rows with a placeholder tie with every training row of a kNN model."""

import threading

import numpy as np
import pytest

from nearfit_core.models.neighbors.tree import Tree
from tests.api import serving

N, FAR_ROW = 100_000, [9_999_999_999_999, 0, 0]


@pytest.fixture(scope="module")
def api():
    columns = dict(zip("abc", np.random.default_rng(0).normal(size=(3, N)), strict=True))
    with serving(max_work_seconds=0.5) as api:
        api.upload("t", columns | {"y": np.arange(N) % 5 * 1.0})
        api.fit("m", "t", "y", "knn", k=5)
        yield api


def test_the_event_loop_hands_them_on_before_it_has_scanned_the_table(api, monkeypatch):
    search, scanned = Tree.search, {}

    def watched(*arguments):
        found, thread = search(*arguments), threading.current_thread()
        scanned[thread] = scanned.get(thread, 0) + found.n_scanned
        return found

    monkeypatch.setattr(Tree, "search", watched)
    api.predict("m", [[0, 0, 0]])
    [loop] = scanned
    assert api.predict("m", [FAR_ROW] * 2)["predictions"] == pytest.approx([2, 2])
    assert scanned[loop] < N / 10 < N < sum(scanned.values())


def test_too_many_are_refused_by_their_cause(api):
    assert len(api.predict("m", [[0, 0, 0]] * 3000)["predictions"]) == 3000
    problem = api.try_predict("m", [FAR_ROW] * 3000).json()
    assert (problem["code"], problem["setting"]) == ("limit_exceeded", "NEARFIT_MAX_WORK_SECONDS")
    assert "placeholder" in problem["detail"]
