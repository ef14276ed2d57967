"""Exact k-nearest-neighbour regression and classification."""

from nearfit_core.modeling.kind import Kind
from nearfit_core.models.neighbors.estimator import KnnEstimator
from nearfit_core.models.neighbors.learner import Knn

KNN = Kind(
    "knn", Knn, KnnEstimator, outputs=("interval", "neighbors", "on_unseen"), plots=("k-curve",)
)

__all__ = ["KNN", "Knn", "KnnEstimator"]
