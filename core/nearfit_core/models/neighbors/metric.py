"""The distance between two rows: d² = Σⱼ min(((xⱼ − qⱼ) · scaleⱼ)², capⱼ).

Subtracting before scaling keeps ties exact under any offset. Category codes differ by whole
numbers, so a cap of one unit makes every mismatch count the same, with no indicator columns.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base.arrays import BoolArray, FloatArray, IntArray
from nearfit_core.design.signature import Feature

# Squared distances this close, relatively, are tied.
TIE_SLACK = 1e-9

# Distances are scaled by the power of two that takes the widest range to 2^430. Differences
# 1e280 times smaller then still have a square, whatever the size of the values.
WIDEST_RANGE_EXPONENT = 430
LARGEST_SCALE_EXPONENT = 1000
# The cap of a number, which keeps sums finite. A query that reaches it is 1e20 ranges away, where
# all rows are tied with or without it.
FAR = 1e300


@dataclass(frozen=True)
class Metric:
    columns: IntArray  # The p features that count.
    scales: FloatArray
    caps: FloatArray
    is_category: BoolArray
    unit: float  # What a distance of 1 is scaled to.

    @classmethod
    def of(cls, features: Sequence[Feature], standardize: bool) -> Self:
        columns = [j for j, feature in enumerate(features) if not feature.is_constant]
        if not columns:  # One column that counts for nothing spares the kernels a special case.
            return cls(np.zeros(1, np.int64), np.zeros(1), np.ones(1), np.zeros(1, bool), 1.0)
        used = [features[j] for j in columns]
        divisors = [f.sd if standardize and f.sd > 0 else 1.0 for f in used]
        widest = max(
            1.0 if f.levels else (f.maximum - f.minimum) / divisor
            for f, divisor in zip(used, divisors, strict=True)
        )
        exponent = min(
            WIDEST_RANGE_EXPONENT - math.frexp(widest)[1],
            LARGEST_SCALE_EXPONENT + min(0, math.frexp(min(divisors))[1]),
        )
        unit = math.ldexp(1.0, exponent)
        return cls(
            columns=np.array(columns),
            scales=np.array([unit / divisor for divisor in divisors]),
            caps=np.array([unit * unit if f.levels else FAR for f in used]),
            is_category=np.array([f.levels is not None for f in used]),
            unit=unit,
        )

    def far_distances(self, queries: FloatArray, point: FloatArray) -> FloatArray:
        """In the user's units, from [m, p] queries that reach `FAR` to any training `point`."""
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = (queries - point) * (self.scales / self.unit)
            distances = np.hypot.reduce(np.where(self.is_category, 0, gaps), axis=1, initial=0)
        return np.asarray(np.fmin(distances, np.finfo(np.float64).max))
