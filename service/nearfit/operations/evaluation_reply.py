"""The figures and tables of an evaluation, as its reply."""

from nearfit.registry.models import Served
from nearfit.schemas.evaluations import CalibrationBin, Evaluation, Group, ThresholdPoint
from nearfit.schemas.models import OutputStatistics
from nearfit_core.design.frame import Column, label_text
from nearfit_core.validation import breakdowns
from nearfit_core.validation.evaluation import Evaluated
from nearfit_core.validation.metrics import Scores, plain_error, score_all, std_error
from nearfit_core.validation.pooled import Pooled


def evaluation_reply(served: Served, dataset: str, revision: int, found: Evaluated) -> Evaluation:
    pooled, signature = found.pooled, found.signature
    reply = Evaluation.model_validate(
        {
            "model": served.name,
            "version": served.version,
            "dataset": dataset,
            "dataset_revision": revision,
            "n_rows": len(pooled),
            **_figures(pooled),
            "baseline": found.baseline and score_all(found.baseline),
            "warnings": [],
        }
    )
    if signature.listed_targets:
        reply.outputs = [
            OutputStatistics(output=name, statistics=_figures(own))
            for name, own in zip(signature.output_names, breakdowns.by_output(pooled), strict=True)
        ]
    if found.bounds:
        reply.coverage, reply.mean_width = breakdowns.interval_figures(pooled.truth, *found.bounds)
    if signature.classes:
        reply.confusion = breakdowns.confusion(pooled, found.class_names)
    if pooled.loss:
        actions = list(map(label_text, pooled.loss.actions))
        reply.decision_counts = breakdowns.count_pairs(
            pooled.classes, signature.output_names, pooled.decisions, actions
        )
    if signature.positive is not None:
        reply.thresholds = [ThresholdPoint(**vars(own)) for own in breakdowns.thresholds(pooled)]
        reply.calibration = [CalibrationBin(**vars(own)) for own in breakdowns.calibration(pooled)]
    return reply


def groups_of(found: Evaluated, column: Column) -> list[Group]:
    return [
        Group(value=value, n_rows=len(places), metrics=score_all(found.pooled.take(places)))
        for value, places in breakdowns.by_group(column, found.rows)
    ]


def _figures(pooled: Pooled) -> Scores:
    return score_all(pooled) | {"std_error": std_error(plain_error(pooled.task), pooled)}
