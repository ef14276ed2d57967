"""Equal training rows collapsed into points, so that a million ties cost as much as one."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes
from nearfit_core.models.neighbors.columns import Columns, cell

# Fewer rows than this are scanned faster than they are collapsed.
FEWEST_ROWS = 512
ROWS_SAMPLED = 4096

NO_INDICES = np.empty(0, dtype=np.int64)


@kernel(reads(numba.int64), reads(numba.uint64), writes(numba.uint64))
def _mix_in(addresses: IntArray, salts: AnyArray, hashes: AnyArray) -> None:
    """Add SplitMix64 of each salted cell to its row's hash. A sum ignores the columns' order."""
    for j in range(len(addresses)):
        column, salt = addresses[j], salts[j]
        for i in range(len(hashes)):
            bits = np.float64(cell(column, i) + 0.0).view(np.uint64) + salt  # -0 becomes 0.
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[i] += bits ^ (bits >> np.uint64(31))


def hash_rows(columns: Columns, salts: AnyArray) -> AnyArray:
    """A hash of each row, given a number that tells each column from the others."""
    hashes = np.zeros(columns.n_rows, dtype=np.uint64)
    _mix_in(columns.addresses, salts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15), hashes)
    return hashes


@kernel(reads(numba.int64), reads(numba.uint64), writes(numba.int64), writes(numba.int64))
def _number_groups(
    addresses: IntArray, hashes: AnyArray, first_rows: IntArray, groups: IntArray
) -> int:
    """`first_rows` is an open-addressed table of -1s, whose length is a power of two."""
    mask, n_groups = len(first_rows) - 1, 0
    for row in range(len(hashes)):
        slot = np.int64(hashes[row]) & mask
        while True:
            first = first_rows[slot]
            if first < 0:
                first_rows[slot], groups[row] = row, n_groups
                n_groups += 1
                break
            is_equal = hashes[first] == hashes[row]
            for j in range(len(addresses) if is_equal else 0):
                is_equal &= cell(addresses[j], first) == cell(addresses[j], row)
            if is_equal:
                groups[row] = groups[first]
                break
            slot = (slot + 1) & mask
    return n_groups


def group_rows(columns: Columns) -> tuple[IntArray, int]:
    """Number the distinct rows as they first appear: each row's number, and the count."""
    n_rows = columns.n_rows
    groups, table = np.empty(n_rows, np.int64), np.full(2 << n_rows.bit_length(), -1)
    hashes = hash_rows(columns, np.arange(len(columns)))
    return groups, _number_groups(columns.addresses, hashes, table, groups)


def spread_sample(n_rows: int, most: int) -> IntArray:
    """One row from each of `most` equal runs: the same each time, yet in step with no period."""
    if n_rows <= most:
        return np.arange(n_rows)
    runs = np.arange(most)
    return runs * n_rows // most + (runs * runs * 2654435761 >> 16) % (n_rows // most)


def has_many_copies(points: Columns) -> bool:
    """Whether a row has over four copies on average, judging by a sample."""
    n_rows = points.n_rows
    if n_rows < FEWEST_ROWS:
        return False
    # Shuffled, because evenly spread rows would miss the copies in a sorted table.
    size = min(ROWS_SAMPLED, 4 * int(n_rows**0.5))
    rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    sizes = np.bincount(group_rows(Columns.of_matrix(points.take(rows)))[0])
    return bool(sizes @ (sizes - 1) * n_rows > 4 * size * size)


@dataclass(frozen=True)
class UniquePoints:
    """A point is one row, or all the rows with the same features (and the same class)."""

    columns: Columns
    targets: FloatArray  # [points, K] of means, or [points, 1] of class indices.
    # The rest is empty when every row is a point of its own.
    counts: IntArray
    point_of_row: IntArray
    members: IntArray  # Rows by point, then in order.
    starts: IntArray  # Where each point's members begin.

    @classmethod
    def of(cls, points: Columns, targets: FloatArray, has_classes: bool) -> Self:
        if not has_many_copies(points):
            return cls(points, targets, NO_INDICES, NO_INDICES, NO_INDICES, NO_INDICES)
        point_of_row, n_points = group_rows(
            Columns.of([*points.arrays, targets[:, 0]]) if has_classes else points
        )
        counts = np.bincount(point_of_row)
        # numpy sorts narrow integers by radix.
        members = np.argsort(point_of_row.astype(np.min_scalar_type(n_points)), kind="stable")
        starts = np.cumsum(counts) - counts
        # From each point's first target, so that the mean of equal targets is exactly that.
        firsts = targets[members[starts]]
        gaps = targets[members] - np.repeat(firsts, counts, axis=0)
        means = firsts + np.add.reduceat(gaps, starts) / counts[:, None]
        return cls(
            Columns.of_matrix(points.take(members[starts])),
            means,
            counts,
            point_of_row,
            members,
            starts,
        )

    def __len__(self) -> int:
        return len(self.targets)

    def holding(self, rows: IntArray) -> IntArray:
        return self.point_of_row[rows] if len(self.counts) else rows

    def first_members(self, point_ids: IntArray, most: int) -> tuple[IntArray, IntArray]:
        """Up to `most` rows of each of `point_ids`, and for each row its place in `point_ids`."""
        if not len(self.counts):
            return point_ids, np.arange(len(point_ids))
        places, ranks = unroll(np.minimum(self.counts[point_ids], most))
        return self.members[self.starts[point_ids][places] + ranks], places

    def size_bytes(self) -> int:
        """Beyond the rows themselves."""
        arrays = (self.targets, self.counts, self.point_of_row, self.members, self.starts)
        return sum(array.nbytes for array in (self.columns, *arrays)) if len(self.counts) else 0


def unroll(lengths: IntArray) -> tuple[IntArray, IntArray]:
    """For runs of these lengths laid end to end: each entry's run, and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]
