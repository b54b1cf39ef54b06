"""Filling a cell from its asymmetric unit."""

import numpy as np

from apdviz.crystal.cell import pairs_within, wrap
from apdviz.crystal.framework import check_size
from apdviz.crystal.listing import SAME_PLACE, clusters
from apdviz.errors import InputError

MAX_COPIES = 3_000_000  # listed atoms times operators
MAX_CROWDING = 10.0  # listed sites per Å³; diamond has 0.18


def expand(
    cell: np.ndarray, frac: np.ndarray, kinds: np.ndarray, operators: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the cell by (n, 4, 4) operators, merging copies of one kind that land in one place.

    Gives, for each atom of the cell, the listed atom that it comes from and its position.
    """
    check_size(cell, len(frac))
    if len(frac) * len(operators) > MAX_COPIES:
        raise InputError(f"{len(frac):,} atoms times {len(operators)} operators is past the limit.")
    copies = np.einsum("oij,aj->aoi", operators[:, :3, :3], frac) + operators[:, :3, 3]
    parent, copies = np.repeat(np.arange(len(frac)), len(operators)), wrap(copies.reshape(-1, 3))
    kind = np.unique(kinds, return_inverse=True)[1][parent]
    # Exact copies go first, or a special position would make thousands of pairs.
    keys = kind * 10**12 + np.rint(copies * 1e4).astype(int) % 10**4 @ [10**8, 10**4, 1]
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    parent, copies, kind = parent[distinct], copies[distinct], kind[distinct]
    _check_crowding(cell, copies)
    near = pairs_within(cell, copies, copies, SAME_PLACE)
    same = kind[near.first] == kind[near.second]
    first, second = near.first[same], near.second[same]
    kept = np.unique(clusters(len(copies), first, second), return_index=True)[1]
    # The mean of an atom's own copies is the exact special position.
    own = parent[first] == parent[second]
    shift = np.zeros_like(copies)
    np.add.at(shift, first[own], near.offset[same][own])
    copies = copies + shift / np.bincount(first[own], minlength=len(copies))[:, None]
    check_size(cell, len(kept))
    return parent[kept], wrap(copies[kept])


def _check_crowding(cell: np.ndarray, frac: np.ndarray) -> None:
    """Pair searches take quadratic time on a heap of atoms, which no crystal has."""
    boxes = np.unique(np.floor(frac @ cell / 4) @ [2**32, 2**16, 1], return_counts=True)[1]
    if boxes.max(initial=0) > 2000 or len(frac) > MAX_CROWDING * abs(np.linalg.det(cell)):
        raise InputError(
            "The atoms lie on top of one another. Check the cell, and that coordinates are "
            "fractional where the file says so."
        )
