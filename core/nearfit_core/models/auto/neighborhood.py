"""The neighbour parts: which distances are learnt, on what, and their cross-fitted smoothers."""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.base.parallel import map_in_order
from nearfit_core.models.auto.additive import Additive
from nearfit_core.models.auto.descent import Schedule, learn_distance
from nearfit_core.models.auto.folds import AdditiveFit, learning_rows, own_rows
from nearfit_core.models.auto.lengths import Guide, Lengths
from nearfit_core.models.auto.losses import LossSlopes, left_out_slopes, likelihood_slopes
from nearfit_core.models.auto.smoother import Smoother


@dataclass(frozen=True)
class Part:
    name: str
    squared: bool
    n_slanted: int
    on_residuals: bool  # Its distance is learnt from what the additive part leaves.
    loss_slopes: LossSlopes


PARTS = (
    Part("city_block_neighbors", False, 4, on_residuals=False, loss_slopes=left_out_slopes),
    Part("euclidean_neighbors", True, 4, on_residuals=False, loss_slopes=likelihood_slopes),
    Part("residual_neighbors", False, 0, on_residuals=True, loss_slopes=left_out_slopes),
)


def fit_smoothers(
    additive: Additive,
    base: AdditiveFit,
    positions: AnyArray,
    targets: FloatArray,
    schedule: Schedule,
    seed: int,
) -> tuple[list[list[Smoother]], FloatArray]:
    """Each part's smoother for each fold, and the held-out values: [n, parts, columns].

    `targets` has a column for each output, then one for each output's residual, and maybe more.
    """
    (n, k), n_folds = base.held_out.shape, len(base.learnt)

    def fit(job: tuple[int, ...]) -> tuple[Smoother, FloatArray]:
        part, fold, random = PARTS[job[0]], job[1], np.random.default_rng([seed, *job])
        guide = Guide(additive.basis.counts, base.learnt[fold])
        lengths = Lengths(additive.grid, guide, part.squared, part.n_slanted, random)
        rows = learning_rows(n, fold, n_folds)
        aim = targets[rows, k : 2 * k] if part.on_residuals else targets[rows, :k]
        with progress.stage(0, 0.4):
            distance, ridge = learn_distance(
                lengths, positions[rows], aim, part.loss_slopes, schedule, random
            )
        with progress.stage(0.4, 1):
            return Smoother.fit(distance, positions, targets, ridge)

    fits = map_in_order(fit, list(np.ndindex(len(PARTS), n_folds)))
    by_part = [fits[start : start + n_folds] for start in range(0, len(fits), n_folds)]
    held_out = np.stack([own_rows([values for _, values in part]) for part in by_part], axis=1)
    return [[smoother for smoother, _ in part] for part in by_part], held_out
