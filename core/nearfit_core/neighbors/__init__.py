"""Exact k-nearest-neighbour regression and classification."""

from nearfit_core.neighbors.estimator import KnnEstimator
from nearfit_core.neighbors.method import Knn

__all__ = ["Knn", "KnnEstimator"]
