"""The training rows as a matrix [Z; Y] of working columns, read a few rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.bases import Number, scale_for
from nearfit_core.design.terms import Design, Factor
from nearfit_core.design.training import Sample, Training

Sums = TypeVar("Sums", bound=tuple[FloatArray, ...])
Weighing = tuple[float, float, bool]  # The largest, the sum of logs, and whether all are whole.

# A chunk stays in the processor's cache, yet has enough rows for BLAS to reach its speed.
CHUNK_CELLS = 1 << 19
LEAST_CHUNK_ROWS, MOST_CHUNK_ROWS = 2048, 8192
LINE_CELLS = 8


def chunk_spans(n_rows: int, cells_per_row: int, most: int = MOST_CHUNK_ROWS) -> list[slice]:
    """All but the last are whole cache lines long, so that no vector is read across two."""
    most = min(most, MOST_CHUNK_ROWS, max(LEAST_CHUNK_ROWS, CHUNK_CELLS // max(cells_per_row, 1)))
    step = most // LINE_CELLS * LINE_CELLS
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def add_each(first: Sums, second: Sums) -> Sums:
    """Merge tuples of sums."""
    for total, more in zip(first, second, strict=True):
        total += more
    return first


@dataclass(frozen=True)
class Problem:
    """It travels with each pass, so it holds no rows."""

    design: Design
    # The outputs, as factors of the columns that follow the features: the targets.
    outputs: tuple[Factor, ...]
    n_rows: int
    # Weights are multiplied by this power of two, which brings the largest near 1.
    weight_scale: float = 1.0
    sum_log_weights: float = 0.0
    has_whole_weights: bool = True

    @classmethod
    def of(cls, training: Training, design: Design, outputs: tuple[Factor, ...]) -> Self:
        if not training.is_weighted:
            return cls(design, outputs, training.n_rows)
        largest, sum_logs, are_whole = training.reduce(_weigh, _merge_weights)
        return cls(design, outputs, training.n_rows, scale_for(largest), sum_logs, are_whole)

    @cached_property
    def joint(self) -> Design:
        return Design(self.design.terms + tuple((factor,) for factor in self.outputs))

    @property
    def n_outputs(self) -> int:
        return self.joint.width - self.design.width

    @cached_property
    def output_units(self) -> FloatArray:
        """[2, K]: each output is the first row plus the second times its working column."""
        numbers = [basis for _, basis in self.outputs if isinstance(basis, Number)]
        units = [(n.centre, 1 / n.scale) for n in numbers] or [(0.0, 1.0)] * self.n_outputs
        return np.array(units).T

    def weights(self, sample: Sample, rows: slice) -> FloatArray:
        if sample.weights is None:
            return np.ones(rows.stop - rows.start)
        return sample.weights[rows] * self.weight_scale

    def chunks(
        self, sample: Sample, scratch: int = 0, most_rows: int = MOST_CHUNK_ROWS
    ) -> Iterator[tuple[FloatArray, slice]]:
        """[terms + K, m] for each run of rows; the next overwrites it.

        `scratch` is how many more cells the caller makes of a row.
        """
        width, fill = self.joint.width, self.joint.filler(sample.features + sample.targets)
        runs = chunk_spans(sample.n_rows, width + scratch, most_rows)
        buffer = np.empty(width * (runs[0].stop if runs else 0) + LINE_CELLS)
        buffer = buffer[-(buffer.ctypes.data // 8) % LINE_CELLS :]
        for rows in runs:
            progress.report(rows.start / sample.n_rows)
            matrix = buffer[: width * (rows.stop - rows.start)].reshape(width, -1)
            fill(rows, matrix)
            yield matrix, rows

    def weighted_chunks(
        self, sample: Sample, most_rows: int = MOST_CHUNK_ROWS
    ) -> Iterator[FloatArray]:
        """The same with each row times the root of its weight."""
        for matrix, rows in self.chunks(sample, most_rows=most_rows):
            if sample.weights is not None:
                matrix *= np.sqrt(self.weights(sample, rows))
            yield matrix


def _weigh(sample: Sample) -> Weighing:
    weights = np.ones(0) if sample.weights is None else sample.weights
    are_whole = bool((weights == weights.round()).all())
    return float(weights.max(initial=0)), float(np.log(weights).sum()), are_whole


def _merge_weights(first: Weighing, second: Weighing) -> Weighing:
    return max(first[0], second[0]), math.fsum((first[1], second[1])), first[2] and second[2]
