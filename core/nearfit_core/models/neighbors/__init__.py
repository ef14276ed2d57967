"""Exact k-nearest-neighbour regression and classification."""

from nearfit_core.modeling.kind import ClosedForm, Kind
from nearfit_core.models.neighbors.estimator import KnnEstimator
from nearfit_core.models.neighbors.learner import Knn
from nearfit_core.models.neighbors.leave_one_out import has_closed_form, held_out_values

KNN = Kind(
    "knn",
    Knn,
    KnnEstimator,
    outputs=("interval", "neighbors", "on_unseen"),
    unseen_takes_shares=False,
    plots=("k-curve",),
    leave_one_out=ClosedForm(has_closed_form, held_out_values),
)

__all__ = ["KNN", "Knn", "KnnEstimator"]
