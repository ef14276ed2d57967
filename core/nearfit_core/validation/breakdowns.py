"""The tables of an evaluation: by class, threshold, probability, output and group."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.frame import Column, Label
from nearfit_core.modeling.decision import TIE_TOLERANCE
from nearfit_core.validation.pooled import Pooled

THRESHOLDS = np.arange(101) / 100
N_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class ThresholdPoint:
    threshold: float
    precision: float
    recall: float
    false_positive_rate: float


@dataclass(frozen=True)
class CalibrationBin:
    mean_probability: float
    share_positive: float
    n_rows: int


def count_pairs(
    truth: IntArray, truth_names: Sequence[str], choices: IntArray, choice_names: Sequence[str]
) -> dict[str, dict[str, int]]:
    """{truth: {choice: count}}, with zeros."""
    shape = len(truth_names), len(choice_names)
    counts = np.bincount(truth * shape[1] + choices, minlength=math.prod(shape)).reshape(shape)
    return {
        name: dict(zip(choice_names, row, strict=True))
        for name, row in zip(truth_names, counts.tolist(), strict=True)
    }


def confusion(pooled: Pooled, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Classes that the model never saw can be any number, so they list no zeros."""
    assert pooled.labels is not None
    known, truth, labels = names[: pooled.values.shape[1]], pooled.classes, pooled.labels
    is_novel = truth >= len(known)
    table = count_pairs(truth[~is_novel], known, labels[~is_novel], known)
    for own, label in sorted(zip(truth[is_novel].tolist(), labels[is_novel].tolist(), strict=True)):
        row = table.setdefault(names[own], {})
        row[known[label]] = row.get(known[label], 0) + 1
    return table


@np.errstate(invalid="ignore")
def thresholds(pooled: Pooled) -> list[ThresholdPoint]:
    """What `threshold` would give in a prediction: the positive class wins above it."""
    ranking = pooled.ranking
    n_above = len(ranking.scores) - np.searchsorted(
        ranking.scores[::-1], THRESHOLDS + TIE_TOLERANCE, "right"
    )
    hits = np.where(n_above, ranking.positives[n_above - 1], 0)
    alarms = np.where(n_above, ranking.negatives[n_above - 1], 0)
    rates = hits / (hits + alarms), hits / ranking.positives[-1], alarms / ranking.negatives[-1]
    return [ThresholdPoint(*point) for point in np.column_stack([THRESHOLDS, *rates]).tolist()]


def roc_curve(pooled: Pooled, most_points: int) -> tuple[FloatArray, FloatArray]:
    """False and true positive rates from (0, 0), thinned evenly along the curve."""
    ranking = pooled.ranking
    across, up = (np.r_[0, own / own[-1]] for own in (ranking.negatives, ranking.positives))
    steps = np.linspace(0, 2, most_points // 2)
    # The points on both sides of each step are kept, so that a long tie stays a straight line.
    after = np.searchsorted(across + up, steps)
    kept = np.unique(np.r_[after, np.maximum(after - 1, 0)])
    return across[kept], up[kept]


def calibration(pooled: Pooled) -> list[CalibrationBin]:
    """The bins of equal width that have rows; each includes its upper edge."""
    ranking, edges = pooled.ranking, np.linspace(0, 1, N_CALIBRATION_BINS + 1)[1:-1]
    # Two linear scores add up to 1, so clipping makes probabilities of them.
    probabilities = ranking.scores[::-1].clip(0, 1)
    positives = np.diff(ranking.positives, prepend=0)[::-1]
    sizes = positives + np.diff(ranking.negatives, prepend=0)[::-1]
    starts = np.unique([0, *np.searchsorted(probabilities, edges, "right")])
    starts = starts[starts < len(sizes)]
    sums = (
        np.add.reduceat(own, starts).tolist() for own in (probabilities * sizes, positives, sizes)
    )
    return [CalibrationBin(p / n, hits / n, int(n)) for p, hits, n in zip(*sums, strict=True)]


def interval_figures(
    truth: FloatArray, lower: FloatArray, upper: FloatArray
) -> tuple[float, float]:
    """Coverage and mean width, over the bounds that are defined."""
    widths = upper - lower
    if not (n_defined := np.count_nonzero(~np.isnan(widths))):
        return math.nan, math.nan
    n_covered = np.count_nonzero((lower <= truth) & (truth <= upper))
    return float(n_covered / n_defined), float(np.nansum(widths) / n_defined)


def by_output(pooled: Pooled) -> Iterator[Pooled]:
    for k in range(pooled.values.shape[1]):
        yield replace(pooled, truth=pooled.truth[:, k : k + 1], values=pooled.values[:, k : k + 1])


def by_group(column: Column, rows: IntArray) -> Iterator[tuple[Label | None, IntArray]]:
    """Each value of `column` that occurs in `rows`, and its places there. A gap comes last."""
    levels = column.levels or ()
    codes = np.nan_to_num(column.values[rows], nan=len(levels)).astype(np.int64)
    order, ends = np.argsort(codes, kind="stable"), np.bincount(codes + 1, None, len(levels) + 2)
    ends = ends.cumsum()
    for done, code in enumerate([*sorted(range(len(levels)), key=levels.__getitem__), len(levels)]):
        progress.report(done / len(ends))
        if ends[code] < ends[code + 1]:
            yield levels[code] if code < len(levels) else None, order[ends[code] : ends[code + 1]]
