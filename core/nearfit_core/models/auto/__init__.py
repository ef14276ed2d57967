"""A penalised linear model on a basis, and neighbours in learnt distances, blended."""

from nearfit_core.modeling.kind import Kind
from nearfit_core.models.auto.estimator import AutoEstimator
from nearfit_core.models.auto.learner import Auto
from nearfit_core.models.auto.terms import terms_of

AUTO = Kind(
    "auto", Auto, AutoEstimator, outputs=("interval", "neighbors", "on_unseen"), terms=terms_of
)

__all__ = ["AUTO", "Auto", "AutoEstimator"]
