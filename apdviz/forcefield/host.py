"""The energy of one guest in the empty framework, in K."""

import numpy as np
from numba import njit

from apdviz.crystal.cell import images, wrap
from apdviz.crystal.framework import Framework
from apdviz.forcefield.guests import Guest
from apdviz.forcefield.pair import CUTOFF, mix, pair_energy, tail_integral
from apdviz.forcefield.uff import uff_parameters
from apdviz.grid.periodic import SPACING, Grid, grid_shape
from apdviz.threads import thread_map

# Where one atom alone repels by more than this (K), the grid holds it and skips the sum.
WALL = 40_000.0
TILE = 6  # points along the edge of a tile, which share one list of atoms
REGION = 4 * TILE  # tiles pick their atoms from their region's list

# Rows of the atom table. Rows rather than columns let the sums vectorise.
X, Y, Z, EPSILON, SIGMA, CORE = range(6)


def host_tail(framework: Framework, guest: Guest) -> float:
    return float(tail_integral(*mix(guest, *uff_parameters(framework.numbers))).sum()) / (
        framework.volume
    )


def energies_at(framework: Framework, guest: Guest, frac: np.ndarray, tail: bool) -> np.ndarray:
    """The direct host-guest sum at fractional positions (n, 3)."""
    cart = (wrap(np.reshape(frac, (-1, 3))) @ framework.cell).astype(np.float32)
    energies = _sum_at_points(_atom_table(framework, guest), cart)
    return energies + (host_tail(framework, guest) if tail else 0.0)


def energy_grid(framework: Framework, guest: Guest, tail: bool, spacing: float = SPACING) -> Grid:
    shape = grid_shape(framework.cell, spacing)
    atoms = _atom_table(framework, guest)
    steps = framework.cell / np.array(shape)[:, None]
    values = np.empty(shape, np.float32)
    columns = [(i, j) for i in range(0, shape[0], REGION) for j in range(0, shape[1], REGION)]
    thread_map(lambda column: _fill_column(values, steps, atoms, *column), columns)
    if tail:
        values += host_tail(framework, guest)
    return Grid(framework.cell, values)


def _atom_table(framework: Framework, guest: Guest) -> np.ndarray:
    near = images(framework.cell, framework.frac, CUTOFF)
    epsilon, sigma = mix(guest, *uff_parameters(framework.numbers[near.original]))
    core = sigma * ((1 + np.sqrt(1 + WALL / epsilon)) / 2) ** (-1 / 6)
    table = np.vstack([(near.frac @ framework.cell).T, epsilon, sigma, core])
    return np.ascontiguousarray(table, np.float32)


@njit(inline="always", fastmath=True)
def _distance_squared(atoms: np.ndarray, n: int, x: float, y: float, z: float) -> np.float32:
    dx, dy, dz = atoms[X, n] - x, atoms[Y, n] - y, atoms[Z, n] - z
    return dx * dx + dy * dy + dz * dz


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _sum_at(atoms: np.ndarray, count: int, x: float, y: float, z: float) -> np.float32:
    total = np.float32(0)
    for n in range(count):
        r_squared = _distance_squared(atoms, n, x, y, z)
        total += pair_energy(r_squared, atoms[EPSILON, n], atoms[SIGMA, n])
    return total


@njit(nogil=True, cache=True)
def _sum_at_points(atoms: np.ndarray, cart: np.ndarray) -> np.ndarray:
    energies = np.empty(len(cart))
    for n in range(len(cart)):
        energies[n] = _sum_at(atoms, atoms.shape[1], cart[n, 0], cart[n, 1], cart[n, 2])
    return energies


@njit(inline="always", fastmath=True)
def _position(steps: np.ndarray, i: float, j: float, k: float) -> tuple:
    return (
        np.float32(i * steps[0, 0] + j * steps[1, 0] + k * steps[2, 0]),
        np.float32(i * steps[0, 1] + j * steps[1, 1] + k * steps[2, 1]),
        np.float32(i * steps[0, 2] + j * steps[1, 2] + k * steps[2, 2]),
    )


@njit(nogil=True, cache=True, fastmath=True)
def _select(atoms: np.ndarray, count: int, centre: tuple, reach: float, chosen: np.ndarray) -> int:
    """Copy the atoms within `reach` of `centre` to the front of `chosen`; return their number."""
    found = 0
    x, y, z = centre
    for n in range(count):
        if _distance_squared(atoms, n, x, y, z) < reach * reach:
            for row in range(6):
                chosen[row, found] = atoms[row, n]
            found += 1
    return found


@njit(nogil=True, cache=True, fastmath=True)
def _fill_column(
    values: np.ndarray, steps: np.ndarray, atoms: np.ndarray, i0: int, j0: int
) -> None:
    """Fill the regions that start at (i0, j0), all the way along the third axis."""
    n1, n2, n3 = values.shape
    diagonal = 0.0
    for j, k in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        x, y, z = _position(steps, 1, j, k)
        diagonal = max(diagonal, np.sqrt(x * x + y * y + z * z))
    half = (REGION - 1) / 2
    regional = np.empty_like(atoms)
    # Spare columns, for padding to whole vectors.
    local = np.zeros((6, atoms.shape[1] + 64), np.float32)
    touching = np.empty_like(atoms)
    for k0 in range(0, n3, REGION):
        centre = _position(steps, i0 + half, j0 + half, k0 + half)
        count = _select(atoms, atoms.shape[1], centre, CUTOFF + half * diagonal, regional)
        for i in range(i0, min(i0 + REGION, n1), TILE):
            for j in range(j0, min(j0 + REGION, n2), TILE):
                for k in range(k0, min(k0 + REGION, n3), TILE):
                    _fill_tile(values, steps, i, j, k, diagonal, regional, count, local, touching)


@njit(nogil=True, cache=True, fastmath=True)
def _fill_tile(
    values: np.ndarray,
    steps: np.ndarray,
    i0: int,
    j0: int,
    k0: int,
    diagonal: float,
    regional: np.ndarray,
    regional_count: int,
    local: np.ndarray,
    touching: np.ndarray,
) -> None:
    half = (TILE - 1) / 2
    centre, radius = _position(steps, i0 + half, j0 + half, k0 + half), half * diagonal
    largest_core = 0.0
    for n in range(regional_count):
        largest_core = max(largest_core, regional[CORE, n])
    touching_count = _select(regional, regional_count, centre, largest_core + radius, touching)
    count = -1  # many tiles lie wholly inside atoms and never need their list
    for i in range(i0, min(i0 + TILE, values.shape[0])):
        for j in range(j0, min(j0 + TILE, values.shape[1])):
            for k in range(k0, min(k0 + TILE, values.shape[2])):
                x, y, z = _position(steps, i, j, k)
                values[i, j, k] = WALL
                for n in range(touching_count):
                    if _distance_squared(touching, n, x, y, z) < touching[CORE, n] ** 2:
                        break
                else:
                    if count < 0:
                        found = _select(regional, regional_count, centre, CUTOFF + radius, local)
                        count = (found + 63) // 64 * 64
                        local[EPSILON, found:count] = 0
                    values[i, j, k] = min(_sum_at(local, count, x, y, z), WALL)
