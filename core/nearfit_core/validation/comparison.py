"""Score recipes on the same splits, beside a baseline. A fit's validation is the case of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import IntArray
from nearfit_core.base.errors import InvalidInput, Notice
from nearfit_core.base.limits import Cost
from nearfit_core.base.parallel import N_THREADS, Mapper, map_in_order, side_by_side
from nearfit_core.design.frame import Frame
from nearfit_core.modeling.estimator import Estimator
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.validation import pitfalls
from nearfit_core.validation.folding import Folding
from nearfit_core.validation.metrics import (
    SECONDS_TO_SCORE_A_ROW,
    Metric,
    Scores,
    plain_error,
    score_all,
    std_error,
)
from nearfit_core.validation.out_of_fold import Candidate, OutOfFold, predict_fold
from nearfit_core.validation.splitters import NEVER_TESTED


@dataclass(frozen=True)
class Result:
    candidate: int
    error: float
    std_error: float
    metrics: Scores
    beats_baseline: bool


@dataclass(frozen=True)
class Outcome:
    results: list[Result]  # Best first.
    problems: dict[int, InvalidInput]  # Of the other candidates.
    baseline: Scores | None  # None when no candidate could be fitted.
    n_rows: int
    notices: list[Notice]


class Comparison:
    """A candidate is a recipe, or the reason why none could be made."""

    def __init__(
        self, folding: Folding, candidates: Sequence[tuple[Recipe, Frame] | InvalidInput]
    ) -> None:
        self._folding = folding
        self.fitted: dict[int, Estimator] = {}  # Fits to all rows, which closed forms can use.
        self.problems: dict[int, InvalidInput] = {}
        self.candidates: dict[int, Candidate] = {}
        for index, candidate in enumerate(candidates):
            try:
                if isinstance(candidate, InvalidInput):
                    raise candidate
                self.candidates[index] = Candidate.of(*candidate, folding)
            except InvalidInput as problem:
                self.problems[index] = problem

    def cost(self) -> Cost:
        folding = self._folding
        costs = [candidate.cost(folding.splits.count) for candidate in self.candidates.values()]
        n_rows, at_once = len(folding.rows), min(N_THREADS, folding.splits.count * len(costs))
        seconds = sum(cost.seconds + SECONDS_TO_SCORE_A_ROW * n_rows for cost in costs)
        # Each candidate's predictions are held by fold and pooled; scoring makes a few more.
        predictions = 8 * n_rows * (folding.n_outputs + 2) * (2 * len(costs) + 5)
        return Cost(seconds, at_once * max((cost.bytes for cost in costs), default=0) + predictions)

    def run(self, metric: Metric | None = None, mapper: Mapper = map_in_order) -> Outcome:
        """Ranks by `metric`, or else by the plain error."""
        folding, problems = self._folding, dict(self.problems)
        predicted = self._predict(problems, mapper)
        problems = dict(sorted(problems.items()))
        if not predicted:
            return Outcome([], problems, None, 0, [])
        candidates = [self.candidates[index] for index in predicted]
        scored, notices = self._rows_to_score(predicted, is_alone=len(self.candidates) == 1)
        trainable = np.logical_and.reduce([candidate.trainable for candidate in candidates])
        baseline = folding.baseline(scored, trainable if trainable.any() else ~trainable)
        error = plain_error(baseline.task, folding.loss is not None)

        def result(index: int) -> Result:
            progress.report(1)
            pooled = predicted[index].pool(scored)
            scores, is_better = score_all(pooled), pitfalls.beats(pooled, baseline)
            return Result(index, scores[error.name], std_error(error, pooled), scores, is_better)

        rank = metric or error
        with progress.stage(1, 1):
            results, traps = side_by_side(
                lambda: list(map(result, predicted)),
                lambda: pitfalls.of_candidates(folding, candidates),
            )
        results.sort(key=lambda own: rank.badness(own.metrics[rank.name]))
        absent = set().union(*(own.absent_classes for own in predicted.values()))
        notices += pitfalls.absent_classes(folding.classes or (), absent)
        return Outcome(results, problems, score_all(baseline), len(scored), notices + traps)

    def _predict(self, problems: dict[int, InvalidInput], mapper: Mapper) -> dict[int, OutOfFold]:
        """For the candidates that can be fitted. The others gain an entry in `problems`."""
        predicted: dict[int, OutOfFold] = {}
        for index, candidate in self.candidates.items():
            try:
                with progress.stage(0, 0):
                    predicted[index] = OutOfFold(candidate, self._folding, self.fitted.get(index))
            except InvalidInput as problem:
                problems[index] = problem
        jobs = [(index, int(fold)) for index, own in predicted.items() for fold in own.folds_to_fit]
        inputs = {index: (own.recipe, own.frame) for index, own in self.candidates.items()}
        outcomes = mapper(partial(predict_fold, self._folding, inputs), jobs) if jobs else []
        for (index, _), outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, InvalidInput):
                problems.setdefault(index, outcome)
            else:
                predicted[index].add(outcome)
        return {index: own for index, own in predicted.items() if index not in problems}

    def _rows_to_score(
        self, predicted: dict[int, OutOfFold], is_alone: bool
    ) -> tuple[IntArray, list[Notice]]:
        folding = self._folding
        wanted = folding.splits.fold_of != NEVER_TESTED
        if folding.weights is not None:
            wanted &= folding.weights > 0
        lacking = {index: wanted & ~own.can_score() for index, own in predicted.items()}
        skipped = np.logical_or.reduce(list(lacking.values()))
        if not len(scored := np.flatnonzero(wanted & ~skipped)):
            raise pitfalls.nothing_to_score(folding, [self.candidates[i] for i in predicted])
        culprits = [] if is_alone else [index for index, own in lacking.items() if own.any()]
        return scored, [*pitfalls.skipped_rows(folding.rows[skipped], culprits), *folding.notices]
