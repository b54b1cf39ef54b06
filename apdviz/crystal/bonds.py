"""Bonds from distances, and the molecules and periodic nets that they make."""

from typing import NamedTuple

import numpy as np

from apdviz.crystal.cell import Pairs, pairs_within
from apdviz.crystal.elements import COVALENT_RADII, IS_METAL, C, H

TOLERANCE = 0.4  # Å beyond the sum of covalent radii
METAL_TOLERANCE = 0.5
METAL_OVERLAP = 1.7  # Å; no two metal atoms are closer
METAL_CARBON = 2.35  # Å; any longer, and the carbon of a chelating carboxylate would count


class Parts(NamedTuple):
    part: np.ndarray  # (atoms,) which connected part each atom is in
    dimensions: np.ndarray  # (parts,) 0 for a molecule, 1 for a chain, 2 for a layer, 3 for a net
    whole: np.ndarray  # (atoms, 3) fractional positions that keep each finite part in one piece

    @property
    def periodic(self) -> np.ndarray:
        return self.dimensions > 0


def select(pairs: Pairs, keep: np.ndarray) -> Pairs:
    return Pairs(*(column[keep] for column in pairs))


def neighbours_within(cell: np.ndarray, frac: np.ndarray, reach: float) -> Pairs:
    """Each pair in both directions, sorted by its first atom; no atom pairs with itself."""
    pairs = pairs_within(cell, frac, frac, reach)
    order = np.argsort(pairs.first * len(frac) + pairs.second, kind="stable")
    return select(pairs, order[((pairs.first != pairs.second) | (pairs.distance > 1e-6))[order]])


def close_pairs(cell: np.ndarray, numbers: np.ndarray, frac: np.ndarray) -> Pairs:
    """All that could be bonded or overlap."""
    longest = 2 * COVALENT_RADII[numbers].max(initial=0) + METAL_TOLERANCE
    return neighbours_within(cell, frac, max(longest, METAL_OVERLAP))


def find_bonds(cell: np.ndarray, numbers: np.ndarray, frac: np.ndarray) -> Pairs:
    """Each bond in both directions, sorted by its first atom."""
    return bonds_among(close_pairs(cell, numbers, frac), numbers)


def overlaps_among(pairs: Pairs, numbers: np.ndarray) -> Pairs:
    """Those closer than any bond between their elements."""
    a, b = numbers[pairs.first], numbers[pairs.second]
    limit = np.minimum(0.68 * (COVALENT_RADII[a] + COVALENT_RADII[b]), 1.4)
    limit[IS_METAL[a] & IS_METAL[b]] = METAL_OVERLAP
    limit[(a == H) | (b == H)] = 0.65
    return select(pairs, pairs.distance < limit)


def bonds_among(pairs: Pairs, numbers: np.ndarray) -> Pairs:
    radii = COVALENT_RADII[numbers]
    a, b = numbers[pairs.first], numbers[pairs.second]
    metals = IS_METAL[a].astype(int) + IS_METAL[b]
    limit = radii[pairs.first] + radii[pairs.second] + np.where(metals, METAL_TOLERANCE, TOLERANCE)
    limit[(metals == 1) & ((a == C) | (b == C))] = METAL_CARBON
    limit[((a == H) | (b == H)) & ((metals > 0) | (a == b))] = 0
    bonded = pairs.distance < limit
    # Metals that have ligands are held by those; only bare ones bond to one another.
    ligated = np.bincount(pairs.first[bonded & (metals == 1)], minlength=len(numbers)) > 0
    return select(pairs, bonded & ~((metals == 2) & (ligated[pairs.first] | ligated[pairs.second])))


def bond_ranges(bonds: Pairs, atoms: int) -> list[range]:
    """For each atom, the rows of `bonds` that start at it."""
    starts = np.searchsorted(bonds.first, np.arange(atoms + 1)).tolist()
    return list(map(range, starts, starts[1:]))


def connected_parts(frac: np.ndarray, bonds: Pairs) -> Parts:
    rows, seconds = bond_ranges(bonds, len(frac)), bonds.second.tolist()
    labels, reached_by, count = [-1] * len(frac), [-1] * len(frac), 0
    for seed in range(len(frac)):  # on lists, since arrays are slow one item at a time
        if labels[seed] >= 0:
            continue
        labels[seed], waiting = count, [seed]
        for atom in waiting:
            for row in rows[atom]:
                if labels[other := seconds[row]] < 0:
                    labels[other], reached_by[other] = count, row
                    waiting.append(other)
        count += 1
    part, whole = np.array(labels, int), _unwrapped(frac, bonds, np.array(reached_by, int))
    # A bond that is still not in one piece leads to another image of its own part.
    gaps = np.rint(whole[bonds.first] + bonds.offset - whole[bonds.second])
    spans = np.zeros((count, 3, 3))
    across = gaps.any(axis=1)
    np.add.at(spans, part[bonds.first[across]], gaps[across, :, None] * gaps[across, None, :])
    return Parts(part, (np.linalg.eigvalsh(spans) > 1e-6).sum(axis=1), whole)


def _unwrapped(frac: np.ndarray, bonds: Pairs, reached_by: np.ndarray) -> np.ndarray:
    """Each atom at the end of its path of bonds from a seed, which no bond reached (−1)."""
    back, path, reached = np.arange(len(frac)), np.zeros_like(frac), reached_by >= 0
    rows = reached_by[reached]
    back[reached], path[reached] = bonds.first[rows], bonds.offset[rows]
    while (back[back] != back).any():  # each pass doubles how far back the paths go
        back, path = back[back], path + path[back]
    return frac[back] + path


def ligands(numbers: np.ndarray, frac: np.ndarray, bonds: Pairs) -> Parts:
    """The parts that remain when every bond to a metal is cut."""
    metal = IS_METAL[numbers]
    return connected_parts(frac, select(bonds, ~metal[bonds.first] & ~metal[bonds.second]))


def members(parts: Parts) -> list[np.ndarray]:
    """The atoms of each part."""
    order = np.argsort(parts.part, kind="stable")
    ends = np.cumsum(np.bincount(parts.part)).tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
