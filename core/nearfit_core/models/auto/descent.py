"""Learning a distance: Adam on a kernel smoother's loss, over small batches of rows.

A batch is the rows nearest to one row, among a pool of random size. So some batches span the table
and others one neighbourhood, and the distance has to serve at every scale.
"""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.models.auto.distance import Distance
from nearfit_core.models.auto.kernels import pull_back, weights_at
from nearfit_core.models.auto.lapack import inverse_root
from nearfit_core.models.auto.lengths import Lengths
from nearfit_core.models.auto.losses import LossSlopes

LARGEST_POOL = 1 << 15
STEPS_A_PLACING = 20
FIRST_RIDGE, LEAST_RIDGE = 0.2, 1e-3
# Adam's first step, which falls evenly to 0.
RATE = 0.17


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int


def learn_distance(
    lengths: Lengths,
    positions: AnyArray,
    targets: FloatArray,
    loss_slopes: LossSlopes,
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
        away, ridge = distance.between(points, points), _ridge(parameters)
        covariances = 1 + weights_at(away)
        covariances.flat[:: size + 1] += ridge
        root = inverse_root(covariances)
        by_weight = loss_slopes(root.T @ root, targets[rows])
        by_ridge, by_point = by_weight.trace() * (ridge - LEAST_RIDGE), np.zeros_like(points)
        pull_back(points, distance.n_axes, distance.squared, away, by_weight, by_point)
        gradient = prior * parameters
        gradient[:-1] += lengths.gradient(distance, rates, batch, points, by_point)
        gradient[-1] += by_ridge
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
    count = min(n, round(size * (n / size) ** (step * 0.618034 % 1)))
    first = int(random.integers(n - count + 1))
    pool = placed[:, first : first + count]
    away = distance.between(pool[:, random.integers(count), None], pool)[0]
    return first + np.argpartition(away, size - 1)[:size]
