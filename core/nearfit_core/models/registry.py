"""Every kind of model, by the name under which it is stored."""

from nearfit_core.modeling.estimator import Estimator
from nearfit_core.models.linear import LinearEstimator, LogisticEstimator
from nearfit_core.models.neighbors import KnnEstimator
from nearfit_core.models.network import NetworkEstimator

_ALL: list[type[Estimator]] = [LinearEstimator, KnnEstimator, LogisticEstimator, NetworkEstimator]

ESTIMATORS = {estimator.kind: estimator for estimator in _ALL}
