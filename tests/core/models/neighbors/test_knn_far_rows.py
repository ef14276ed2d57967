"""A row that ties with most of the table costs a scan of it, and says so before it starts."""

import numpy as np
import pytest

from nearfit_core.base import unforeseen
from nearfit_core.models.neighbors import Knn
from tests.frames import fit_on, frame_of

N, PLACEHOLDER = 40_000, 9_999_999_999_999


@pytest.fixture(scope="module", params=[3, 32], ids=["tree", "screen"])
def table(request):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(N, request.param)), random.normal(size=N)
    model = fit_on(frame_of(x, y=y), Knn(5)).model
    model.predict_coded(x[:2])
    return x, y, model


def with_placeholders(x, step):
    queries = x.copy()
    queries[::step, 0] = PLACEHOLDER
    return queries


def announced(model, queries):
    heard = []
    with unforeseen.judged_by(lambda seconds, cause: heard.append((seconds, cause))):
        values = model.predict_coded(queries).estimate.values[:, 0]
    return values, [seconds for seconds, cause in heard if cause]


@pytest.mark.parametrize("n_rows", [1, 20])
def test_work_that_must_be_quick_gives_up_on_far_rows(table, n_rows):
    x, _, model = table
    assert unforeseen.within(5e-4, model.predict_coded, x[:n_rows])
    assert not unforeseen.within(5e-4, model.predict_coded, with_placeholders(x[:n_rows], 20))


def test_far_rows_are_costed_by_their_share_and_change_no_other_answer(table):
    x, y, model = table
    plain, heard = announced(model, x[:120])
    assert not heard
    values, [for_a_quarter, *_] = announced(model, with_placeholders(x[:120], 4))
    _, [for_all, *_] = announced(model, with_placeholders(x[:120], 1))
    assert 2 < for_all / for_a_quarter < 8
    np.testing.assert_allclose(values[::4], y.mean(), rtol=1e-9)
    assert values[1::4].tolist() == plain[1::4].tolist()
