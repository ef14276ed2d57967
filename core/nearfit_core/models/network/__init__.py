"""One hidden layer of ReLU or sigmoid basis functions, every weight trained."""

from nearfit_core.models.network.estimator import NetworkEstimator
from nearfit_core.models.network.learner import Network

__all__ = ["Network", "NetworkEstimator"]
