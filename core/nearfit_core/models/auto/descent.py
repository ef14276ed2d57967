"""Learning a distance: Adam on a kernel smoother's loss, over small batches of rows.

A batch is the rows nearest to one row, among a pool of random size. So some batches span the table
and others one neighbourhood, and the distance has to serve at every scale.
"""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.models.auto.distance import Distance
from nearfit_core.models.auto.kernels import covariances, pull_back
from nearfit_core.models.auto.lapack import inverse_root
from nearfit_core.models.auto.lengths import Lengths

LARGEST_POOL = 1 << 15
STEPS_A_PLACING = 20
FIRST_RIDGE, LEAST_RIDGE = 0.2, 1e-3
RATE = 0.2
LOCAL = 1.0
FLOOR = 0.02
LOO = 1.0


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int


def learn_distance(
    lengths: Lengths,
    positions: AnyArray,
    targets: FloatArray,
    by_likelihood: bool,
    schedule: Schedule,
    random: np.random.Generator,
) -> tuple[Distance, float]:
    """The distance, and the ridge that suits it."""
    n, size = len(positions), min(schedule.batch, len(positions))
    parameters, prior = np.r_[lengths.start, 0.0], np.r_[lengths.prior, 0.1] * size / n
    targets = (targets / np.sqrt(np.mean(targets**2) + 1e-30)).astype(np.float32)
    mean, square = np.zeros(len(parameters)), np.zeros(len(parameters))
    for step in range(schedule.steps):
        distance, rates = lengths.distance(parameters[:-1])
        if step % STEPS_A_PLACING == 0:
            progress.report(step / schedule.steps)
            pool = random.permutation(n)[:LARGEST_POOL]
            placed = distance.place(positions[pool])
        rows = pool[_batch(distance, placed, size, step, random)]
        batch = positions[rows]
        points = distance.place(batch)
        ridges = np.full(size, _ridge(parameters), np.float32)
        by_weight = _slopes(distance, points, ridges, targets[rows], by_likelihood)
        by_point = np.empty_like(points)
        pull_back(points, distance.n_axes, distance.squared, by_weight, by_point)
        gradient = prior * parameters
        gradient[:-1] += lengths.gradient(distance, rates, batch, points, by_point)
        gradient[-1] += by_weight.diagonal() @ ridges * (1 - LEAST_RIDGE / _ridge(parameters))
        mean += 0.2 * (gradient - mean)
        square += 0.03 * (gradient**2 - square)
        spread = np.sqrt(square / (1 - 0.97 ** (step + 1))) + 1e-3
        parameters -= RATE * (1 - step / schedule.steps) * mean / spread
    return lengths.distance(parameters[:-1])[0], _ridge(parameters)


def _ridge(parameters: FloatArray) -> float:
    return float(LEAST_RIDGE + FIRST_RIDGE * np.exp(parameters[-1]))


def _batch(
    distance: Distance, placed: AnyArray, size: int, step: int, random: np.random.Generator
) -> AnyArray:
    n = placed.shape[1]
    # Steps of the golden ratio visit the scales evenly.
    count = min(n, round(size * (n / size) ** ((step * 0.618034 % 1) ** LOCAL)))
    first = int(random.integers(n - count + 1))
    pool = placed[:, first : first + count]
    away = distance.between(pool[:, random.integers(count), None], pool)[0]
    return first + np.argpartition(away, size - 1)[:size]


def _slopes(
    distance: Distance, points: AnyArray, ridges: AnyArray, targets: AnyArray, by_likelihood: bool
) -> AnyArray:
    """Of −2 log marginal likelihood an output, in each covariance, with the scale at its best."""
    matrix = np.empty((len(targets), len(targets)), np.float32)
    covariances(points, distance.n_axes, distance.squared, ridges, matrix)
    root = inverse_root(matrix)
    inverse = root.T @ root
    coefficients = inverse @ targets
    if not by_likelihood:
        d = inverse.diagonal()[:, None]
        errors = coefficients / d
        w = (ridges.mean() / ridges)[:, None]
        scale = np.float32(LOO / targets.shape[1] / (0.5 * np.mean(w * errors**2) + 0.05))
        u = inverse @ (w * errors / d)
        rooted = inverse * np.sqrt(np.sum(w * errors**2, axis=1) / d[:, 0])
        cross = u @ coefficients.T
        return np.asarray(scale * (2 * (rooted @ rooted.T) - cross - cross.T))
    scale = max(float(np.mean(coefficients * targets)), FLOOR) * targets.shape[1]
    inverse -= np.dot(coefficients / np.float32(scale), coefficients.T)
    return np.asarray(inverse)
