"""One hidden layer of ReLU or sigmoid basis functions, every weight trained."""

from nearfit_core.network.estimator import NetworkEstimator
from nearfit_core.network.method import Network

__all__ = ["Network", "NetworkEstimator"]
