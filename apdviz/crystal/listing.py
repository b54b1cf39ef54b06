"""A crystal as a file gives it: with labels, partial sites and solvent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from apdviz.crystal.bonds import bonds_among, close_pairs, overlaps_among
from apdviz.crystal.cell import Pairs, pairs_within, wrap
from apdviz.crystal.elements import SYMBOLS
from apdviz.crystal.framework import check_size
from apdviz.errors import InputError

FULL = 0.98  # occupancy from which an atom counts as always there
SAME_PLACE = 0.15  # Å; three decimals in a 50 Å cell leave symmetry copies nearly this far apart
MAX_COPIES = 3_000_000  # listed atoms times operators
MAX_CROWDING = 10.0  # listed sites per Å³; diamond has 0.18

ATOM = np.dtype(
    [
        ("label", "U16"),
        ("number", int),
        ("frac", float, 3),
        ("occupancy", float),
        ("assembly", "U8"),  # of disorder; empty if none
        ("group", "U8"),
        ("charge", float),  # NaN if the file gives none
    ]
)


@dataclass(frozen=True, eq=False)
class Listing:
    cell: np.ndarray
    atoms: np.ndarray  # of dtype ATOM
    name: str
    declared: Mapping[str, float] = field(default_factory=dict)  # the file's own formula
    declared_ions: tuple[Mapping[str, float], ...] = ()  # its charged, finite parts
    notes: tuple[str, ...] = ()

    @property
    def numbers(self) -> np.ndarray:
        return self.atoms["number"]

    @property
    def frac(self) -> np.ndarray:
        return self.atoms["frac"]

    @property
    def content(self) -> dict[str, float]:
        """Atoms per cell by element, weighted by occupancy."""
        totals = np.bincount(self.numbers, self.atoms["occupancy"])
        return {SYMBOLS[number]: float(totals[number]) for number in np.flatnonzero(totals)}

    @cached_property
    def bonds(self) -> Pairs:
        return bonds_among(self._close_pairs, self.numbers)

    @cached_property
    def overlaps(self) -> Pairs:
        return overlaps_among(self._close_pairs, self.numbers)

    @cached_property
    def _close_pairs(self) -> Pairs:
        return close_pairs(self.cell, self.numbers, self.frac)

    def only(self, keep: np.ndarray) -> "Listing":
        """Itself if the mask keeps every atom, so that its bonds are not found again."""
        return self if keep.all() else replace(self, atoms=self.atoms[keep])

    def noting(self, *notes: str) -> "Listing":
        return replace(self, notes=self.notes + notes)

    def named(self, chosen: np.ndarray) -> str:
        """The labels of some atoms, for a message."""
        labels = list(dict.fromkeys(self.atoms["label"][chosen]))
        return ", ".join(labels[:6]) + (f" and {len(labels) - 6} more" if len(labels) > 6 else "")


def new_atoms(numbers: np.ndarray, frac: np.ndarray) -> np.ndarray:
    """Fully occupied atoms, labelled by element and position in the list."""
    atoms = np.zeros(len(numbers), ATOM)
    atoms["number"], atoms["frac"], atoms["occupancy"] = numbers, np.reshape(frac, (-1, 3)), 1
    atoms["charge"] = np.nan
    atoms["label"] = [f"{SYMBOLS[number]}{n + 1}" for n, number in enumerate(numbers)]
    return atoms


def clusters(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` items, the number of the cluster that these links put it in."""
    if (first == second).all():
        return np.arange(count)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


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
