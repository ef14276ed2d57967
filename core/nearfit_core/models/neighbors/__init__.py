"""Exact k-nearest-neighbour regression and classification."""

from nearfit_core.models.neighbors.estimator import KnnEstimator
from nearfit_core.models.neighbors.learner import Knn

__all__ = ["Knn", "KnnEstimator"]
