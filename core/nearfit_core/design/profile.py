"""One pass over the training rows: which are usable, and the range or levels of each column."""

import math
from collections import Counter
from dataclasses import dataclass

import numba
import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.compiled import kernel, reads
from nearfit_core.base.errors import listed_rows
from nearfit_core.design.frame import Column, ColumnType, Frame, Label
from nearfit_core.design.roles import Roles

# Squares of deviations within this range neither overflow nor vanish.
SAFE_RANGES = (1e-100, 1e100)
# Sums about a value this many SDs from the mean lose about one digit.
FARTHEST_CENTRE = 4


@kernel(reads(numba.float64), numba.float64, numba.float64, fastmath={"reassoc", "contract"})
def _sums(values: FloatArray, centre: float, scale: float) -> tuple[float, float, float, float]:
    """The minimum, the maximum, Σd and Σd², where d = (x − centre)·scale."""
    # Doubles order like their bits once negative ones are flipped, and integer minima vectorise.
    magnitude = np.int64(0x7FFFFFFFFFFFFFFF)
    low, high, drift, squares = magnitude, ~magnitude, 0.0, 0.0
    for i in range(len(values)):
        bits, deviation = np.float64(values[i]).view(np.int64), (values[i] - centre) * scale
        rank = bits ^ ((bits >> 63) & magnitude)
        low, high = min(low, rank), max(high, rank)
        drift += deviation
        squares += deviation * deviation
    minimum = np.int64(low ^ ((low >> 63) & magnitude)).view(np.float64)
    maximum = np.int64(high ^ ((high >> 63) & magnitude)).view(np.float64)
    return minimum, maximum, drift, squares


@dataclass(frozen=True)
class Moments:
    count: int
    minimum: float
    maximum: float
    mean: float
    spread: float  # √Σ(x − mean)²

    @classmethod
    def of(cls, values: FloatArray) -> "Moments":
        """Skips NaN. Sums about the first value mostly do, and then memory is read once."""
        if not (count := len(values)):
            return cls(0, math.inf, -math.inf, 0.0, 0.0)
        centre, unit = float(values[0]), 1.0
        minimum, maximum, drift, squares = _sums(values, centre, 1.0)
        if math.isnan(minimum) or math.isnan(maximum):
            return cls.of(values[~np.isnan(values)])
        if minimum == maximum:
            return cls(count, minimum, maximum, minimum, 0.0)
        is_central = drift * drift / count * (1 + FARTHEST_CENTRE**-2) <= squares
        if not (is_central and SAFE_RANGES[0] < maximum - minimum < SAFE_RANGES[1]):
            centre, unit = centre + drift / count, max(maximum - minimum, 1e-300)
            _, _, drift, squares = _sums(values, centre, 1 / unit)
        spread = math.sqrt(max(squares - drift * drift / count, 0.0)) * unit
        return cls(count, minimum, maximum, centre + drift / count * unit, spread)

    @property
    def sd(self) -> float:
        return self.spread / math.sqrt(max(self.count - 1, 1))

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count, shift = self.count + other.count, other.mean - self.mean
        between = shift * math.sqrt(self.count * other.count / count)
        return Moments(
            count,
            min(self.minimum, other.minimum),
            max(self.maximum, other.maximum),
            self.mean + shift * (other.count / count),
            math.hypot(self.spread, other.spread, between),
        )


@dataclass(frozen=True)
class Profile:
    n_rows: int  # Usable ones: complete, and of a weight above 0.
    n_incomplete: int
    incomplete_rows: tuple[int, ...]
    gapped: frozenset[str]  # Columns with a missing value in any row.
    types: dict[str, ColumnType]
    moments: dict[str, Moments]
    level_counts: dict[str, Counter[Label]]


def profile_block(roles: Roles, frame: Frame) -> Profile:
    columns = roles.read(frame)
    if roles.weights is not None:
        columns.setdefault(roles.weights, frame.columns[roles.weights])
    moments = {name: Moments.of(column.values) for name, column in columns.items()}
    gapped = frozenset(name for name, found in moments.items() if found.count < frame.n_rows)
    incomplete = roles.incomplete(frame, gapped)
    unusable = incomplete | roles.weightless(frame)
    if n_unusable := int(np.count_nonzero(unusable)):
        columns = dict(Frame(columns).take(np.flatnonzero(~unusable)).columns)
        moments = {name: Moments.of(column.values) for name, column in columns.items()}
    return Profile(
        n_rows=frame.n_rows - n_unusable,
        n_incomplete=int(np.count_nonzero(incomplete)),
        incomplete_rows=listed_rows(frame.first_row + np.flatnonzero(incomplete)),
        gapped=gapped,
        types={name: column.type for name, column in columns.items()},
        moments=moments,
        level_counts={n: _count_levels(c) for n, c in columns.items() if c.levels is not None},
    )


def merge_profiles(first: Profile, second: Profile) -> Profile:
    for name, counts in second.level_counts.items():
        first.level_counts[name].update(counts)
    return Profile(
        n_rows=first.n_rows + second.n_rows,
        n_incomplete=first.n_incomplete + second.n_incomplete,
        incomplete_rows=listed_rows(first.incomplete_rows + second.incomplete_rows),
        gapped=first.gapped | second.gapped,
        types=first.types,
        moments={name: found + second.moments[name] for name, found in first.moments.items()},
        level_counts=first.level_counts,
    )


def _count_levels(column: Column) -> Counter[Label]:
    levels = column.levels or ()
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.int64))
    return Counter({levels[code]: int(counts[code]) for code in np.flatnonzero(counts)})
