"""A rule along one or two features, with the others held at typical values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.signature import Feature


def steps_along(feature: Feature, n_steps: int, seen: FloatArray, margin: float) -> FloatArray:
    """Over the training range and the values `seen`. Each category is a band of width 1."""
    if names := feature.step_names:
        return np.linspace(-0.499, len(names) - 0.501, n_steps)
    low, high = seen.min(initial=feature.minimum), seen.max(initial=feature.maximum)
    reach = margin * (high - low) if high > low else max(0.5, abs(high) / 100)
    return np.linspace(low - reach, high + reach, n_steps)


def slice_rows(features: Sequence[Feature], steps: Mapping[int, FloatArray]) -> FloatArray:
    """Coded rows at every combination of the steps. The first feature named varies fastest."""
    grids = np.meshgrid(*steps.values())
    rows = np.tile([feature.typical for feature in features], (grids[0].size, 1))
    for index, grid in zip(steps, grids, strict=True):
        rows[:, index] = grid.ravel().round() if features[index].step_names else grid.ravel()
    return rows


@dataclass(frozen=True)
class Plane:
    steps: tuple[FloatArray, FloatArray]
    values: FloatArray  # [points, K], in the order of `slice_rows`. NaN where there is no answer.
    winners: IntArray  # -1 where there is no answer.

    def leads(self) -> Iterator[tuple[int, FloatArray]]:
        """For each class that wins somewhere, its lead over the best other: [up, across].

        The lead is continuous wherever the values are, so its zero contour is a smooth boundary.
        """
        runner_up, best = np.sort(self.values, axis=1)[:, -2:].T
        for index in np.unique(self.winners[self.winners >= 0]):
            own = self.values[:, index]
            # A tie has a winner too, and its region must not be left blank.
            ahead, behind = np.maximum(own - runner_up, 1e-9), np.minimum(own - best, -1e-9)
            lead = np.where(self.winners == index, ahead, behind)
            yield int(index), lead.reshape(len(self.steps[1]), len(self.steps[0]))
