"""Neighbours with fitted weights: kernel ridge regression in a learnt distance, patch by patch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.parallel import map_in_order
from nearfit_core.models.auto.distance import Distance
from nearfit_core.models.auto.kernels import add_weighted, covariances
from nearfit_core.models.auto.lapack import inverse_root
from nearfit_core.models.auto.patches import Cuts, Patch

# Rounding in single precision grows with a patch's rows, and the ridge must stay well above it.
RIDGE_A_ROW = 4e-6


@dataclass(frozen=True, eq=False)
class Smoother:
    distance: Distance
    cuts: Cuts
    members: IntArray  # The training rows of each patch in turn.
    starts: IntArray  # Of each patch, in `members`.
    coefficients: AnyArray  # As `add_weighted` takes them.

    @classmethod
    def fit(
        cls, distance: Distance, positions: AnyArray, targets: FloatArray, ridge: float
    ) -> tuple[Self, FloatArray]:
        """Also each row's values as predicted without it: yᵢ − αᵢ / (K⁻¹)ᵢᵢ, for α = K⁻¹y."""
        points, left_out = distance.place(positions), np.empty(targets.shape)
        cuts, patches = Cuts.of(points, distance.n_axes)

        def solve(patch: Patch) -> AnyArray:
            members, own = patch.members, slice(patch.n_own)
            matrix = np.empty((len(members), len(members)), np.float32)
            noise = np.full(len(members), max(ridge, RIDGE_A_ROW * len(members)), np.float32)
            covariances(
                points.take(members, axis=1), distance.n_axes, distance.squared, noise, matrix
            )
            root = inverse_root(matrix)
            alpha = (root @ targets[members].astype(np.float32)).T @ root
            precisions = np.einsum("ij,ij->j", root[:, own], root[:, own])
            left_out[members[own]] = targets[members[own]] - (alpha[:, own] / precisions).T
            return np.asarray(alpha)

        alphas = map_in_order(solve, patches)
        totals = [alpha.sum(axis=1, dtype=np.float64, keepdims=True) for alpha in alphas]
        coefficients = np.ascontiguousarray(np.hstack([*alphas, *totals], dtype=np.float32))
        members = np.concatenate([patch.members for patch in patches])
        starts = np.cumsum([0, *(len(patch.members) for patch in patches)])
        return cls(distance, cuts, members, starts, coefficients), left_out

    def place_members(self, positions: AnyArray) -> AnyArray:
        """What `add_values` needs of the training rows."""
        return self.distance.place(positions).take(self.members, axis=1)

    def add_values(self, members: AnyArray, positions: AnyArray, out: AnyArray) -> None:
        distance = self.distance
        queries, n_axes = distance.place(positions), distance.n_axes
        visits = self.cuts.visits(queries, n_axes)
        add_weighted(
            queries, *visits, members, self.starts, self.coefficients, n_axes, distance.squared, out
        )
