"""How far each feature of new rows is from its training distribution."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import Notice, count_of, listed_rows, quote
from nearfit_core.base.limits import Cost
from nearfit_core.design.frame import Column, Frame
from nearfit_core.design.inputs import Findings, code_column
from nearfit_core.design.signature import Feature
from nearfit_core.modeling.model import Model
from nearfit_core.modeling.summary import TrainingSummary

LEAST_DISTANCE = 0.1
# How often chance alone may flag any feature of a model.
FALSE_ALARMS = 0.01
# With many levels the distance varies little, and fewer deals will do.
N_DEALS, LEAST_DEALS, COUNTS_AT_ONCE = 400, 30, 200_000


@dataclass(frozen=True)
class FeatureDrift:
    feature: str
    distance: float  # NaN if either side has no value.
    drifted: bool
    share_missing: float
    share_unseen: float


def drift_cost(model: Model, n_rows: int) -> Cost:
    model.require_summary("Drift")
    n_features = len(model.signature.features)
    return Cost(n_features * (1e-3 + 3e-8 * n_rows), 8 * n_rows * (n_features + 6))


def measure_drift(model: Model, frame: Frame) -> tuple[list[FeatureDrift], list[Notice]]:
    """Largest distance first. Distances are between the values that are present."""
    summary, features = model.require_summary("Drift"), model.signature.features
    # In units of its own scale, either distance passes this with a chance under 2·exp(−z²/2).
    z = math.sqrt(2 * math.log(2 * len(features) / FALSE_ALARMS))
    found, notices = [], []
    for j, feature in enumerate(features):
        progress.report(j / len(features))
        column = frame.columns[feature.name]
        as_sent = replace(feature, fill=None, keeps_gaps=False)
        coded, is_missing = code_column(as_sent, column, Findings()), np.isnan(column.values)
        if feature.levels is None:
            n_unseen = 0
            distance, chance = _of_numbers(summary, j, column.values[~is_missing], z)
        else:
            counts, n_unseen = _level_counts(feature, summary, column, coded)
            distance, chance = _of_categories(*counts, z)
        drifted = distance > max(LEAST_DISTANCE, chance) + 1e-12
        shares = float(is_missing.mean()), n_unseen / frame.n_rows
        found.append(FeatureDrift(feature.name, distance, drifted, *shares))
        notices += _notices(feature, column, is_empty=bool(is_missing.all()))
    found.sort(key=lambda own: math.inf if math.isnan(own.distance) else -own.distance)
    return found, notices


def _of_numbers(summary: TrainingSummary, j: int, new: FloatArray, z: float) -> tuple[float, float]:
    """Kolmogorov's distance, and the most that chance gives."""
    old = summary.quantiles[:, j][~np.isnan(summary.quantiles[:, j])]
    if not (len(old) and len(new)):
        return math.nan, math.nan
    new = np.sort(new)
    # The training distribution steps only at its own values: look on both sides of each.
    below = old.searchsorted(old) / len(old) - new.searchsorted(old) / len(new)
    up_to = old.searchsorted(old, "right") / len(old) - new.searchsorted(old, "right") / len(new)
    distance = np.abs([below, up_to]).max()
    n_old = summary.n_pooled * summary.n_present[j] / summary.n_rows
    return float(distance), z / 2 * math.sqrt(1 / n_old + 1 / len(new))


def _level_counts(
    feature: Feature, summary: TrainingSummary, column: Column, coded: FloatArray
) -> tuple[tuple[IntArray, IntArray], int]:
    """Training's and the new rows' count of each level, unseen ones last; and the unseen rows."""
    pairs = zip(feature.levels or (), feature.shares or (), strict=True)
    old = [round(share * summary.n_rows) for level, share in pairs if level is not None]
    known = np.bincount(coded[~np.isnan(coded)].astype(np.int64), minlength=len(old))
    strangers = column.values[np.isnan(coded) & ~np.isnan(column.values)]
    unseen = np.unique(strangers, return_counts=True)[1]
    both = np.array(old + [0] * len(unseen), np.int64), np.concatenate([known, unseen])
    return both, len(strangers)


def _of_categories(old: IntArray, new: IntArray, z: float) -> tuple[float, float]:
    """Total variation, and the most that chance gives.

    Many rare levels make two samples of one distribution far apart, so chance is found by dealing
    the pooled rows out again.
    """
    n_old, n_new, both = int(old.sum()), int(new.sum()), old + new
    if not (n_old and n_new):
        return math.nan, math.nan

    def total_variation(counts: IntArray) -> FloatArray:
        return np.asarray(np.abs(counts / n_new - (both - counts) / n_old).sum(axis=-1) / 2)

    if (distance := float(total_variation(new))) <= LEAST_DISTANCE:
        return distance, 0.0
    at_once, rng = min(N_DEALS, max(1, COUNTS_AT_ONCE // len(both))), np.random.default_rng(0)
    dealt = [
        total_variation(rng.multivariate_hypergeometric(both, n_new, at_once))
        for _ in range(math.ceil(LEAST_DEALS / at_once))
    ]
    # Two levels have the longest tail, a half-normal's, which z + 1 deviations also cover.
    return distance, float(np.mean(dealt) + (z + 1) * np.std(dealt))


def _notices(feature: Feature, column: Column, is_empty: bool) -> list[Notice]:
    name, notices = feature.name, []
    if bad := column.bad:
        detail = (
            f"Row {bad.rows[0]} has {quote(bad.first_value)} in {quote(name)}, which {bad.reason}. "
            f"Counted {count_of(len(bad.rows), 'such cell')} as missing."
        )
        notices.append(Notice("bad_value", detail, name, listed_rows(bad.rows)))
    if is_empty:
        detail = f"{quote(name)} has no value in any row, so it has no distance. Check its source."
        notices.append(Notice("empty_column", detail, name))
    return notices
