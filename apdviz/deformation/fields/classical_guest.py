"""A classical guest's energy: with the framework, with its own images, and to keep its shape."""

import numpy as np

from apdviz.deformation.fields.ewald import ALPHA, COULOMB, near_pairs, screened, waves
from apdviz.deformation.molecules import Molecule
from apdviz.forcefield.uff import uff_parameters
from apdviz.units import ENERGY_UNITS, KJ_MOL_PER_KELVIN

EV_PER_KELVIN = KJ_MOL_PER_KELVIN * ENERGY_UNITS["eV"]
STIFFNESS = 100.0  # eV/Å². The models are rigid; this lets them give way by about 1 meV.


def guest_terms(
    cell: np.ndarray,
    positions: np.ndarray,
    host_numbers: np.ndarray,
    host_charges: np.ndarray,
    molecule: Molecule,
) -> tuple[float, np.ndarray]:
    """Energy (eV) and forces. The guest's atoms come last, in one piece.

    As in the paper, the framework's charges do not act on one another.
    """
    count = len(host_numbers)
    charges = np.append(host_charges, molecule.charges)
    epsilon, sigma = map(
        np.append, uff_parameters(host_numbers), (molecule.epsilon, molecule.sigma)
    )
    frac = positions @ np.linalg.inv(cell)
    pairs = near_pairs(cell, frac[count:], frac)
    i, j, r, vector = pairs.first + count, pairs.second, pairs.distance, pairs.offset @ cell
    bonded = (j >= count) & (abs(vector - positions[j] + positions[i]).max(axis=1) < 1e-6)
    depth = 4 * EV_PER_KELVIN * np.sqrt(epsilon[i] * epsilon[j]) * ~bonded
    sixth = ((sigma[i] + sigma[j]) / 2 / r) ** 6
    coulomb, coulomb_slope = screened(r)
    product = COULOMB * charges[i] * charges[j]
    stretch = np.zeros_like(r)
    ends = molecule.positions[i[bonded] - count], molecule.positions[j[bonded] - count]
    stretch[bonded] = r[bonded] - np.linalg.norm(ends[0] - ends[1], axis=1)
    energies = depth * sixth * (sixth - 1) + product * (coulomb - bonded / r)
    slopes = depth * sixth * (6 - 12 * sixth) / r + product * (coulomb_slope + bonded / r**2)
    share = np.where(j >= count, 0.5, 1.0)  # those within the guest are listed both ways
    energy = float(share @ (energies + STIFFNESS / 2 * stretch**2))
    pull = (share * (slopes + STIFFNESS * stretch) / r)[:, None] * vector
    forces = np.zeros_like(positions)
    np.add.at(forces, i, pull)
    np.add.at(forces, j, -pull)
    if molecule.name == "CO2":
        # Springs along a line do not resist bending it.
        lever = np.array([1, -0.5, -0.5])
        bend = lever @ positions[count:]
        energy += STIFFNESS / 2 * bend @ bend
        forces[count:] -= STIFFNESS * lever[:, None] * bend
    far_energy, far_forces = _reciprocal(cell, positions, charges, count)
    return energy + far_energy, forces + far_forces


def _reciprocal(
    cell: np.ndarray, positions: np.ndarray, charges: np.ndarray, count: int
) -> tuple[float, np.ndarray]:
    vectors, weights = waves(cell)
    terms = charges[:, None] * np.exp(1j * (positions @ vectors.T))
    host, guest = terms[:count].sum(axis=0), terms[count:].sum(axis=0)
    energy = weights @ (guest * (host + guest / 2).conj()).real
    energy -= ALPHA / np.sqrt(np.pi) * (charges[count:] ** 2).sum()
    terms[:count] *= guest.conj()
    terms[count:] *= (host + guest).conj()
    return COULOMB * float(energy), COULOMB * (terms.imag * weights) @ vectors
