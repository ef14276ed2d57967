"""Training a network: full-batch L-BFGS from seeded weights."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearfit_core import progress
from nearfit_core.arrays import FloatArray
from nearfit_core.design.training import Training, as_matrix
from nearfit_core.errors import InvalidInput, Notice, quote, quote_all
from nearfit_core.estimator import Fitted
from nearfit_core.limits import Cost, over_limit
from nearfit_core.network.estimator import NetworkEstimator
from nearfit_core.network.layers import ACTIVATIONS, Encoding, block_rows, is_used, target_scales
from nearfit_core.network.objective import Objective, deviance, squared_error
from nearfit_core.parallel import N_THREADS, spans

MAX_ITERATIONS = 2_000
# A fit has converged when this many steps together gained less than 1/√n of the objective, which
# is about what the objective owes to the luck of the sample. That share is kept within TOLERANCES.
WINDOW = 20
TOLERANCES = (0.005, 0.02)
# The objective starts near 1. Below this, gains are measured against this instead.
NEGLIGIBLE = 1e-4
CORRECTIONS = 10  # The steps that L-BFGS remembers.
LARGEST_RIDGE = 1e12
STEEPEST = 64


@dataclass(frozen=True)
class Network:
    """f(x) = θ₀ + Σₖ θₖ h(bₖ + wₖ·x) on standardised inputs and targets; softmax for classes."""

    activation: str = "relu"
    units: int = 32
    ridge: float = 0.01
    seed: int = 0

    def cost(self, training: Training) -> Cost:
        encoding, n, k = (
            Encoding.of(training.signature),
            training.n_rows,
            training.signature.n_outputs,
        )
        self._check(encoding, training.limits.max_terms)
        units, p = self.units, encoding.n_features
        n_weights = (1 + encoding.n_terms) * units + (1 + units) * k
        rows = min(n, block_rows(encoding, units, k))
        products = 6e-11 * (p + k) + 6e-10 * len(encoding.first_levels)
        step = n * (units * (1.5e-9 + products) + 1e-8 * k) + 2e-4 + 1.5e-7 * n_weights
        step += n / rows * (3e-5 + 2e-9 * n_weights)
        held = n * (8 * len(training.signature.features) + 12 * p + 12 * k + 16)
        working = N_THREADS * (rows * 24 * (units + p + k) + 32 * n_weights)
        return Cost(MAX_ITERATIONS * step, held + working + 8 * n_weights * (2 * CORRECTIONS + 25))

    def _check(self, encoding: Encoding, max_terms: int) -> None:
        for name, is_valid, way_out in (
            (
                "activation",
                self.activation in ACTIVATIONS,
                f"one of {quote_all(list(ACTIVATIONS))}",
            ),
            ("units", self.units >= 1, "at least 1"),
            ("ridge", 0 <= self.ridge <= LARGEST_RIDGE, f"from 0 to {LARGEST_RIDGE:g}"),
            ("seed", self.seed >= 0, "0 or more"),
        ):
            if not is_valid:
                detail = f"{name} is {quote(getattr(self, name))}. Make it {way_out}."
                raise InvalidInput("bad_value", detail)
        if self.units > max_terms:
            cause = f"units is {quote(self.units)}, and each unit is a term"
            raise over_limit("max_terms", max_terms, cause, "Lower units")
        if encoding.n_terms > max_terms:
            cause = f"The features and their levels make {encoding.n_terms:,} inputs"
            raise over_limit("max_terms", max_terms, cause, "Leave out features with many levels")

    def fit(self, training: Training) -> Fitted:
        signature = training.signature
        objective = self.objective(training)
        start = self._starting_weights(objective, Encoding.of(signature).n_features)
        vector, iterations, converged = _minimise(objective, start)
        statistics = {
            "n_rows": training.n_rows,
            "effective_parameters": len(vector),
            "iterations": iterations,
            "converged": converged,
        }
        notices = [
            Notice("constant_column", f"Left out {quote(f.name)}, which never varies.", f.name)
            for f in signature.features
            if not is_used(f)
        ]
        if not converged:
            detail = (
                f"Training stopped after {iterations:,} iterations while the fit was still "
                "improving. The model works; to let it settle, raise ridge or lower units."
            )
            notices.append(Notice("not_converged", detail))
        estimator = NetworkEstimator(signature, self.activation, objective.unpack(vector))
        return Fitted(estimator, {"statistics": statistics}, notices)

    def objective(
        self, training: Training, dtype: type[np.floating[Any]] = np.float32
    ) -> Objective:
        """Single precision halves the time, and its rounding is far below `TOLERANCES`."""
        signature, sample = training.signature, training.whole("a network")
        encoding, k = Encoding.of(signature), signature.n_outputs
        means, sds = target_scales(signature.targets)
        blocks = []
        for rows in spans(sample.n_rows, block_rows(encoding, self.units, k)):
            y = as_matrix(sample.targets, rows)
            if signature.classes:
                targets = y[:, 0].astype(np.int64)
            else:
                targets = ((y - means) / np.where(sds > 0, sds, 1)).astype(dtype, order="C")
            blocks.append((encoding.encode(as_matrix(sample.features, rows), dtype), targets))
        misfit = deviance if signature.classes else squared_error
        activation = ACTIVATIONS[self.activation]
        return Objective(blocks, misfit, activation, self.ridge, encoding.n_terms, self.units, k)

    def _starting_weights(self, objective: Objective, n_features: int) -> FloatArray:
        """Each unit bends somewhere inside the data, some gently and some sharply.

        With few inputs, gentle units alone are all nearly linear, and training stalls there.
        """
        size = (1 + objective.n_terms) * self.units + (1 + self.units) * objective.n_outputs
        # numpy keeps a bit generator's stream the same from version to version.
        vector = np.random.PCG64(self.seed).random_raw(size) / 2.0**63 - 1
        hidden, output = objective.unpack(vector)
        if objective.n_terms:
            hidden[1:] /= np.sqrt(n_features * np.mean(hidden[1:] ** 2, axis=0))
        hidden[0] *= math.sqrt(3)  # The reach of a standardised uniform input.
        units_per_axis = self.units ** (1 / max(objective.n_terms, 1))
        steepness = np.geomspace(1, min(units_per_axis, STEEPEST), self.units) / 2
        hidden *= steepness**objective.activation.steepening
        output *= 0.5 / math.sqrt(self.units)
        return vector


def _minimise(objective: Objective, start: FloatArray) -> tuple[FloatArray, int, bool]:
    """The weights, the number of iterations, and whether they converged."""
    from scipy.optimize import minimize

    history: list[float] = []
    tolerance = float(np.clip(objective.n_rows**-0.5, *TOLERANCES))

    def has_settled() -> bool:
        gain = history[-WINDOW - 1] - history[-1] if len(history) > WINDOW else math.inf
        return gain <= tolerance * max(history[-1], NEGLIGIBLE)

    def watch(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun)
        progress.report(len(history) / MAX_ITERATIONS)
        if has_settled():
            raise StopIteration

    def quietly(vector: FloatArray) -> tuple[float, FloatArray]:
        # The blocks would report each pass as the whole of the work.
        with progress.stage(*[len(history) / MAX_ITERATIONS] * 2), np.errstate(all="ignore"):
            return objective(vector)

    options = {"maxiter": MAX_ITERATIONS, "maxcor": CORRECTIONS, "ftol": 0, "gtol": 1e-9}
    result = minimize(quietly, start, jac=True, method="L-BFGS-B", callback=watch, options=options)
    return result.x, len(history), result.status != 1 or has_settled()
