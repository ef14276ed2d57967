"""Overlapping patches of the rows, so that a smoother's cost is linear in their number.

The points are cut in two across their widest direction, again and again. A patch answers for one
piece, and learns from that piece and the rows least outside it. Near a cut the answer fades from
one side's to the other's, so predictions do not jump.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import float32, int64

from nearfit_core.base.arrays import AnyArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads

# A table of up to WHOLE rows is one patch. Otherwise a patch has PATCH rows, and answers for PIECE.
WHOLE, PIECE, PATCH = 2400, 700, 1280
# The share of a piece's rows, on each side of its cut, within which the answer fades.
FADE = 0.06
ROWS_FOR_A_DIRECTION = 2000


@dataclass(frozen=True)
class Patch:
    members: IntArray  # The rows of its own piece come first.
    n_own: int


@dataclass(frozen=True, eq=False)
class Cuts:
    """A tree, with its root first. Each field is a stored array."""

    # [cuts, 1 + coordinates]: an offset and a direction, scaled so that the fade is from 0 to 1.
    planes: AnyArray
    children: IntArray  # [cuts, 2]: a cut, or −1 − a patch.

    @classmethod
    def of(cls, points: AnyArray, n_axes: int) -> tuple[Self, list[Patch]]:
        n, coordinates = points.shape[1], _coordinates(points, n_axes)
        planes: list[AnyArray] = []
        children: list[list[int]] = []
        patches: list[Patch] = []

        def divide(rows: IntArray, n_own: int, outside: AnyArray, n_pieces: int) -> int:
            """`rows` are the piece's own and then others, which are `outside` it by so much."""
            wanted = PATCH if n_pieces == 1 else 2 * n_own + 2 * PATCH
            if len(rows) > max(wanted, n_own):
                nearest = n_own + np.argsort(outside[n_own:], kind="stable")[: wanted - n_own]
                kept = np.r_[np.arange(n_own), nearest]
                rows, outside = rows[kept], outside[kept]
            if n_pieces == 1:
                patches.append(Patch(rows, n_own))
                return -len(patches)
            direction = _widest(coordinates[rows[: n_own : -(-n_own // ROWS_FOR_A_DIRECTION)]])
            along = coordinates[rows] @ direction
            order, n_low = np.argsort(along[:n_own], kind="stable"), n_own * (n_pieces // 2)
            n_low //= n_pieces
            ranked, reach = along[order], int(FADE * n_own)
            cut = (ranked[n_low - 1] + ranked[n_low]) / 2
            width = 2 * min(cut - ranked[n_low - reach], ranked[n_low + reach] - cut) + 1e-3
            node = len(planes)
            planes.append(np.r_[0.5 - cut / width, direction / width])
            children.append([])
            sides = (1, n_low, n_pieces // 2), (-1, n_own - n_low, n_pieces - n_pieces // 2)
            for sign, count, pieces in sides:
                turn = np.r_[order[::sign], np.arange(n_own, len(rows))]
                further = outside + np.maximum(sign * (along - cut), 0) ** 2
                children[node].append(divide(rows[turn], count, further[turn], pieces))
            return node

        divide(np.arange(n), n, np.zeros(n, np.float32), count_pieces(n))
        stacked = np.array(planes, np.float32).reshape(-1, 1 + coordinates.shape[1])
        return cls(stacked, np.array(children, np.int64).reshape(-1, 2)), patches

    def visits(self, points: AnyArray, n_axes: int) -> tuple[IntArray, IntArray, AnyArray]:
        """Which point asks which patch, and for what share of its answer, in order of patch."""
        return _visits(points, n_axes, self.planes, self.children)


def count_pieces(n_rows: int) -> int:
    return 1 if n_rows <= WHOLE else math.ceil(n_rows / PIECE)


def _coordinates(points: AnyArray, n_axes: int) -> AnyArray:
    """[n, coordinates]. A category's odd levels lie on one side, and its even ones on the other."""
    lengths, levels = np.split(points[n_axes:], 2)
    return np.ascontiguousarray(np.vstack([points[:n_axes], lengths * (levels % 2 - 0.5)]).T)


def _widest(coordinates: AnyArray) -> AnyArray:
    centred = (coordinates - coordinates.mean(axis=0)).astype(np.float64)
    return np.asarray(np.linalg.eigh(centred.T @ centred)[1][:, -1], np.float32)


@inlined
def _upper_share(point: AnyArray, n_axes: int, plane: AnyArray) -> float:
    along, n_categories = np.float64(plane[0]), (len(point) - n_axes) // 2
    for k in range(n_axes):
        along += plane[1 + k] * point[k]
    for k in range(n_axes, n_axes + n_categories):
        along += plane[1 + k] * point[k] * (int(point[k + n_categories]) % 2 - 0.5)
    return min(max(along, 0.0), 1.0)


@kernel(reads(float32, 2), int64, reads(float32, 2), reads(int64, 2))
def _visits(
    points: AnyArray, n_axes: int, planes: AnyArray, children: IntArray
) -> tuple[IntArray, IntArray, AnyArray]:
    found = [(0, 0, 0.0)][:0]
    nodes, node_shares = np.empty(64, np.int64), np.empty(64)
    offsets = np.zeros(len(planes) + 2, np.int64)
    for i in range(points.shape[1]):
        nodes[0], node_shares[0], depth = 0 if len(planes) else -1, 1.0, 1
        while depth:
            depth -= 1
            node, share = nodes[depth], node_shares[depth]
            if node < 0:
                found.append((i, -1 - node, share))
                offsets[-node] += 1
                continue
            upper = _upper_share(points[:, i], n_axes, planes[node])
            for side in range(2):
                if (part := upper if side else 1 - upper) > 0:
                    nodes[depth], node_shares[depth] = children[node, side], share * part
                    depth += 1
    for patch in range(len(planes)):
        offsets[patch + 1] += offsets[patch]
    asking, patches = np.empty(len(found), np.int64), np.empty(len(found), np.int64)
    shares = np.empty(len(found), np.float32)
    for i, patch, share in found:
        at = offsets[patch]
        asking[at], patches[at], shares[at] = i, patch, share
        offsets[patch] += 1
    return asking, patches, shares
