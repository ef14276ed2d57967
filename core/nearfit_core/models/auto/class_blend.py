"""For classes: calibrated probabilities, by a logistic regression on the parts' held-out values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.lazy_scipy import scipy
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.terms import Explained

# A smoother's estimate of a probability may stray past 0 or 1.
SUREST = 0.01
STEADYING = 2.0


@dataclass(frozen=True, eq=False)
class ClassBlend:
    """There is an output for each class, or one, for the second of two.

    The candidates are the additive part's log odds, and each smoother's probability, alone and as
    a correction to the additive part's. Each counts both as it is and as log odds.
    """

    shares: FloatArray  # Of the training rows, for each output.
    weights: FloatArray  # Of the candidates, the same for every output.
    intercepts: FloatArray

    @classmethod
    def of(cls, indicators: FloatArray) -> Self:
        return cls(indicators.mean(axis=0), np.ones(1), np.zeros(indicators.shape[1]))

    def smoothed_targets(self, y: FloatArray, additive: FloatArray) -> FloatArray:
        indicators = indicators_of(y, max(len(self.shares), 2))
        return np.hstack([indicators - self.shares, indicators - _probability(additive)])

    def candidates(self, additive: FloatArray, smoothed: FloatArray) -> FloatArray:
        """[n, outputs, 1 + parts × 4], from [n, outputs] and [n, parts, 2 × outputs]."""
        (n, k), n_parts = additive.shape, smoothed.shape[1]
        values = np.empty((n, k, 1 + 4 * n_parts))
        values[:, :, 0] = additive
        by_output = smoothed.transpose(0, 2, 1)
        values[:, :, 1::4] = by_output[:, :k] + self.shares[:, None]
        values[:, :, 3::4] = by_output[:, k:] + _probability(additive)[:, :, None]
        sure = np.minimum(np.maximum(values[:, :, 1::2], SUREST), 1 - SUREST)
        values[:, :, 2::2] = np.log(sure / (1 - sure))
        values[:, :, 1::2] *= 4  # The slope of the log odds at one half.
        return values

    def fitted(self, candidates: FloatArray, y: FloatArray) -> Self:
        """Maximum likelihood with no weight below 0, and a weak pull towards equal ones."""
        n, k, size = candidates.shape
        means, indicators = candidates.mean(axis=0), indicators_of(y, max(k, 2))
        flat, chosen = (candidates - means).reshape(-1, size), (np.arange(n), y.astype(np.int64))
        # Half a row of each class keeps one that is absent here from a probability of 0.
        counts = np.bincount(chosen[1], minlength=max(k, 2)) + 0.5
        usual = np.log(counts if k > 1 else counts[1:] / counts[0])
        units = np.r_[
            (0.1 * np.einsum("ij,ij->j", flat, flat) + STEADYING) ** -0.5, counts[-k:] ** -0.5
        ]

        def loss(free: FloatArray) -> tuple[float, FloatArray]:
            progress.report(0)
            weights, shifts = np.split(free * units, [size])
            probabilities = softmax((flat @ weights).reshape(n, k) + usual + shifts)
            misses, off = probabilities[:, -k:] - indicators, weights - 1 / size
            total = -np.log(probabilities[chosen] + 1e-300).sum() + STEADYING / 2 * off @ off
            slopes = np.r_[misses.ravel() @ flat + STEADYING * off, misses.sum(0) + 0.2 * shifts]
            return total + 0.1 * shifts @ shifts, slopes * units

        start = np.r_[np.full(size, 0.5 / size), np.zeros(k)] / units
        bounds = [(0, None)] * size + [(None, None)] * k
        options = {"maxiter": 100, "ftol": 1e-7}
        found = scipy("optimize").minimize(loss, start, jac=True, bounds=bounds, options=options)
        weights, shifts = np.split(found.x * units, [size])
        return replace(self, weights=weights, intercepts=usual + shifts - means @ weights)

    def combine(self, candidates: FloatArray, trend: FloatArray | float = 0.0) -> FloatArray:
        """[n, classes]. `trend` is what straight effects add beyond the training range."""
        return softmax((candidates * self.weights).sum(axis=2) + self.intercepts + trend)

    def alone(self, additive: FloatArray) -> FloatArray:
        return softmax(additive)

    held_out_alone = alone

    def additive_scale(self, signature: Signature) -> tuple[Explained, float, float]:
        """What a slope times the additive part, plus a shift, gives."""
        if signature.positive is None:
            return "score", 1.0, 0.0
        return "log_odds", 1.0 if signature.positive else -1.0, 0.0

    def part_weights(self, n_parts: int) -> FloatArray:
        """The additive part's own, and then each neighbour part's."""
        return np.append(self.weights[0], self.weights[1:].reshape(n_parts, -1).sum(axis=1))


def indicators_of(y: FloatArray, n_classes: int) -> FloatArray:
    return np.asarray(y[:, None] == np.arange(n_classes == 2, n_classes), np.float64)


def softmax(scores: FloatArray) -> FloatArray:
    """One column is the log odds of the second of two classes."""
    if scores.shape[1] == 1:
        scores = scores * _BOTH_WAYS
    sizes = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))


_BOTH_WAYS = np.array([-0.5, 0.5])


def _probability(log_odds: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
