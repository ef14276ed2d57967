"""The training and leave-one-out error of every k, from one search."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearfit_core.arrays import FloatArray, IntArray
from nearfit_core.limits import Cost
from nearfit_core.neighbors.engine import Found
from nearfit_core.neighbors.voters import Voters
from nearfit_core.neighbors.votes import sum_errors

# Errors this close, relatively, are tied: the order of the rows must not choose k.
ERROR_SLACK = 1e-10
# Sorting and weighing a site that was found takes as long as this many sums.
SUMS_PER_ENTRY = 10


@dataclass(frozen=True)
class Curve:
    voters: Voters
    # For k from 1: error rates, or mean squared errors in units of `unit` squared.
    training: FloatArray
    left_out: FloatArray
    unit: float = 1.0

    @classmethod
    def of(cls, voters: Voters, max_k: int) -> Self:
        signature, max_k = voters.signature, min(max_k, len(voters.rows) - 1)
        if max_k == 0:
            return cls(voters, np.zeros(1), np.full(1, np.nan))
        chosen, x = voters.scored()
        positive = -1 if signature.positive is None else signature.positive
        # In units of y's spread, the squares of tiny errors do not vanish.
        unit = max(target.sd for target in signature.targets) or 1.0
        options = (signature.n_outputs, positive, unit, max_k)

        def use(block: IntArray, found: Found) -> FloatArray:
            return sum_errors(*voters.ballot(found, chosen[block]), *options)

        errors = np.sum(voters.index.search(x, max_k + 1, use), axis=0)
        training, left_out = errors / (len(chosen) * len(signature.targets))
        return cls(voters, training, left_out, unit)

    @property
    def best_k(self) -> int:
        """The largest of least error; odd where an even k could split the vote in half."""
        is_odd_only = self.voters.signature.positive is not None
        step = 2 if is_odd_only and self.voters.weighting == "uniform" else 1
        errors = np.nan_to_num(self.left_out[::step])
        return 1 + step * int(np.flatnonzero(errors <= errors.min() * (1 + ERROR_SLACK))[-1])

    def to_reply(self) -> dict[str, Any]:
        errors = np.column_stack([self.training, self.left_out]) * self.unit * self.unit
        points = [
            {
                "k": k,
                "effective_parameters": len(self.voters.rows) / k,
                "training_error": training,
                "loo_error": None if math.isnan(left_out) else left_out,
            }
            for k, (training, left_out) in enumerate(errors.tolist(), 1)
        ]
        reply = {"points": points, "best_k": self.best_k, "rows_scored": self.voters.n_scored}
        if classes := self.voters.signature.classes:
            reply["bayes_rate_bounds"] = bayes_rate_bounds(float(self.left_out[0]), len(classes))
        return reply


def bayes_rate_bounds(nearest_error: float, n_classes: int) -> dict[str, float]:
    """Cover and Hart's R* ≤ R ≤ R*(2 − R*/chance) for the 1-NN error R, solved for R*."""
    chance = 1 - 1 / n_classes
    upper = min(nearest_error, chance)
    return {"lower": upper / (1 + math.sqrt(1 - upper / chance)), "upper": upper}


def curve_cost(voters: Voters, max_k: int) -> Cost:
    """For each k, a row sums every output and some figures of its own."""
    return scoring_cost(voters, max_k, max_k * (voters.signature.n_outputs + 12))


def scoring_cost(voters: Voters, k: int, n_sums: int) -> Cost:
    """Searching for each scored row, and doing `n_sums` sums for it."""
    index, n_scored = voters.index, voters.n_scored
    search = index.cost(n_scored, k + 1)
    n_sums += int(index.entries(k + 1) * SUMS_PER_ENTRY)
    rest = cost_beyond_search(len(voters.rows), n_scored, len(voters.signature.features), n_sums)
    return Cost(search.seconds + rest.seconds, search.bytes + rest.bytes)


def cost_beyond_search(n_rows: int, n_scored: int, n_features: int, n_sums: int) -> Cost:
    seconds = 5e-5 + n_rows * (40 + n_features) * 1e-9 + n_scored * n_sums * 4e-9
    return Cost(seconds, 32 * n_rows + 24 * n_scored * n_features)
