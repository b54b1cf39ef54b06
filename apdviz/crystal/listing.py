"""A crystal as a file gives it: with labels, partial sites and solvent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from apdviz.crystal.bonds import bonds_among, close_pairs, overlaps_among
from apdviz.crystal.cell import Pairs
from apdviz.crystal.elements import SYMBOLS

FULL = 0.98  # occupancy from which an atom counts as always there
SAME_PLACE = 0.15  # Å; three decimals in a 50 Å cell leave symmetry copies nearly this far apart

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

    def noting_merged(self, copies: int) -> "Listing":
        note = f"Merged {copies} listed atoms that were copies of others."
        return self.noting(note) if copies else self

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
