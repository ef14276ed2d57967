"""The training and leave-one-out error of every k, from one search."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.limits import Cost
from nearfit_core.models.neighbors.engine import Found
from nearfit_core.models.neighbors.training_index import TrainingIndex
from nearfit_core.models.neighbors.votes import sum_errors

# Errors this close, relatively, are tied: the order of the rows must not choose k.
ERROR_SLACK = 1e-10
# Sorting and weighing a point that was found takes as long as this many sums.
SUMS_PER_ENTRY = 10


@dataclass(frozen=True)
class Curve:
    training_index: TrainingIndex
    # For k from 1: error rates, or mean squared errors in units of `unit` squared.
    training: FloatArray
    left_out: FloatArray
    unit: float = 1.0

    @classmethod
    def of(cls, training_index: TrainingIndex, max_k: int) -> Self:
        signature, max_k = training_index.signature, min(max_k, len(training_index.rows) - 1)
        if max_k == 0:
            return cls(training_index, np.zeros(1), np.full(1, np.nan))
        chosen, x = training_index.scored()
        positive = -1 if signature.positive is None else signature.positive
        # In units of y's spread, the squares of tiny errors do not vanish.
        unit = max(target.sd for target in signature.targets) or 1.0
        options = (signature.n_outputs, positive, unit, max_k)

        def use(block: IntArray, found: Found) -> FloatArray:
            return sum_errors(*training_index.ballot(found, chosen[block]), *options)

        errors = np.sum(training_index.index.search(x, max_k + 1, use), axis=0)
        training, left_out = errors / (len(chosen) * len(signature.targets))
        return cls(training_index, training, left_out, unit)

    @property
    def best_k(self) -> int:
        """The largest of least error; odd where an even k could split the vote in half."""
        is_odd_only = self.training_index.signature.positive is not None
        step = 2 if is_odd_only and self.training_index.weighting == "uniform" else 1
        errors = np.nan_to_num(self.left_out[::step])
        return 1 + step * int(np.flatnonzero(errors <= errors.min() * (1 + ERROR_SLACK))[-1])

    def to_reply(self) -> dict[str, Any]:
        errors = np.column_stack([self.training, self.left_out]) * self.unit * self.unit
        points = [
            {
                "k": k,
                "effective_parameters": len(self.training_index.rows) / k,
                "training_error": training,
                "loo_error": None if math.isnan(left_out) else left_out,
            }
            for k, (training, left_out) in enumerate(errors.tolist(), 1)
        ]
        reply = {
            "points": points,
            "best_k": self.best_k,
            "rows_scored": self.training_index.n_scored,
        }
        if classes := self.training_index.signature.classes:
            reply["bayes_rate_bounds"] = bayes_rate_bounds(float(self.left_out[0]), len(classes))
        return reply


def bayes_rate_bounds(nearest_error: float, n_classes: int) -> dict[str, float]:
    """Cover and Hart's R* ≤ R ≤ R*(2 − R*/chance) for the 1-NN error R, solved for R*."""
    chance = 1 - 1 / n_classes
    upper = min(nearest_error, chance)
    return {"lower": upper / (1 + math.sqrt(1 - upper / chance)), "upper": upper}


def curve_cost(training_index: TrainingIndex, max_k: int) -> Cost:
    """For each k, a row sums every output and some figures of its own."""
    return scoring_cost(training_index, max_k, max_k * (training_index.signature.n_outputs + 12))


def scoring_cost(training_index: TrainingIndex, k: int, n_sums: int) -> Cost:
    """Searching for each scored row, and doing `n_sums` sums for it."""
    index, n_scored = training_index.index, training_index.n_scored
    search = index.cost(n_scored, k + 1)
    n_sums += int(index.entries(k + 1) * SUMS_PER_ENTRY)
    rest = cost_beyond_search(
        len(training_index.rows), n_scored, len(training_index.signature.features), n_sums
    )
    return Cost(search.seconds + rest.seconds, search.bytes + rest.bytes)


def cost_beyond_search(n_rows: int, n_scored: int, n_features: int, n_sums: int) -> Cost:
    seconds = 5e-5 + n_rows * (40 + n_features) * 1e-9 + n_scored * n_sums * 4e-9
    return Cost(seconds, 32 * n_rows + 24 * n_scored * n_features)
