"""Warnings that a validated figure is not what it seems."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import InvalidInput, Notice, count_of, listed_rows, quote, quote_all
from nearfit_core.design.frame import Label
from nearfit_core.design.signature import Feature
from nearfit_core.validation.copies import copied_rows
from nearfit_core.validation.folding import Folding
from nearfit_core.validation.metrics import Scores, std_error_of_mean
from nearfit_core.validation.out_of_fold import Candidate
from nearfit_core.validation.periods import counts_periods
from nearfit_core.validation.pooled import Pooled

RARE_SHARE = 0.1
STD_ERRORS_OF_NOISE = 2
# A few huge targets make the standard error as large as any gain, so a gain this large stands.
CLEAR_GAIN = 0.5
# A model that is the baseline but for rounding can gain the same in every row, with no noise.
LEAST_GAIN = 1e-4

NO_BETTER_THAN_BASELINE = Notice(
    "no_better_than_baseline",
    "On rows that it had not seen, the model did no better, within noise, than predicting the "
    "same for every row. Add features that bear on the target, or more rows.",
)


@np.errstate(all="ignore")
def beats(pooled: Pooled, baseline: Pooled) -> bool:
    """In squared error, which is finite for every kind and, for classes, sees probabilities."""

    def losses(own: Pooled) -> FloatArray:
        if own.labels is None:
            return own.squared_errors
        of_truth = own.probabilities[np.arange(len(own)), own.classes]
        return np.asarray(np.square(own.probabilities).sum(axis=1) - 2 * of_truth + 1)

    to_beat = losses(baseline)
    gains = to_beat - losses(pooled)
    noise = STD_ERRORS_OF_NOISE * std_error_of_mean(gains, pooled.weights)
    least, clear = np.array([LEAST_GAIN, CLEAR_GAIN]) * pooled.mean(to_beat)
    return bool(pooled.mean(gains) > np.clip(noise, least, clear))


def of_candidates(folding: Folding, candidates: Sequence[Candidate]) -> list[Notice]:
    notices = [notice for own in candidates for notice in _unweighted(folding, own)]
    if not folding.splitter.shuffles:
        return notices
    features = {f.name: f for own in candidates for f in own.training.signature.features}
    columns = {
        name: own.frame.columns[name].values
        for own in candidates
        for name in (*own.recipe.roles.targets, *own.recipe.roles.features)
    }
    copies = copied_rows(list(columns.values()), folding.splits.fold_of)
    notices += shuffled_over_time((feature, columns[name]) for name, feature in features.items())
    return notices + duplicate_rows(folding.rows[copies])


def shuffled_over_time(features: Iterable[tuple[Feature, FloatArray]]) -> list[Notice]:
    """Each feature comes with its values, in the order of the table."""
    for feature, values in features:
        if feature.type == "date" or counts_periods(feature, values):
            what = "is a date" if feature.type == "date" else "looks like the time of a series"
            detail = (
                f"{quote(feature.name)} {what}, and shuffled rows let the model learn from times "
                "after the one that it predicts. For the error of a forecast, set validation to "
                "the method 'time' with this column."
            )
            return [Notice("shuffled_over_time", detail, feature.name)]
    return []


def duplicate_rows(rows: IntArray) -> list[Notice]:
    detail = (
        f"{len(rows):,} rows have a copy, equal in the target and every feature, on the other side "
        "of a split. If they record one event twice, the figures flatter: remove the duplicates, "
        "or set validation to the method 'group'."
    )
    return [Notice("duplicate_rows", detail, rows=listed_rows(rows))] if len(rows) else []


def skipped_rows(rows: IntArray, candidates: Sequence[int]) -> list[Notice]:
    who = _named(candidates) if candidates else "the model"
    detail = (
        f"The figures leave out {count_of(len(rows), 'row')} that {who} could not be scored on: "
        "they have a missing value, a weight of 0, or a category that their fold never saw. "
        "To score more rows, set missing to 'impute' or leave such features out."
    )
    return [Notice("rows_skipped", detail, rows=listed_rows(rows))] if len(rows) else []


def nothing_to_score(folding: Folding, candidates: Sequence[Candidate]) -> InvalidInput:
    def is_new_in_each_fold(codes: FloatArray) -> bool:
        pairs = np.column_stack([codes, folding.splits.fold_of])[~np.isnan(codes)]
        return len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0]))

    names = {
        feature.name: None
        for own in candidates
        for feature in own.training.signature.features
        if feature.levels and not feature.keeps_gaps
        if is_new_in_each_fold(own.frame.columns[feature.name].values)
    }
    way_out = (
        f"Each category of {quote_all(list(names))} occurs in one fold only. List it in exclude, "
        "or use kind 'auto', which answers new categories."
        if names
        else "Leave out features with gaps or rare categories, or set missing to 'impute'."
    )
    detail = f"No held-out row can be predicted by every model that is validated. {way_out}"
    return InvalidInput("no_complete_rows", detail)


def absent_classes(classes: Sequence[Label], absent: Collection[int]) -> list[Notice]:
    detail = (
        f"A fold had no training row of {quote_all([classes[k] for k in sorted(absent)])}, so it "
        "gave that class the probability 0, and log_loss may be null. Add rows of the class, or "
        "merge it with another."
    )
    return [Notice("class_missing_from_fold", detail)] if absent else []


def unranked(metric: str, candidates: Sequence[int]) -> list[Notice]:
    detail = (
        f"{quote(metric)} is undefined for {_named(candidates)}, and an undefined figure is ranked "
        "last, however good the model. Set metric to one that is not null for any candidate."
    )
    return [Notice("metric_undefined", detail)] if candidates else []


def _named(candidates: Sequence[int]) -> str:
    return f"candidate{'s' * (len(candidates) > 1)} {quote_all(candidates)}"


def rare_class(baseline: Scores) -> list[Notice]:
    """For a ranking by the error rate."""
    way_out = "'log_loss' or 'auc'" if "auc" in baseline else "'log_loss' or 'balanced_error_rate'"
    detail = (
        f"Always predicting the commonest class is wrong in only {baseline['error_rate']:.1%} of "
        f"the rows, so the error rate hardly tells a good model from none. Set metric to {way_out}."
    )
    return [Notice("rare_class", detail)] if baseline["error_rate"] < RARE_SHARE else []


def _unweighted(folding: Folding, candidate: Candidate) -> list[Notice]:
    name = candidate.recipe.roles.weights
    if name is None or folding.weights is not None:
        return []
    detail = (
        f"The fit weighs rows by {quote(name)}, but the figures count every row once. To weigh "
        "them too, name the column in validation.weights."
    )
    weights = candidate.frame.columns[name].values[candidate.trainable]
    return [Notice("unweighted_metrics", detail, name)] if np.ptp(weights) else []
