"""Models that are linear in their coefficients: least squares, ridge and logistic regression."""

from nearfit_core.models.linear.estimators import LinearEstimator, LogisticEstimator
from nearfit_core.models.linear.logistic import Logistic
from nearfit_core.models.linear.regression import Linear

__all__ = ["Linear", "LinearEstimator", "Logistic", "LogisticEstimator"]
