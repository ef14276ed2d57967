"""Rank recipes by cross-validation. Each fold learns everything afresh from its own rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import InvalidInput, count_of
from nearfit_core.base.limits import Cost, Limits
from nearfit_core.base.parallel import N_THREADS, Mapper, map_in_order
from nearfit_core.design.frame import Frame, Label
from nearfit_core.design.roles import Roles
from nearfit_core.design.training import as_matrix, recode
from nearfit_core.modeling.decision import (
    Loss,
    LossSpec,
    bayes_decision,
    read_loss,
    scores_as_probabilities,
)
from nearfit_core.modeling.model import PredictOptions, unsupported
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.linear.leave_one_out import has_closed_form, held_out_errors
from nearfit_core.validation.evaluation import mean_and_std_error, squared_errors

# Copying a fold's rows, coding them and predicting, beside the fit itself.
SECONDS_PER_FOLD = 1e-3
SECONDS_PER_CELL = 1e-8
# The one fit, its leverages, and a few rows that are refitted.
FITS_IN_CLOSED_FORM = 5


@dataclass(frozen=True)
class Folds:
    frame: Frame
    rows: IntArray  # Those with a target.
    fold_of: IntArray  # For each of `rows`.
    count: int
    truth: FloatArray  # [rows, K] values, or [rows, 1] indices into `classes`.
    classes: tuple[Label, ...] | None
    loss: Loss | None

    def losses(
        self, recipes: Mapping[int, Recipe], job: tuple[int, int]
    ) -> FloatArray | InvalidInput:
        """For each row of a fold, fitted on the others; NaN where it cannot be predicted."""
        recipe, held_out = recipes[job[0]], self.fold_of == job[1]
        frame = Frame({name: self.frame.columns[name] for name in recipe.roles.columns})
        try:
            model = recipe.fit(frame.take(self.rows[~held_out])).model
        except InvalidInput as problem:
            detail = f"Without the rows of fold {job[1]}: {problem.detail}"
            return InvalidInput(problem.code, detail, column=problem.facts.get("column"))
        prediction = model.predict(
            frame.take(self.rows[held_out]), PredictOptions(on_bad_row="null")
        )
        truth, values = self.truth[held_out][prediction.rows], prediction.estimate.values
        losses = np.full(prediction.n_rows, np.nan)
        if self.classes is None:
            losses[prediction.rows] = squared_errors(truth, values)
            return losses
        # A rare class may be absent from this fold's model.
        index_of = {label: index for index, label in enumerate(self.classes)}
        known = np.array([index_of[label] for label in model.signature.classes or ()])
        true_class = truth[:, 0].astype(np.int64)
        if self.loss is None:
            losses[prediction.rows] = known[prediction.labels] != true_class
        else:
            values = scores_as_probabilities(values) if model.estimator.gives_scores else values
            decisions, _ = bayes_decision(values, Loss(self.loss.actions, self.loss.costs[known]))
            losses[prediction.rows] = self.loss.costs[true_class, decisions]
        return losses


def deal_folds(
    frame: Frame, roles: Roles, folds: int | Literal["loo"], seed: int, loss: LossSpec | None
) -> Folds:
    """Shuffle, group by class, and deal the rows out like cards: that stratifies."""
    columns, classes = [frame.columns[name] for name in roles.targets], None
    truth = as_matrix([column.values for column in columns])
    if roles.task == "classification":
        column = columns[0].as_categories()
        levels, present = column.levels or (), column.values[~np.isnan(column.values)]
        classes = tuple(sorted(levels[int(code)] for code in np.unique(present)))
        index_of = {label: index for index, label in enumerate(classes)}
        truth = recode(column.values, [index_of.get(level) for level in levels])[:, None]
    elif loss is not None:
        raise unsupported("loss is for classes. Omit it, or set task to 'classification'.")
    rows = np.flatnonzero(~np.isnan(truth).any(axis=1))
    count = len(rows) if folds == "loo" else folds
    if not 2 <= count <= len(rows):
        raise InvalidInput(
            "too_few_rows",
            f"folds is {folds!r}, but the target has a value in {count_of(len(rows), 'row')}. "
            "Use at least 2 folds, and no more folds than rows.",
        )
    order = np.random.default_rng(seed).permutation(len(rows))
    if classes is not None:
        order = order[np.argsort(truth[rows[order], 0], kind="stable")]
    fold_of = np.empty(len(rows), dtype=np.int64)
    fold_of[order] = np.arange(len(rows)) % count
    costs = read_loss(loss, classes) if classes and loss is not None else None
    return Folds(frame, rows, fold_of, count, truth[rows], classes, costs)


class Comparison:
    """A candidate is a recipe, or the reason why none could be made."""

    def __init__(self, folds: Folds, candidates: Sequence[Recipe | InvalidInput]) -> None:
        self._folds = folds
        self._problems: dict[int, InvalidInput] = {}
        self._recipes: dict[int, Recipe] = {}
        self._costs: list[Cost] = []
        for index, candidate in enumerate(candidates):
            try:
                if isinstance(candidate, InvalidInput):
                    raise candidate
                self._costs.append(candidate.plan(folds.frame)[1])
                self._recipes[index] = candidate
            except InvalidInput as problem:
                self._problems[index] = problem

    def cost(self, limits: Limits) -> Cost:
        folds = self._folds
        cells = len(folds.rows) * len(folds.frame.columns)
        overhead = SECONDS_PER_FOLD + SECONDS_PER_CELL * cells
        seconds = sum(
            (FITS_IN_CLOSED_FORM if self._takes_one_fit(recipe) else folds.count)
            * (cost.seconds + overhead)
            for recipe, cost in zip(self._recipes.values(), self._costs, strict=True)
        )
        limits.check_work(seconds, "This comparison", "Use fewer folds, candidates or rows")
        one_fold = 16 * cells + max((cost.bytes for cost in self._costs), default=0)
        return Cost(seconds, N_THREADS * one_fold + 16 * len(folds.rows) * len(self._costs))

    def _takes_one_fit(self, recipe: Recipe) -> bool:
        return self._folds.count == len(self._folds.rows) and has_closed_form(recipe)

    def _without_refits(self, recipe: Recipe) -> tuple[FloatArray, IntArray]:
        """The losses that a closed form gives, and the folds that are still to be fitted."""
        folds = self._folds
        if self._takes_one_fit(recipe):
            losses, needs_refit = held_out_errors(recipe, folds.frame)
            rows = folds.rows[np.argsort(folds.fold_of)]
            return losses[rows], np.flatnonzero(needs_refit[rows])
        return np.full(len(folds.rows), np.nan), np.arange(folds.count)

    def run(self, mapper: Mapper = map_in_order) -> dict[str, Any]:
        """A result's `problem` is the error itself."""
        folds, problems = self._folds, dict(self._problems)
        losses, jobs = {}, []
        for index, recipe in self._recipes.items():
            try:
                losses[index], to_fit = self._without_refits(recipe)
                jobs += [(index, int(fold)) for fold in to_fit]
            except InvalidInput as problem:
                problems[index] = problem
        # Each candidate's losses stand fold after fold.
        ends = np.cumsum(np.bincount(folds.fold_of))
        outcomes = mapper(partial(folds.losses, self._recipes), jobs)
        for (index, fold), outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, InvalidInput):
                problems.setdefault(index, outcome)
            else:
                losses[index][ends[fold] - len(outcome) : ends[fold]] = outcome
        losses = {index: own for index, own in losses.items() if index not in problems}
        scored = np.full(len(folds.rows), bool(losses))
        for of_candidate in losses.values():
            scored &= ~np.isnan(of_candidate)
        if losses and not scored.any():
            raise InvalidInput(
                "no_complete_rows",
                "No held-out row can be predicted by every candidate. Leave out features whose "
                "categories occur once, or set missing to 'impute'.",
            )
        ranked = [(*mean_and_std_error(own[scored]), i) for i, own in losses.items()]
        ranked.sort(key=lambda entry: entry[0])
        results: list[dict[str, Any]] = [
            {"candidate": index, "error": error, "std_error": std_error}
            for error, std_error, index in ranked
        ]
        results += [
            {"candidate": index, "error": None, "std_error": None, "problem": problems[index]}
            for index in sorted(problems)
        ]
        n_rows = int(scored.sum())
        return {
            "results": results,
            "folds": folds.count,
            "n_rows": n_rows,
            "rows_skipped": folds.frame.n_rows - n_rows,
        }
