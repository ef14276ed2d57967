"""Equal training rows collapsed into sites, so that a million ties cost as much as one."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes

# Fewer rows than this are scanned faster than they are collapsed.
FEWEST_ROWS = 512
ROWS_SAMPLED = 4096

NO_INDICES = np.empty(0, dtype=np.int64)


@kernel(reads(numba.float64, 2), reads(numba.uint64), writes(numba.uint64))
def _mix_in(columns: FloatArray, salts: AnyArray, hashes: AnyArray) -> None:
    """Add SplitMix64 of each salted cell to its row's hash. A sum ignores the columns' order."""
    for j in range(len(columns)):
        for i in range(len(hashes)):
            bits = np.float64(columns[j, i] + 0.0).view(np.uint64) + salts[j]  # -0 becomes 0.
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[i] += bits ^ (bits >> np.uint64(31))


def hash_rows(columns: FloatArray, salts: AnyArray) -> AnyArray:
    """A hash of each row of [p, n], given a number that tells each column from the others."""
    hashes = np.zeros(columns.shape[1], dtype=np.uint64)
    _mix_in(columns, salts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15), hashes)
    return hashes


@kernel(reads(numba.float64, 2), reads(numba.uint64), writes(numba.int64), writes(numba.int64))
def _number_groups(
    columns: FloatArray, hashes: AnyArray, first_rows: IntArray, groups: IntArray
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
            for j in range(len(columns) if is_equal else 0):
                is_equal &= columns[j, first] == columns[j, row]
            if is_equal:
                groups[row] = groups[first]
                break
            slot = (slot + 1) & mask
    return n_groups


def group_rows(columns: FloatArray) -> tuple[IntArray, int]:
    """Number the distinct rows of [p, n] as they first appear: each row's number, and the count."""
    n_rows = columns.shape[1]
    groups, table = np.empty(n_rows, np.int64), np.full(2 << n_rows.bit_length(), -1)
    hashes = hash_rows(columns, np.arange(len(columns)))
    return groups, _number_groups(columns, hashes, table, groups)


def spread_sample(n_rows: int, most: int) -> IntArray:
    """One row from each of `most` equal runs: the same each time, yet in step with no period."""
    if n_rows <= most:
        return np.arange(n_rows)
    runs = np.arange(most)
    return runs * n_rows // most + (runs * runs * 2654435761 >> 16) % (n_rows // most)


def has_many_copies(points: FloatArray) -> bool:
    """Whether a row of [p, n] has over four copies on average, judging by a sample."""
    n_rows = points.shape[1]
    if n_rows < FEWEST_ROWS:
        return False
    # Shuffled, because evenly spread rows would miss the copies in a sorted table.
    size = min(ROWS_SAMPLED, 4 * int(n_rows**0.5))
    rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    sizes = np.bincount(group_rows(points.take(rows, axis=1))[0])
    return bool(sizes @ (sizes - 1) * n_rows > 4 * size * size)


@dataclass(frozen=True)
class Sites:
    """A site is one row, or all the rows with the same features (and the same class)."""

    points: FloatArray  # [p, sites]
    targets: FloatArray  # [sites, K] of means, or [sites, 1] of class indices.
    # The rest is empty when every row is a site of its own.
    counts: IntArray
    site_of_row: IntArray
    members: IntArray  # Rows by site, then in order.
    starts: IntArray  # Where each site's members begin.

    @classmethod
    def of(cls, points: FloatArray, targets: FloatArray, has_classes: bool) -> Self:
        if not has_many_copies(points):
            return cls(points, targets, NO_INDICES, NO_INDICES, NO_INDICES, NO_INDICES)
        site_of_row, n_sites = group_rows(np.vstack([points, targets.T]) if has_classes else points)
        counts = np.bincount(site_of_row)
        # numpy sorts narrow integers by radix.
        members = np.argsort(site_of_row.astype(np.min_scalar_type(n_sites)), kind="stable")
        starts = np.cumsum(counts) - counts
        # From each site's first target, so that the mean of equal targets is exactly that.
        firsts = targets[members[starts]]
        gaps = targets[members] - np.repeat(firsts, counts, axis=0)
        means = firsts + np.add.reduceat(gaps, starts) / counts[:, None]
        return cls(
            points.take(members[starts], axis=1), means, counts, site_of_row, members, starts
        )

    def holding(self, rows: IntArray) -> IntArray:
        return self.site_of_row[rows] if len(self.counts) else rows

    def first_members(self, sites: IntArray, most: int) -> tuple[IntArray, IntArray]:
        """Up to `most` rows of each of `sites`, and for each row its place in `sites`."""
        if not len(self.counts):
            return sites, np.arange(len(sites))
        places, ranks = unroll(np.minimum(self.counts[sites], most))
        return self.members[self.starts[sites][places] + ranks], places

    def size_bytes(self) -> int:
        """Beyond the rows themselves."""
        return sum(array.nbytes for array in vars(self).values()) if len(self.counts) else 0


def unroll(lengths: IntArray) -> tuple[IntArray, IntArray]:
    """For runs of these lengths laid end to end: each entry's run, and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]
