"""What a loaded model can tell without new rows: its signature, and its error for each k."""

from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit.store.receipts import Reply
from nearfit_core.design.frame import Label
from nearfit_core.design.signature import Feature, Signature
from nearfit_core.modeling.model import unsupported
from nearfit_core.models.neighbors import KnnEstimator


def positive_class(signature: Signature) -> Label | None:
    classes, positive = signature.classes, signature.positive
    return None if classes is None or positive is None else classes[positive]


def signature_of(served: Served) -> Reply:
    signature = served.model.signature
    return {
        "name": served.name,
        "version": served.version,
        "kind": served.model.kind.name,
        "task": signature.task,
        "features": list(map(_feature, signature.features)),
        "targets": [target.name for target in signature.targets],
        "classes": signature.classes,
        "positive": positive_class(signature),
    }


def _feature(feature: Feature) -> Reply:
    return {
        "name": feature.name,
        "type": feature.type,
        "levels": feature.levels and [level for level in feature.levels if level is not None],
        "nullable": feature.is_nullable,
    }


def k_curve(services: Services, served: Served, max_k: int) -> Reply:
    if not isinstance(estimator := served.model.estimator, KnnEstimator):
        raise unsupported(f"A k-curve needs a knn model, and this one is {served.model.kind.name}.")
    with services.affording(estimator.k_curve_cost(max_k), "This k-curve", "Lower max_k"):
        return estimator.k_curve(max_k)
