"""One hidden layer of ReLU or sigmoid basis functions, every weight trained."""

from nearfit_core.modeling.kind import Kind
from nearfit_core.models.network.estimator import NetworkEstimator
from nearfit_core.models.network.learner import Network

NETWORK = Kind("network", Network, NetworkEstimator, outputs=("on_unseen",))

__all__ = ["NETWORK", "Network", "NetworkEstimator"]
