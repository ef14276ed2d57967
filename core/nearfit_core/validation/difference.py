"""Whether one set of predictions beats another on the same rows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearfit_core.base.lazy_scipy import scipy
from nearfit_core.validation.metrics import Metric, score, std_error_of_mean
from nearfit_core.validation.pooled import Pooled

Verdict = Literal["better", "worse", "unclear"]

COVERAGE = 0.95
# Two ways to compute one model differ by rounding, and that can be the same in every row.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Difference:
    metric: str
    value: float
    lower: float
    upper: float
    verdict: Verdict
    n_rows: int


@np.errstate(all="ignore")
def paired_difference(metric: Metric, own: Pooled, other: Pooled) -> Difference:
    """The score of `own` less that of `other`, with a t interval from the rows' influences."""
    own_score = score(metric, own)
    value, reach = own_score - score(metric, other), math.nan
    if not math.isnan(value) and len(own) > 1:
        spread = std_error_of_mean(metric.influence(own) - metric.influence(other), own.weights)
        reach = spread * float(scipy("special").stdtrit(len(own) - 1, (1 + COVERAGE) / 2))
    verdict: Verdict = "unclear"
    if abs(value) > reach + ROUNDING * abs(own_score):
        verdict = "better" if metric.badness(value) < 0 else "worse"
    return Difference(metric.name, value, value - reach, value + reach, verdict, len(own))
