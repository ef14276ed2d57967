"""Seeded numbers, and evenly spread points in the unit cube.

numpy promises that a seed always gives PCG64 the same bits, but not that `Generator` turns them
into the same normals. So everything here is made from the raw bits.
"""

import math
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.lazy_scipy import scipy
from nearfit_core.base.parallel import spans

LATTICE_DIMENSIONS = 2
# Further coordinates are plainly random: Sobol's points gain nothing there, and are slow to set up.
SOBOL_DIMENSIONS = 32
SOBOL_BITS = 40
GOLDEN_STEP = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio.


class Purpose(IntEnum):
    """Keeps apart the streams that one seed gives. The values decide what a seed draws."""

    MEANS = 0
    SAMPLE = 1
    TRAINING = 2
    NODES = 3


def child_seed(seed: int, purpose: Purpose, *path: int) -> int:
    """A seed whose stream is independent of that of any other purpose or path."""
    sequence = np.random.SeedSequence(seed, spawn_key=(int(purpose), *path))
    return int(sequence.generate_state(1, np.uint64)[0])


class Stream:
    def __init__(self, seed: int, purpose: Purpose) -> None:
        self._bits = np.random.PCG64(child_seed(seed, purpose))

    def uniform(self, *shape: int) -> FloatArray:
        """Strictly between 0 and 1."""
        return ((self._bits.random_raw(shape) >> np.uint64(12)) + 0.5) / 2**52

    def normal(self, *shape: int) -> FloatArray:
        return np.asarray(scipy("special").ndtri(self.uniform(*shape)))


def unit_points(dimensions: int, count: int, seed: int, block: int) -> Iterator[FloatArray]:
    """`count` points of [0, 1]^dimensions, `block` at a time. Averages over them are unbiased."""
    source = _lattice if dimensions <= LATTICE_DIMENSIONS else _sobol
    return source(dimensions, count, seed, block)


def _lattice(dimensions: int, count: int, seed: int, block: int) -> Iterator[FloatArray]:
    """(i/count, iφ mod 1), shifted at random: the trapezoid rule, and its best form in a plane."""
    shift = Stream(seed, Purpose.NODES).uniform(2)
    for rows in spans(count, block):
        index = np.arange(rows.start, rows.stop, dtype=np.uint64)
        coordinates = [(index + shift[0]) / count]
        if dimensions == 2:
            turn = index * np.uint64(GOLDEN_STEP) + np.uint64(math.ldexp(shift[1], 64))
            coordinates.append(turn / 2.0**64)
        yield np.column_stack(coordinates)


def _sobol(dimensions: int, count: int, seed: int, block: int) -> Iterator[FloatArray]:
    even = min(dimensions, SOBOL_DIMENSIONS)
    engine = scipy("stats").qmc.Sobol(even, bits=SOBOL_BITS, rng=seed)
    stream = Stream(seed, Purpose.NODES)
    # scipy warns unless the first batch is a power of two, though any count is unbiased.
    first = engine.random(1)
    for rows in spans(count, block):
        size = rows.stop - rows.start
        points = engine.random(size) if rows.start else np.vstack([first, engine.random(size - 1)])
        yield np.hstack([points, stream.uniform(size, dimensions - even)])
