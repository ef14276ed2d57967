"""Score a model on a dataset whose answers are known."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from nearfit.operations.dataset_rows import column_as_levels, labelled_rows
from nearfit.operations.evaluation_reply import evaluation_reply, groups_of
from nearfit.registry.datasets import OpenDataset
from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit.schemas.evaluations import Difference, EvaluateRequest, Evaluation
from nearfit.schemas.problems import reply_warnings
from nearfit.tables.names import Names
from nearfit_core.base.errors import InvalidInput, Notice, quote
from nearfit_core.base.limits import Cost, over_limit
from nearfit_core.design.frame import Column
from nearfit_core.design.signature import Feature
from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.modeling.model import PredictOptions
from nearfit_core.modeling.support import unsupported
from nearfit_core.validation import evaluation, versions
from nearfit_core.validation.metrics import (
    METRICS,
    SECONDS_TO_SCORE_A_ROW,
    Metric,
    Question,
    find_metric,
)

SECONDS_PER_GROUP = 5e-4
WAY_OUT = "Use a smaller dataset"


def evaluate(
    services: Services, served: Served, rival: Served | None, request: EvaluateRequest
) -> Evaluation:
    options = replace(request.question(), requested=RequestedOutputs(interval=request.interval))
    metric = _metric_of_difference(served, rival, request)
    with services.datasets.open(request.dataset) as dataset, services.memory.reservation() as hold:
        n_rows = dataset.record.description.n_rows
        runs, costs = [(served, options)], [cost_of_rows(served, options, n_rows)]
        if rival:
            signatures = served.model.signature, rival.model.signature
            runs.append((rival, versions.options_for_other(*signatures, request.question())))
            with _blaming(rival):
                costs.append(cost_of_rows(*runs[1], n_rows))
        notices = list[Notice]()
        if request.by is not None:
            grouping, notices = column_as_levels(request.by, dataset, hold)
            costs.append(_cost_of_groups(services, grouping, request.by))
        total = Cost(sum(cost.seconds for cost in costs), sum(cost.bytes for cost in costs))
        with services.affording(total, "This evaluation", WAY_OUT):
            own = evaluate_rows(*runs[0], dataset, services)
            reply = evaluation_reply(served, request.dataset, dataset.record.revision, own)
            notices += own.notices
            if request.by is not None:
                reply.groups = groups_of(own, grouping)
            if rival:
                with _blaming(rival):
                    other = evaluate_rows(*runs[1], dataset, services)
                difference, found = versions.difference_of(own, other, metric)
                reply.difference = Difference(against=_reference(rival), **vars(difference))
                notices += found
    flattered = [model for model, _ in runs if model.trained_on == dataset.record.identity]
    reply.warnings = reply_warnings(notices + _training_data(flattered, request.dataset))
    return reply


def _metric_of_difference(
    served: Served, rival: Served | None, request: EvaluateRequest
) -> Metric | None:
    signature, metric = served.model.signature, None
    if rival:
        versions.check_same_targets(signature, rival.model.signature, _reference(rival))
    if request.metric is not None:
        is_two = all(m.model.signature.positive is not None for m in (served, rival) if m)
        question = Question(signature.task, is_two, request.loss is not None)
        metric = find_metric(request.metric, question)
        if not rival:
            raise unsupported("metric is for the difference from another model. Add against.")
    return metric


def cost_of_rows(served: Served, options: PredictOptions, n_rows: int) -> Cost:
    cost, signature = served.model.predict_cost(n_rows, options), served.model.signature
    copies = 24 * n_rows * (len(signature.features) + 2 * signature.n_outputs + 4)
    return Cost(cost.seconds + SECONDS_TO_SCORE_A_ROW * n_rows, cost.bytes + copies)


def _cost_of_groups(services: Services, grouping: Column, name: str) -> Cost:
    n_groups, most = len(grouping.levels or ()), services.settings.max_reply_entries
    if (n_entries := n_groups * len(METRICS)) > most:
        cause = f"The {n_groups:,} values of {quote(name)} would give {n_entries:,} figures"
        raise over_limit("max_reply_entries", most, cause, "Name a column of fewer values in by")
    return Cost(n_groups * SECONDS_PER_GROUP, 200 * n_entries + 24 * len(grouping.values))


def evaluate_rows(
    served: Served, options: PredictOptions, dataset: OpenDataset, services: Services
) -> evaluation.Evaluated:
    signature = served.model.signature
    wanted = [*signature.features, *signature.targets]
    if signature.weights not in (None, *signature.feature_names):
        names = Names(column.name for column in dataset.record.description.columns)
        if signature.weights and names.find(signature.weights):
            wanted.append(Feature(signature.weights, "number", None, 0, 0, 0, 0, 0))
    with services.memory.reservation() as reserve:
        frame, notices = labelled_rows(wanted, served.read_as, dataset, reserve)
        evaluated = evaluation.evaluate(served.model, frame, options)
    return replace(evaluated, notices=notices + evaluated.notices)


@contextmanager
def _blaming(rival: Served) -> Iterator[None]:
    try:
        yield
    except InvalidInput as problem:
        detail = f"For {quote(_reference(rival))}, named in against: {problem.detail}"
        raise InvalidInput(problem.code, detail, **problem.facts) from None


def _reference(served: Served) -> str:
    return f"{served.name}@{served.version}"


def _training_data(models: list[Served], dataset: str) -> list[Notice]:
    detail = (
        f"{quote(dataset)} is the table that trained {' and '.join(map(_reference, models))}, so "
        "these figures flatter. Evaluate on other rows, or fit with validation."
    )
    return [Notice("training_data", detail)] if models else []
