"""Minimising a network's objective by full-batch L-BFGS."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.lazy_scipy import scipy
from nearfit_core.models.network.objective import Objective

# A fit has converged when its latest steps together gained less than √(2/n) of the objective, the
# relative standard error of a mean of n squared errors. That share is kept within TOLERANCES.
TOLERANCES = (0.005, 0.03)
# At the first lull, the latest steps are a seventh of all, within these counts.
LULL_WINDOWS = (10, 30)
# Past it they are a seventh of all, and at least LEAST_WINDOW plus PATIENCE times the share of the
# objective that is left. A plateau looks like noise for a while, and can only be where much is.
LEAST_WINDOW, PATIENCE = 20, 100
# The objective starts near 1. Below this, gains are measured against this instead.
NEGLIGIBLE = 1e-4
CORRECTIONS = 10  # The steps that L-BFGS remembers.
# A hidden weight acts through a small output weight, and an output bias acts on every row in full.
HIDDEN_STRIDE, BIAS_STRIDE = 3.0, 0.5

# Every so many iterations, the function is shown the weights.
Observer = tuple[int, Callable[[FloatArray], None]]


@dataclass(frozen=True)
class Coordinates:
    """A linear change of variables that evens out the curvature. It halves the iterations."""

    objective: Objective
    strides: FloatArray
    centres: FloatArray  # Of the units. Off centre, each output weight would also act as a bias.

    @classmethod
    def around(cls, objective: Objective, start: FloatArray) -> Self:
        strides = np.ones_like(start)
        hidden, output = objective.unpack(strides)
        hidden *= HIDDEN_STRIDE
        output[0] = BIAS_STRIDE
        for layer in (hidden, output):
            layer[1:] /= math.sqrt(1 + objective.ridge / objective.n_rows)
        units, _ = objective.unpack(start).forward(objective.blocks[0][0], objective.activation)
        return cls(objective, strides, units.mean(axis=0))

    def weights(self, point: FloatArray) -> FloatArray:
        vector = point * self.strides
        output = self.objective.unpack(vector).output
        output[0] -= self.centres @ output[1:]
        return vector

    def point(self, weights: FloatArray) -> FloatArray:
        vector = weights.copy()
        output = self.objective.unpack(vector).output
        output[0] += self.centres @ output[1:]
        return vector / self.strides

    def __call__(self, point: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = self.objective(self.weights(point))
        output = self.objective.unpack(gradient).output
        output[1:] -= self.centres[:, None] * output[0]
        return value, gradient * self.strides


class Descent(NamedTuple):
    weights: FloatArray
    iterations: int
    converged: bool
    lull: int  # The iteration at which the gains first became slight.


def descend(
    objective: Objective,
    start: FloatArray,
    most_iterations: int,
    observer: Observer | None = None,
    is_resumed: bool = False,
    is_patient: Callable[[], bool] = lambda: True,
) -> Descent:
    """It goes on past the first lull while it `is_patient`.

    One that `is_resumed` has already waited out its plateaus.
    """
    coordinates = Coordinates.around(objective, start)
    history: list[float] = []
    lull = 0
    tolerance = float(np.clip(math.sqrt(2 / objective.n_rows), *TOLERANCES))

    def gained_little(window: int) -> bool:
        gain = history[-window - 1] - history[-1] if len(history) > window else math.inf
        return gain <= tolerance * max(history[-1], NEGLIGIBLE)

    def has_settled() -> bool:
        if lull and not is_patient():
            return True
        left = 0 if is_resumed else max(history[-1], NEGLIGIBLE) / max(history[0], NEGLIGIBLE)
        return gained_little(max(len(history) // 7, LEAST_WINDOW + int(PATIENCE * left)))

    def watch(intermediate_result: Any) -> None:
        nonlocal lull
        if observer and len(history) % observer[0] == 0:
            observer[1](coordinates.weights(intermediate_result.x))
        history.append(intermediate_result.fun)
        progress.report(len(history) / most_iterations)
        if not lull and gained_little(int(np.clip(len(history) // 7, *LULL_WINDOWS))):
            lull = len(history)
        if has_settled():
            raise StopIteration

    def quietly(point: FloatArray) -> tuple[float, FloatArray]:
        # The blocks would report each pass as the whole of the work.
        with progress.stage(*[len(history) / most_iterations] * 2), np.errstate(all="ignore"):
            return coordinates(point)

    options = {"maxiter": most_iterations, "maxcor": CORRECTIONS, "ftol": 0, "gtol": 1e-9}
    first = coordinates.point(start) if is_resumed else start / coordinates.strides
    result = scipy("optimize").minimize(
        quietly, first, jac=True, method="L-BFGS-B", callback=watch, options=options
    )
    converged = result.status != 1 or has_settled()
    return Descent(coordinates.weights(result.x), len(history), converged, lull or len(history))
