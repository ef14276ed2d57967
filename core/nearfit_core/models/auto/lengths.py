"""The free parameters of a distance, and the chain rule back to them."""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.models.auto.distance import Distance, add_table_slopes
from nearfit_core.models.auto.grid import DAY_OF_MONTH, Grid

MOST_VARIABLES = 256
# The precisions of the normal priors on the parameters, whose means are all 0.
VARIABLE_PRIOR, CELL_PRIOR, PLACE_PRIOR, MIXING_PRIOR = 0.5, 3.0, 1.0, 0.7
# What a parameter of 1 makes of an entry of the mixing, and of a level's place on its axis.
SLANT, SHIFT = 0.3, 0.3
# At first, the distance between two rows at opposite ends of every number.
REACH = 2.0
MOST_ORDERED_LEVELS = 40


@dataclass(frozen=True)
class Guide:
    """What the additive part found, as a first guess at what matters."""

    counts: FloatArray  # Training rows in each cell.
    effects: FloatArray  # [cells + 1, outputs]


class Lengths:
    """The parameters are a log scale for each variable, one value for each cell, and the mixing.

    A number's cell has the log length of the stretch that ends at it, and a category's cell that of
    its level. A category of few levels also gets an axis, on which levels alike can lie close.
    """

    def __init__(
        self, grid: Grid, guide: Guide, squared: bool, n_slanted: int, random: np.random.Generator
    ) -> None:
        usable = _strongest(grid, guide)
        sizes = np.diff(grid.starts)
        numbers = usable[~grid.is_category[usable]]
        listed = usable[grid.is_category[usable]]
        ordered, categories = (
            listed[sizes[listed] <= MOST_ORDERED_LEVELS],
            listed[sizes[listed] > 3],
        )
        self.variables = np.r_[numbers, ordered, categories]
        self.squared, self.n_plain = squared, len(numbers) + len(ordered)
        self.starts = np.cumsum([0, *sizes[self.variables]])
        self.owners = np.repeat(np.arange(len(self.variables)), sizes[self.variables])
        self.stretches = slice(0, self.starts[len(numbers)])
        self.places = slice(self.stretches.stop, self.starts[self.n_plain])
        pieces = [_stretches(grid.knots[grid.cells(v)]) for v in numbers]
        pieces += [_places(guide, grid.cells(v)) for v in ordered]
        pieces += [np.full(sizes[v], 0.2) for v in categories]
        self.scale = REACH / max(len(usable), 1) ** (0.5 if squared else 1)
        self.powers = np.where(np.arange(len(self.variables)) >= self.n_plain, 1 + squared, 1)
        self.first = np.concatenate([np.zeros(0), *pieces]) ** self.powers[self.owners]
        # A gap lies at the middle knot, so coordinates are measured from there.
        self.gaps = self.starts[1 : len(numbers) + 1] - 1
        self.middles = (self.starts[: len(numbers)] + self.gaps) // 2
        self.shape = (min(n_slanted, self.n_plain) if self.n_plain > 1 else 0), self.n_plain
        counts = len(self.variables), len(self.first), self.shape[0] * self.shape[1]
        self.splits = np.cumsum(counts[:2])
        self.prior = np.repeat([VARIABLE_PRIOR, CELL_PRIOR, MIXING_PRIOR], counts)
        self.prior[counts[0] :][self.places] = PLACE_PRIOR
        self.start = np.r_[np.zeros(sum(counts[:2])), 0.3 * random.standard_normal(counts[2])]

    def distance(self, parameters: FloatArray) -> tuple[Distance, FloatArray]:
        """Also each cell's slope in its own parameter."""
        a, b = self.splits
        scales = ((self.scale * np.exp(parameters[:a])) ** self.powers)[self.owners]
        own = parameters[a:b]
        table = np.zeros(len(own) + 1)
        table[:-1] = rates = scales * self.first * np.exp(own)
        table[self.places] = (scales * (self.first + SHIFT * own))[self.places]
        rates[self.places] = SHIFT * scales[self.places]
        along = np.cumsum(rates[self.stretches])
        table[self.stretches] = along - along[self.middles][self.owners[self.stretches]]
        table[self.gaps] = 0
        mixing = (SLANT * parameters[b:]).astype(np.float32).reshape(self.shape)
        return Distance(self.variables, self.starts, table, mixing, self.squared), rates

    def gradient(
        self,
        distance: Distance,
        rates: FloatArray,
        positions: AnyArray,
        points: AnyArray,
        slopes: AnyArray,
    ) -> FloatArray:
        """`slopes` are the loss's in each of `points`."""
        n_plain, n_axes = self.n_plain, distance.n_axes
        slanted = slopes[n_plain : n_plain + self.shape[0]]
        read = np.vstack(
            [
                slopes[:n_plain] + distance.mixing.T @ slanted,
                slopes[n_axes : n_axes + distance.n_categories],
            ]
        )
        by_cell = np.zeros(len(distance.table))
        add_table_slopes(positions, self.variables, self.starts, read, by_cell)
        by_variable = self.powers * np.bincount(self.owners, (by_cell * distance.table)[:-1])
        # Moving a whole axis changes nothing, so each number's slopes sum to 0.
        by_cell[self.middles] += by_cell[self.gaps]
        by_cell[self.gaps] = 0
        by_cell[self.stretches] -= np.cumsum(by_cell[self.stretches])
        by_mixing = SLANT * (slanted @ points[:n_plain].T).ravel()
        return np.concatenate([by_variable, by_cell[:-1] * rates, by_mixing])


def _strongest(grid: Grid, guide: Guide) -> IntArray:
    """The variables to measure: if there are too many, those with the largest effects."""
    squares = guide.counts * np.sum(guide.effects**2, axis=1)
    strengths = np.sqrt(np.add.reduceat(squares, grid.starts[:-1]))
    usable = np.flatnonzero(grid.readings < DAY_OF_MONTH)
    return np.sort(usable[np.argsort(-strengths[usable], kind="stable")[:MOST_VARIABLES]])


def _stretches(knots: FloatArray) -> FloatArray:
    """They sum to 1: mostly equal in rank, partly in value."""
    rises = np.diff(knots[1:-2])
    return np.pad(0.7 / len(rises) + 0.3 * rises / rises.sum(), 2)


def _places(guide: Guide, cells: slice) -> FloatArray:
    """Levels in the order of their effects, or of the main direction of several."""
    effects, counts = guide.effects[cells], guide.counts[cells]
    if len(effects) == 3:
        return np.array([-0.3, 0.3, 0])
    along = effects @ np.linalg.svd(effects * np.sqrt(counts)[:, None], full_matrices=False)[2][0]
    return np.asarray(0.2 * along / np.sqrt(counts @ along**2 / counts.sum() + 1e-12))
