"""Partial charges by EQeq: Wilmer, Kim and Snurr, J. Phys. Chem. Lett. 3, 2506 (2012)."""

import numpy as np
from pymatgen.core import Element

from apdviz.crystal.elements import IS_METAL, H
from apdviz.crystal.framework import Framework
from apdviz.deformation.fields.ewald import COULOMB, near_pairs, potential_matrix
from apdviz.errors import InputError

SCREENING = 0.6  # one over the method's dielectric constant, 1.67
HYDROGEN_AFFINITY = -2.0  # eV; the method's, to keep hydrogen from turning negative
# A metal's energy is expanded round its usual charge in MOFs. Other metals take 3.
CHARGE_CENTRES = {
    symbol: charge
    for charge, symbols in (
        (1, "Li Na K Rb Cs Ag Au Tl"),
        (2, "Be Mg Ca Sr Ba Mn Fe Co Ni Cu Zn Cd Hg Pd Pt Pb Ru Rh Sn"),
        (4, "Ti V Zr Hf Th U Np Pu Mo W Nb Ta Re Ge"),
    )
    for symbol in symbols.split()
}


def _expansion(number: int) -> tuple[float, float]:
    """The slope at no charge and the curvature of an atom's energy against its charge, in eV."""
    element = Element.from_Z(number)
    centre = CHARGE_CENTRES.get(element.symbol, 3) if IS_METAL[number] else 0
    affinity = HYDROGEN_AFFINITY if number == H else element.data.get("Electron affinity")
    steps = [affinity, *element.data.get("Ionization energies", ())][centre : centre + 2]
    if len(steps) < 2 or None in steps:
        raise InputError(f"EQeq lacks ionisation energies for {element}. Put charges in the CIF.")
    hardness = steps[1] - steps[0]
    return (steps[0] + steps[1]) / 2 - centre * hardness, hardness


def eqeq_charges(framework: Framework) -> np.ndarray:
    """They sum to zero."""
    elements, which = np.unique(framework.numbers, return_inverse=True)
    slope, hardness = np.array([_expansion(int(number)) for number in elements])[which].T
    pairs = near_pairs(framework.cell, framework.frac, framework.frac)
    matrix, r = potential_matrix(framework.cell, framework.frac, pairs), pairs.distance
    # Orbitals overlap, which takes the pole out of 1/r.
    a = np.sqrt(hardness[pairs.first] * hardness[pairs.second]) / COULOMB
    overlap = np.exp(-((a * r) ** 2)) * (2 * a - a * a * r - 1 / r)
    np.add.at(matrix, (pairs.first, pairs.second), overlap)
    matrix = SCREENING * COULOMB * matrix + np.diag(hardness)
    free, per_volt = np.linalg.solve(matrix, np.column_stack([-slope, np.ones_like(slope)])).T
    return free - per_volt * free.sum() / per_volt.sum()
