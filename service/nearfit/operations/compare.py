"""Rank candidate fits by cross-validation."""

from functools import partial

from nearfit.operations.recipe_builder import RecipeBuilder
from nearfit.registry.chunks import read_whole
from nearfit.runtime.jobs import Work
from nearfit.runtime.services import Services
from nearfit.schemas.comparisons import ComparisonRequest
from nearfit.schemas.options import Options
from nearfit.schemas.problems import problem_of, warnings_of
from nearfit.store.receipts import Receipt, Reply
from nearfit.tables import to_core
from nearfit_core.base.errors import InvalidInput
from nearfit_core.design.roles import Roles
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.validation.comparison import Comparison, deal_folds


def plan_comparison(services: Services, request: ComparisonRequest) -> Work:
    services.datasets.find(request.dataset)
    return partial(_compare, services, request)


def _compare(services: Services, request: ComparisonRequest, receipt: Receipt) -> Reply:
    limits = services.settings.limits

    def recipe_or_problem(options: Options) -> Recipe | InvalidInput:
        try:
            return builder.recipe(request.target, options.among(shared.task), limits)
        except InvalidInput as problem:
            return problem

    with services.datasets.open(request.dataset) as dataset, services.memory.reservation() as hold:
        builder = RecipeBuilder(dataset.record.description, dataset.chunks)
        shared = _shared_roles(builder, request)
        candidates = list(map(recipe_or_problem, request.candidates))
        every_roles = [shared, *(c.roles for c in candidates if isinstance(c, Recipe))]
        columns = list(dict.fromkeys(name for roles in every_roles for name in roles.columns))
        table = read_whole(dataset.chunks, columns, hold, "a comparison")
        frame = to_core(table, shared.categories)
        folds = deal_folds(frame, shared, request.folds, request.seed, request.loss)
        comparison = Comparison(folds, candidates)
        with services.memory.reservation(comparison.cost(limits).bytes):
            reply = comparison.run(services.mapper)
    for result in reply["results"]:
        if "problem" in result:
            result["problem"] = problem_of(result["problem"])
    return reply | {
        "task": shared.task,
        "dataset_revision": dataset.record.revision,
        "warnings": warnings_of(builder.notices),
    }


def _shared_roles(builder: RecipeBuilder, request: ComparisonRequest) -> Roles:
    """The target, on which all candidates must agree."""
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
    return Roles((), targets, task)
