"""Rank candidate fits by cross-validation."""

import math
from functools import partial

from nearfit.operations.recipe_builder import RecipeBuilder
from nearfit.operations.validating import FoldReader
from nearfit.runtime.jobs import Work
from nearfit.runtime.services import Services
from nearfit.schemas.common import Problem
from nearfit.schemas.comparisons import CandidateResult, Comparison, ComparisonRequest
from nearfit.schemas.options import Options
from nearfit.schemas.problems import problem_of, reply_warnings
from nearfit.schemas.schemes import Scheme
from nearfit.store.receipts import Receipt
from nearfit_core.base import progress
from nearfit_core.base.errors import InvalidInput
from nearfit_core.design.roles import Roles
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.validation import comparison, pitfalls
from nearfit_core.validation.metrics import find_metric, plain_error


def plan_comparison(services: Services, request: ComparisonRequest) -> Work:
    services.datasets.find(request.dataset)
    return partial(_compare, services, request, request.scheme())


def _compare(
    services: Services, request: ComparisonRequest, scheme: Scheme, receipt: Receipt
) -> Comparison:
    def recipe_or_problem(options: Options) -> Recipe | InvalidInput:
        limits, options = services.settings.limits, options.among(shared.task)
        try:
            return builder.recipe(request.target, options, limits, set_aside=reader.set_aside)
        except InvalidInput as problem:
            return problem

    with services.datasets.open(request.dataset) as dataset, services.memory.reservation() as hold:
        builder = RecipeBuilder(dataset.record.description, dataset.chunks)
        shared = _shared_roles(builder, request)
        reader = FoldReader(builder, dataset, scheme, request.loss)
        candidates = list(map(recipe_or_problem, request.candidates))
        recipes = [own for own in candidates if isinstance(own, Recipe)]
        metric = plain_error(shared.task, request.loss is not None)
        with progress.stage(0, 0):
            folding, frames = reader.read(shared, recipes, hold)
            if request.metric is not None:
                metric = find_metric(request.metric, folding.question)
            contest = comparison.Comparison(
                folding,
                [(own, frames.pop(0)) if isinstance(own, Recipe) else own for own in candidates],
            )
        way_out = "Use fewer folds, candidates or rows"
        with services.affording(contest.cost(), "This comparison", way_out):
            outcome = contest.run(metric, services.mapper)
    notices = builder.notices + outcome.notices
    unranked = [own.candidate for own in outcome.results if math.isnan(own.metrics[metric.name])]
    notices += pitfalls.unranked(metric.name, unranked)
    if outcome.baseline and metric.name == "error_rate":
        notices += pitfalls.rare_class(outcome.baseline)
    return Comparison(
        results=_results(outcome),
        baseline=outcome.baseline,
        metric=metric.name,
        task=shared.task,
        dataset_revision=dataset.record.revision,
        method=scheme.method,
        folds=folding.splits.count,
        n_rows=outcome.n_rows,
        rows_skipped=folding.n_table_rows - outcome.n_rows,
        warnings=reply_warnings(notices),
    )


def _results(outcome: comparison.Outcome) -> list[CandidateResult]:
    ranked = [
        CandidateResult(
            candidate=own.candidate, error=own.error, std_error=own.std_error, metrics=own.metrics
        )
        for own in outcome.results
    ]
    return ranked + [
        CandidateResult(
            candidate=index,
            error=None,
            std_error=None,
            metrics=None,
            problem=Problem.model_validate(problem_of(problem)),
        )
        for index, problem in outcome.problems.items()
    ]


def _shared_roles(builder: RecipeBuilder, request: ComparisonRequest) -> Roles:
    """The target, on which all candidates must agree. The first `positive` named is scored."""
    leaders = [pair for pair in enumerate(request.candidates) if not pair[1].follows_task]
    found = {
        index: builder.targets(request.target, options)
        for index, options in leaders or enumerate(request.candidates)
    }
    first, (targets, task) = next(iter(found.items()))
    for index, (_, other) in found.items():
        if other != task:
            raise InvalidInput(
                "mixed_tasks",
                f"Candidate {first} is a {task} and candidate {index} a {other}, so their errors "
                "cannot be compared. Give every candidate the same task.",
            )
    categorical = tuple(map(builder.find, request.candidates[first].categorical))
    named = (own.positive for own in request.candidates if own.positive is not None)
    return Roles((), targets, task, categorical=categorical, positive=next(named, None))
