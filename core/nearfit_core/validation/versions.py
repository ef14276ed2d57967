"""One model against another, on the rows that both predict."""

import math
from dataclasses import replace

import numpy as np

from nearfit_core.base.errors import InvalidInput, Notice, count_of, listed_rows, quote, quote_all
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.model import PredictOptions
from nearfit_core.validation.difference import Difference, paired_difference
from nearfit_core.validation.evaluation import Evaluated
from nearfit_core.validation.metrics import METRICS, Metric, score
from nearfit_core.validation.pooled import Pooled


def check_same_targets(own: Signature, other: Signature, other_name: str) -> None:
    def targets(signature: Signature) -> list[str]:
        return [target.name for target in signature.targets]

    if (sorted(targets(own)), own.task) != (sorted(targets(other)), other.task):
        raise InvalidInput(
            "different_targets",
            f"This model is a {own.task} of {quote_all(targets(own))}, and {quote(other_name)} a "
            f"{other.task} of {quote_all(targets(other))}, so their errors cannot be compared. "
            "Name a model with the same target and task in against.",
        )


def options_for_other(own: Signature, other: Signature, options: PredictOptions) -> PredictOptions:
    """The threshold is on this model's positive class, which may be the other's negative."""
    threshold = options.threshold
    if threshold is not None and own.positive is not None and other.positive is not None:
        is_reversed = own.output_names[own.positive] == other.output_names[1 - other.positive]
        threshold = 1 - threshold if is_reversed else threshold
    return replace(options, threshold=threshold, on_bad_row="null")


def difference_of(
    own: Evaluated, other: Evaluated, metric: Metric | None
) -> tuple[Difference, list[Notice]]:
    """By default in mse, or in log loss where both have one, or else in the error rate."""
    in_other, in_own = np.isin(own.rows, other.rows), np.isin(other.rows, own.rows)
    if not in_other.any():
        detail = "No row can be predicted by both models. Evaluate on rows that have all features."
        raise InvalidInput("no_complete_rows", detail)
    pair = own.pooled.take(np.flatnonzero(in_other)), other.pooled.take(np.flatnonzero(in_own))
    if own.pooled.positive is not None and other.pooled.positive is not None:
        positive = own.class_names[own.pooled.positive]
        if positive in other.class_names[:2]:
            pair = pair[0], replace(pair[1], positive=other.class_names.index(positive))
    difference, notices = paired_difference(metric or _default_metric(*pair), *pair), []
    if len(unpaired := own.rows[~in_other]):
        detail = (
            f"The difference leaves out {count_of(len(unpaired), 'row')} that the other model "
            "cannot predict, or that have a weight of 0 for it."
        )
        notices.append(Notice("rows_skipped", detail, rows=listed_rows(unpaired)))
    if math.isnan(difference.value):
        detail = (
            f"{quote(difference.metric)} is undefined for one of the models on these rows, so "
            "there is no difference. Choose another metric."
        )
        notices.append(Notice("metric_undefined", detail))
    return difference, notices


def _default_metric(*pair: Pooled) -> Metric:
    if pair[0].task == "regression":
        return METRICS["mse"]
    is_undefined = any(math.isnan(score(METRICS["log_loss"], pooled)) for pooled in pair)
    return METRICS["error_rate" if is_undefined else "log_loss"]
