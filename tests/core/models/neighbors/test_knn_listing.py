"""The neighbours that a prediction lists."""

import numpy as np
import pytest

from nearfit_core.models.neighbors import Knn
from tests.core.models.neighbors import oracle
from tests.core.models.neighbors.tables import LAYOUTS, LISTED, codes, draw, fit
from tests.frames import fit_on, frame_of


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("weighting", ["uniform", "distance"])
def test_the_list_is_the_oracles_nearest_first_then_by_row(layout, weighting):
    rng = np.random.default_rng(0)
    x, categories = draw(layout, rng)
    y, queries = rng.normal(size=len(x)), draw(layout, rng, 300)[0]

    model = fit(x, y, Knn(5, weighting), categories).model
    listed = model.predict(frame_of(queries), LISTED).estimate.neighbors

    np.testing.assert_array_equal(listed.targets[:, 0], y[listed.rows])
    for query, start, end in zip(queries, listed.offsets[:-1], listed.offsets[1:], strict=True):
        squares, rows = oracle.squared_distances(x, query, categories), listed.rows[start:end]
        assert sorted(rows) == np.flatnonzero(oracle.places(squares, 5)).tolist()
        pairs = list(zip(listed.distances[start:end], rows, strict=True))
        assert pairs == sorted(pairs)
        assert np.allclose(listed.distances[start:end], np.sqrt(squares[rows]), 1e-12, 0)
        weights = oracle.weights(squares, 5, weighting)[rows]
        assert np.allclose(listed.weights[start:end], weights, 1e-12, 0)


def test_rows_keep_their_place_in_the_dataset_and_their_id():
    frame = frame_of(a=[None, 5, 1, 2], name=["x", "Zoë", None, "007"], y=[1, 2, 3, 4])
    model = fit_on(frame, Knn(3), id="name").model
    listed = model.predict(frame_of(a=[1.25]), LISTED).estimate.neighbors
    assert listed.rows.tolist() == [2, 3, 1]
    assert listed.ids == [None, "007", "Zoë"]


@pytest.mark.parametrize("n_tied", [102, 103, 5000])
def test_at_most_a_hundred_more_than_k_are_listed(n_tied):
    frame = frame_of(a=[0] + [1] * n_tied + [9, 10, 11], y=[0, *range(n_tied), 0, 0, 0])

    found = fit_on(frame, Knn(3)).model.predict(frame_of(a=[10, 0]), LISTED)

    listed = found.estimate.neighbors
    assert listed.rows[listed.offsets[1] :].tolist() == list(range(103))
    np.testing.assert_allclose(listed.weights[3:], [1 / 3] + [2 / 3 / 102] * 102)
    np.testing.assert_allclose(found.estimate.values[1], 2 / 3 * (n_tied - 1) / 2)
    assert codes(found) == ["neighbors_truncated"] * (n_tied > 102)
    assert all(notice.rows == (1,) for notice in found.notices)
