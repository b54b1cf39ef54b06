"""Adding the hydrogens of carbon atoms whose geometry leaves no doubt."""

from dataclasses import replace

import numpy as np

from apdviz.crystal.bonds import bond_ranges
from apdviz.crystal.cell import pairs_within
from apdviz.crystal.elements import COVALENT_RADII, IS_METAL, C, H, O
from apdviz.crystal.listing import Listing, new_atoms

BOND = 1.09  # Å
ROOM = 1.5  # Å that a new hydrogen needs from every atom but its carbon
# Bond lengths over the sum of covalent radii, that mark a multiple and a single bond.
DOUBLE, SINGLE = 0.985, 0.99


def add_hydrogens(listing: Listing) -> Listing:
    numbers = listing.numbers
    bonds = listing.bonds
    rows, vectors = bond_ranges(bonds, len(numbers)), bonds.offset @ listing.cell
    # Where other hydrogens were located, a bare end is more likely a lost atom than a methyl.
    saturated_too = H not in numbers
    carriers, directions = [], []
    degree = np.bincount(bonds.first, minlength=len(numbers))
    bare = (numbers == C) & (degree >= 1) & (degree <= (3 if saturated_too else 2))
    bare[bonds.first[(IS_METAL[numbers] | (numbers == H))[bonds.second]]] = False
    for atom in np.flatnonzero(bare):
        others, around = bonds.second[rows[atom]], vectors[rows[atom]]
        beyond = [vectors[row] for row in rows[others[0]] if bonds.second[row] != atom]
        new = _trigonal(around, numbers[others])
        if not new and saturated_too:
            new = _tetrahedral(around, numbers[others], beyond)
        carriers += [atom] * len(new)
        directions += new
    if not carriers:
        return _note_if_bare(listing)
    frac = listing.frac[carriers] + BOND * np.array(directions) @ np.linalg.inv(listing.cell)
    near = pairs_within(listing.cell, frac, np.vstack([listing.frac, frac]), ROOM)
    fits = np.bincount(near.first, minlength=len(frac)) <= 2  # itself and its carbon
    if not fits.any():
        return _note_if_bare(listing)
    added = new_atoms(np.full(fits.sum(), H), frac[fits] % 1 % 1)
    note = (
        f"Added {len(added)} missing hydrogen atoms on {listing.named(np.array(carriers)[fits])}."
        + (" None were added on nitrogen or oxygen." if saturated_too else "")
    )
    return replace(listing, atoms=np.concatenate([listing.atoms, added])).noting(note)


def _note_if_bare(listing: Listing) -> Listing:
    if C in listing.numbers and H not in listing.numbers and listing.declared.get("H"):
        return listing.noting("The file lists no hydrogen, and geometry does not show where it is.")
    return listing


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _stretch(around: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(around, axis=1) / (COVALENT_RADII[C] + COVALENT_RADII[others])


def _trigonal(around: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    """The hydrogen of an aromatic, vinyl or formyl carbon."""
    if (
        len(around) != 2
        or sorted(others) == [C, O]
        and _stretch(around, others)[others == O] < 0.94
    ):
        return []  # the last is half a carboxylate as often as an aldehyde
    units = _unit(around)
    bent = np.cos(np.radians(140)) < units[0] @ units[1] < np.cos(np.radians(98))
    return [-_unit(units.sum(axis=0))] if bent and _stretch(around, others).min() < DOUBLE else []


def _tetrahedral(
    around: np.ndarray, others: np.ndarray, beyond: list[np.ndarray]
) -> list[np.ndarray]:
    """The hydrogens of CH, CH2 or a staggered CH3."""
    if _stretch(around, others).min() < SINGLE:
        return []
    units = _unit(around)
    outward = -_unit(units.sum(axis=0))
    if len(units) == 3:
        return [outward] if np.linalg.norm(units.sum(axis=0)) > 0.7 else []  # 1 if ideal, 0 if flat
    if len(units) == 2:
        if units[0] @ units[1] < np.cos(np.radians(122)):
            return []
        normal = _unit(np.cross(*units))
        return [outward / 3**0.5 + sign * normal * (2 / 3) ** 0.5 for sign in (1, -1)]
    if not beyond:
        return []
    side = _unit(np.cross(outward, beyond[0]))
    away = np.cross(outward, side)
    turns = 2 * np.pi * np.arange(3) / 3
    return [outward / 3 + 8**0.5 / 3 * (np.cos(t) * away + np.sin(t) * side) for t in turns]
