"""Faults that users reported in other libraries."""

import numpy as np

from nearfit_core.modeling.model import PredictOptions
from nearfit_core.models.neighbors import Knn
from tests.core.models.neighbors.tables import LISTED, codes
from tests.frames import fit_on, frame_of


def test_two_equally_near_rows_share_the_place():
    model = fit_on(frame_of(rooms=[2, 4, 7, 9], y=[100, 300, 500, 900]), Knn(1)).model
    found = model.predict(frame_of(rooms=[3]), LISTED).estimate
    assert found.values.tolist() == [[200]]
    assert (found.neighbors.rows.tolist(), found.neighbors.weights.tolist()) == ([0, 1], [0.5, 0.5])


def test_a_split_vote_does_not_go_to_the_name_that_sorts_first():
    frame = frame_of(a=[1, 5, 20, 30, 40], y=["pear", "apple", "apple", "pear", "fig"])
    model = fit_on(frame, Knn(2)).model
    found = model.predict(frame_of(a=[2]))
    assert model.signature.classes[found.labels[0]] == "pear"
    assert found.estimate.values.tolist() == [[0.5, 0, 0.5]]
    assert codes(found) == ["tied_vote"]


def test_timestamps_keep_their_digits():
    frame = frame_of(ms=1767225600000 + 1000 * np.arange(6), y=[10, 20, 30, 40, 50, 60])
    found = fit_on(frame, Knn(3)).model.predict(frame_of(ms=[1767225604100]), LISTED).estimate
    assert found.values.tolist() == [[50]]
    assert found.neighbors.rows.tolist() == [4, 5, 3]
    assert found.neighbors.distances.tolist() == [100, 900, 1100]


def test_leave_one_out_removes_the_row_and_not_its_duplicate():
    model = fit_on(frame_of(a=[1, 1, 5, 6], y=[10, 30, 50, 80]), Knn(1)).model
    np.testing.assert_allclose(model.estimator.k_curve(1)["points"][0]["loo_error"], 650)


def test_a_loss_is_read_by_true_class_and_then_by_action():
    frame = frame_of(a=range(1, 11), y=["good"] * 7 + ["late"] * 2 + ["fraud"])
    loss = {
        "good": {"approve": 0, "review": 2, "decline": 6},
        "late": {"approve": 5, "review": 3, "decline": 1},
        "fraud": {"approve": 50, "review": 4, "decline": 0},
    }
    found = fit_on(frame, Knn(10)).model.predict(frame_of(a=[5]), PredictOptions(loss=loss))
    np.testing.assert_allclose(found.expected_loss, [[6, 2.4, 4.4]])
    assert found.decisions.tolist() == [1]
