"""Ridge regression along a spectrum, with exact leave-one-out: eᵢ / (1 − hᵢ)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.training import Sample, Training
from nearfit_core.models.linear.intervals import ResidualIntervals
from nearfit_core.models.linear.problem import Problem, add_each
from nearfit_core.models.linear.spectrum import Spectrum

PATH_PER_DECADE, PATH_LENGTH = 10, 200
# A row whose least-squares leverage is this near to 1 is fitted exactly, but for rounding.
OWN_PARAMETER = 1e-9
# More rows than this keep as many quantiles of their residuals, rounded to 12 bits.
MOST_RESIDUALS = 10_000
DROPPED_BITS = 40

Tally = tuple[FloatArray, IntArray]  # Distinct values, rising, and their counts.


@dataclass(frozen=True)
class RidgePath:
    problem: Problem
    spectrum: Spectrum
    ridges: FloatArray  # [L]

    @property
    def lost(self) -> FloatArray:
        """[r, L]: the share of each direction that each λ takes away."""
        penalties = self.spectrum.penalties(self.ridges)
        return penalties / (1 + penalties)

    def residuals(self, sample: Sample) -> Iterator[tuple[int, FloatArray, FloatArray, slice]]:
        """For each run of rows and each output k: √w·e and 1 − h, both [L, m].

        Both are least squares' own plus what λ takes away, so neither cancels as λ falls to 0.
        """
        problem, effects, lost = self.problem, self.spectrum.effects, self.lost.T
        p = problem.design.width
        for matrix, rows in problem.chunks(sample, scratch=3 * len(self.ridges)):
            if sample.weights is not None:
                matrix *= np.sqrt(problem.weights(sample, rows))
            scores = self.spectrum.directions.T @ matrix[:p]
            squares = scores**2
            free = 1 - squares.sum(axis=0)
            is_shared = (free > OWN_PARAMETER) & (len(scores) < problem.n_rows)
            unfitted = (matrix[p:] - effects.T @ scores) * is_shared
            slack = lost @ squares
            slack += free * is_shared
            for k in range(problem.n_outputs):
                residuals = (lost * effects[:, k]) @ scores
                residuals += unfitted[k]
                yield k, residuals, slack, rows


def choose_ridge(
    training: Training, problem: Problem, spectrum: Spectrum, are_counts: bool
) -> float:
    """The λ of least weighted leave-one-out error, summed over outputs; the largest on a tie."""
    path = RidgePath(problem, spectrum, spectrum.path(PATH_PER_DECADE, PATH_LENGTH))
    (errors,) = training.reduce(partial(_loo_errors, path, are_counts), add_each)
    units = problem.output_units[1]
    total = np.nan_to_num((units / units.max()) ** 2 @ errors, nan=np.inf, posinf=np.inf)
    return float(path.ridges[np.argmax(total <= total.min() * (1 + 1e-10))])


def ridge_residuals(
    training: Training, problem: Problem, spectrum: Spectrum, ridge: float
) -> tuple[FloatArray, ResidualIntervals]:
    """The RSS [K] in working units, and the leave-one-out residuals in y's."""
    path = RidgePath(problem, spectrum, np.array([ridge]))
    wanted = training.signature.classes is None and problem.n_rows > 1
    rss, tallies = training.reduce(partial(_tally, path, wanted), _merge_tallies)
    n_kept = min(MOST_RESIDUALS, *(int(counts.sum()) for _, counts in tallies))
    columns = []
    for values, counts in tallies:
        ranks = np.arange(1, n_kept + 1) * (counts.sum() + 1) / (n_kept + 1)
        columns.append(values[np.searchsorted(counts.cumsum(), ranks.round())])
    kinds = np.split(np.array(columns), 1 + training.is_weighted)
    return rss, ResidualIntervals(*((kind.T * problem.output_units[1]).copy() for kind in kinds))


def _loo_errors(path: RidgePath, are_counts: bool, sample: Sample) -> tuple[FloatArray]:
    errors = np.zeros((path.problem.n_outputs, len(path.ridges)))
    with np.errstate(all="ignore"):
        for k, residuals, slack, rows in path.residuals(sample):
            if are_counts and sample.weights is not None:
                # One of a row's w observations has the leverage h / w.
                share = np.minimum(1 / sample.weights[rows], 1)
                residuals /= share * slack + (1 - share)
            else:
                residuals /= slack
            errors[k] += np.vecdot(residuals, residuals)
    return (errors,)


def _tally(path: RidgePath, wanted: bool, sample: Sample) -> tuple[FloatArray, list[Tally]]:
    """Counts of rounded values merge exactly, whatever the order and the blocks of the rows.

    There is a tally of each output's residuals and then, with weights, of √w times them.
    """
    problem, is_weighted = path.problem, sample.weights is not None
    rss = np.zeros(problem.n_outputs)
    left_out = [[np.zeros(0)] for _ in range(len(rss) * (1 + is_weighted))]
    with np.errstate(all="ignore"):
        for k, (residuals,), (slack,), rows in path.residuals(sample):
            rss[k] += residuals @ residuals
            if wanted:
                left_out[k].append(residuals / slack / np.sqrt(problem.weights(sample, rows)))
            if wanted and is_weighted:
                left_out[len(rss) + k].append(residuals / slack / np.sqrt(problem.weight_scale))
    tallies = []
    for values in map(np.concatenate, left_out):
        values = values[np.isfinite(values)]
        if problem.n_rows > MOST_RESIDUALS:
            bits = values.view(np.int64)
            bits[:] = (bits + (1 << DROPPED_BITS - 1)) >> DROPPED_BITS << DROPPED_BITS
        tallies.append(np.unique(values, return_counts=True))
    return rss, tallies


def _merge_tallies(
    first: tuple[FloatArray, list[Tally]], second: tuple[FloatArray, list[Tally]]
) -> tuple[FloatArray, list[Tally]]:
    tallies = []
    for one, other in zip(first[1], second[1], strict=True):
        values, places = np.unique(np.concatenate([one[0], other[0]]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([one[1], other[1]]))
        tallies.append((values, counts.astype(np.int64)))
    return first[0] + second[0], tallies
