"""Models that are linear in their coefficients: least squares, ridge and logistic regression."""

from nearfit_core.linear.estimators import LinearEstimator, LogisticEstimator
from nearfit_core.linear.logistic import Logistic
from nearfit_core.linear.regression import Linear

__all__ = ["Linear", "LinearEstimator", "Logistic", "LogisticEstimator"]
