"""A network's fit fields, what they cost, and training from seeded weights."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import InvalidInput, Notice, quote
from nearfit_core.base.limits import Cost, over_limit
from nearfit_core.base.parallel import N_THREADS, spans
from nearfit_core.design.training import Training, as_matrix
from nearfit_core.modeling.estimator import EstimatorFit
from nearfit_core.models.network.descent import CORRECTIONS, MAX_ITERATIONS, descend
from nearfit_core.models.network.estimator import NetworkEstimator
from nearfit_core.models.network.layers import (
    ACTIVATIONS,
    Encoding,
    block_rows,
    in_name_order,
    is_used,
    target_scales,
)
from nearfit_core.models.network.objective import Objective, deviance, squared_error

LARGEST_RIDGE = 1e12
STEEPEST = 64
WAY_OUT = "Lower units, use fewer rows or features"


@dataclass(frozen=True)
class Network:
    """f(x) = θ₀ + Σₖ θₖ h(bₖ + wₖ·x) on standardised inputs and targets; softmax for classes."""

    activation: str = "relu"
    units: int = 32
    ridge: float = 0.01
    seed: int = 0

    def cost(self, training: Training) -> Cost:
        encoding = Encoding.of(training.signature)
        n, k = training.n_rows, training.signature.n_outputs
        self._check(encoding, training.limits.max_terms)
        units, p = self.units, encoding.n_features
        n_weights = (1 + encoding.n_terms) * units + (1 + units) * k
        rows = min(n, block_rows(encoding, units, k))
        products = 6e-11 * (p + k) + 6e-10 * len(encoding.first_levels)
        step = n * (units * (1.5e-9 + products) + 1e-8 * k) + 2e-4 + 1.5e-7 * n_weights
        step += n / rows * (3e-5 + 2e-9 * n_weights)
        held = n * (8 * len(training.signature.features) + 12 * p + 12 * k + 40)
        working = N_THREADS * (rows * 24 * (units + p + k) + 32 * n_weights)
        training.limits.check_work(MAX_ITERATIONS * step, "This fit", WAY_OUT)
        return Cost(MAX_ITERATIONS * step, held + working + 8 * n_weights * (2 * CORRECTIONS + 25))

    def _check(self, encoding: Encoding, max_terms: int) -> None:
        for name, is_valid, way_out in (
            ("activation", self.activation in ACTIVATIONS, " or ".join(map(quote, ACTIVATIONS))),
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

    def fit(self, training: Training) -> EstimatorFit:
        signature = training.signature
        objective = self.objective(training)
        start = self._starting_weights(objective, Encoding.of(signature).n_features)
        vector, iterations, converged = descend(objective, start)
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
        return EstimatorFit(estimator, {"statistics": statistics}, notices)

    def objective(
        self, training: Training, dtype: type[np.floating[Any]] = np.float32
    ) -> Objective:
        """Single precision halves the time, and its rounding is far below the stopping rule's."""
        signature, sample = training.signature, training.whole("a network")
        encoding, k = Encoding.of(signature), signature.n_outputs
        means, sds = target_scales(signature.targets)
        # Descent magnifies rounding, so sums must not follow the order of the file's rows.
        keys = [sample.features[j] for j in in_name_order(signature.features)]
        order = np.lexsort([*sample.targets, *keys])
        blocks = []
        for span in spans(sample.n_rows, block_rows(encoding, self.units, k)):
            rows = order[span]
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
