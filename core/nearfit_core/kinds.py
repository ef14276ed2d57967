"""Every kind of model, by the name under which it is stored."""

from nearfit_core.estimator import Estimator
from nearfit_core.linear import LinearEstimator, LogisticEstimator
from nearfit_core.neighbors import KnnEstimator
from nearfit_core.network import NetworkEstimator

_ALL: list[type[Estimator]] = [LinearEstimator, KnnEstimator, LogisticEstimator, NetworkEstimator]

ESTIMATORS = {estimator.kind: estimator for estimator in _ALL}
