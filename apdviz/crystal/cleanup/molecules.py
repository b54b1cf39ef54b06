"""Recognising a small molecule as a solvent or an ion, from its atoms and bonds alone."""

import numpy as np

from apdviz.crystal.bonds import select
from apdviz.crystal.cell import Pairs
from apdviz.crystal.elements import NUMBERS, C, F, H, N, O, count_elements, formula_text
from apdviz.crystal.listing import Listing

# Without their hydrogens: water, alcohols, acetone, THF, amides, DMSO, acetonitrile, pyridine.
SOLVENTS = {"O", "CO", "C2O", "C3O", "C4O", "C2NO", "C3NO", "C4NO", "C5NO", "C2OS", "C2N", "C5N"}
IONS = {
    *("F", "Cl", "Br", "I", "I3", "NO2", "NO3", "CO3", "ClO3", "ClO4", "O4S", "O4P", "N3"),
    *("CNS", "CNSe", "C2O4", "C4O4", "CF3O3S", "C2F3O2", "C2F6NO4S2", "C7O3S", "CO3S", "C24B"),
}
FLUORIDE_CENTRES = {"B", "P", "Si", "As"}
PYRIDINIUM_BOND, PYRIDINIUM_ANGLE = 1.375, 115.0  # Å at most, and degrees at least, at the nitrogen


def compact_formula(numbers: np.ndarray) -> str:
    return formula_text(count_elements(numbers), "")


def is_ion(listing: Listing, atoms: np.ndarray, bonds: Pairs) -> bool:
    """`bonds` are those of the molecule's own `atoms`."""
    numbers = listing.numbers[atoms]
    skeleton, elements = compact_formula(numbers[numbers != H]), set(count_elements(numbers))
    if skeleton in IONS or compact_formula(numbers) == "H3O":
        return True
    if "F" in elements and elements - {"F"} <= FLUORIDE_CENTRES:
        return True
    degree = np.bincount(bonds.first, minlength=len(listing.atoms))
    if skeleton == "C2N":
        return bool(degree[atoms][numbers == N][0] > 1)  # dimethylammonium, not acetonitrile
    if skeleton in SOLVENTS - {"C5N"}:
        return False
    if any(
        _is_charged(listing, select(bonds, bonds.first == n), degree)
        for n in atoms[degree[atoms] > 2]
    ):
        return True
    # With its hydrogens in place, a neutral molecule has an even number of electrons.
    complete = C in numbers and (H in numbers or F in numbers)
    return bool(complete and (N in numbers or (numbers == O).sum() >= 2) and numbers.sum() % 2)


def _is_charged(listing: Listing, bonds: Pairs, degree: np.ndarray) -> bool:
    """Whether the atom that these bonds start at is the centre of a charged group."""
    centre, others = listing.numbers[bonds.first[0]], listing.numbers[bonds.second]
    bare_oxygens = ((others == O) & (degree[bonds.second] == 1)).sum()
    if centre in (N, NUMBERS["P"]) and len(others) >= 4:
        return O not in others  # ammonium, phosphonium
    if centre == N and (short := (others == C) & (bonds.distance < PYRIDINIUM_BOND)).sum() == 2:
        first, second = bonds.offset[short] @ listing.cell / bonds.distance[short, None]
        return bool(first @ second < np.cos(np.radians(PYRIDINIUM_ANGLE)))
    carboxylate = centre == C and bare_oxygens == 2 and H in listing.numbers
    return bool(carboxylate or (centre == NUMBERS["S"] and bare_oxygens == 3))
