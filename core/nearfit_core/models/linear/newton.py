"""Newton's method for deviance + penalty, which also finds out when there is no minimum."""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.training import Training
from nearfit_core.models.linear.likelihood import Derivatives, Movement, Point, derivatives
from nearfit_core.models.linear.problem import Problem
from nearfit_core.models.linear.triangle import invert_upper

MOST_STEPS, MOST_HALVINGS = 200, 40
# Convergence is quadratic, so after a step this small the next would be about 1e-12.
CONVERGED = 1e-6
# A step that moves contested rows by less than this share of its gain leaves them alone.
STILL = 1e-11


class Diverged(Exception):
    """The coefficients run off along `direction` [p, K]."""

    def __init__(self, direction: FloatArray) -> None:
        self.direction = direction


@dataclass(frozen=True)
class Iterate:
    """Coefficients are `directions` · `position`ᵀ, and the point's basis `directions` · `turn`."""

    position: FloatArray  # [M, r]
    turn: FloatArray  # [r, r]
    point: Point
    found: Derivatives


@dataclass(frozen=True)
class Optimum:
    iterate: Iterate
    root: FloatArray  # root · rootᵀ inverts the penalised information, along the point's basis.

    @property
    def effective_parameters(self) -> float:
        return float(np.vdot(self.iterate.found.information @ self.root, self.root))


@dataclass(frozen=True)
class Newton:
    training: Training
    problem: Problem
    baseline: int
    directions: FloatArray  # [p, r], giving orthonormal columns.
    noise: float  # The relative rounding in those columns.

    def start(self) -> Iterate:
        r, n_free = self.directions.shape[1], self.training.signature.n_outputs - 1
        with progress.stage(0, 0):
            return self._visit(np.zeros((n_free, r)), np.eye(r), None)

    def minimise(self, here: Iterate, penalties: FloatArray, tolerance: float) -> Optimum:
        """`penalties` [r] weigh the squared position along each direction."""
        n_free, r = here.position.shape
        # Above two classes every class has coefficients, and at the optimum they sum to 0.
        sharing = np.eye(n_free) - (n_free > 1) / (n_free + 1)
        is_penalised, step = penalties.any(), np.zeros(here.point.coefficients.shape)

        def objective(at: Iterate) -> float:
            penalty = np.vdot(sharing @ at.position, at.position * penalties)
            return at.found.deviance + float(penalty)

        is_settled = False
        for count in range(MOST_STEPS):
            curvature = here.found.information
            if is_penalised:
                curvature = curvature + np.kron(sharing, here.turn.T * penalties @ here.turn)
            try:
                root = _inverse_root(curvature)
                # Keep the information near the identity, however small the weights become.
                blocks = np.einsum("kikj->ij", curvature.reshape(n_free, r, n_free, r))
                turn = here.turn @ (root if n_free == 1 else _inverse_root(blocks))
            except np.linalg.LinAlgError:
                break
            if is_settled:
                return Optimum(here, root)
            score = here.found.score - (sharing @ here.position * penalties) @ here.turn
            change = (root @ (score.ravel() @ root)).reshape(n_free, r) @ here.turn.T
            for halvings in range(MOST_HALVINGS):
                with progress.stage(1 - 0.8**count, 1 - 0.8 ** (count + 1)):
                    there = self._visit(here.position + change / 2**halvings, turn, here)
                if objective(there) <= objective(here) * (1 + max(1e-10, self.noise)):
                    break
            else:
                break
            here, step = there, there.point.coefficients - here.point.coefficients
            if not is_penalised and here.found.movement.shortfall < -1e-3:
                raise Diverged(here.point.coefficients)  # Every row is on its own side.
            if not is_penalised and self._separates(here.found.movement):
                break
            is_settled = here.found.movement.relative * 2**halvings <= tolerance
        raise Diverged(step)

    def _separates(self, movement: Movement) -> bool:
        """A step that only makes surer the rows that are already sure can be repeated for ever."""
        return movement.gain > 0.5 and movement.contested <= max(STILL, self.noise) * movement.gain

    def _visit(self, position: FloatArray, turn: FloatArray, origin: Iterate | None) -> Iterate:
        coefficients = np.insert(self.directions @ position.T, self.baseline, 0, axis=1)
        point = Point(self.problem, self.baseline, coefficients, self.directions @ turn)
        step = coefficients - origin.point.coefficients if origin else coefficients
        found = self.training.reduce(partial(derivatives, point, step), operator.add)
        return Iterate(position, turn, point, found)


def _inverse_root(matrix: FloatArray) -> FloatArray:
    return invert_upper(np.asarray(np.linalg.cholesky(matrix).T, np.float64))
