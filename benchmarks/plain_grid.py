"""The yardstick for a prediction: a tiled energy grid on one thread.

It is vectorised, in single precision, and skips the points inside atoms. It shares no kernel
with the product, so that making the product faster does not move it.
"""

import numpy as np
from numba import njit

from apdviz.crystal.cell import images
from apdviz.crystal.framework import Framework
from apdviz.forcefield.guests import Guest
from apdviz.forcefield.host import WALL
from apdviz.forcefield.pair import CUTOFF, mix
from apdviz.forcefield.uff import uff_parameters
from apdviz.grid.periodic import grid_shape

TILE = 6  # points along the edge of a tile, which share one list of atoms
REGION = 4 * TILE  # tiles pick their atoms from their region's list
X, Y, Z, EPSILON, SIGMA, CORE = range(6)


def plain_grid(framework: Framework, guest: Guest) -> np.ndarray:
    """In K, without the tail term."""
    values = np.empty(shape := grid_shape(framework.cell), np.float32)
    near = images(framework.cell, framework.frac, CUTOFF)
    epsilon, sigma = mix(guest, *uff_parameters(framework.numbers[near.original]))
    core = sigma * ((1 + np.sqrt(1 + WALL / epsilon)) / 2) ** (-1 / 6)
    atoms = np.array([*(near.frac @ framework.cell).T, epsilon, sigma, core], np.float32)
    for i in range(0, shape[0], REGION):
        for j in range(0, shape[1], REGION):
            _fill_column(values, framework.cell / np.array(shape)[:, None], atoms, i, j)
    return values


@njit(inline="always", fastmath=True)
def _distance_squared(atoms: np.ndarray, n: int, x: float, y: float, z: float) -> np.float32:
    dx, dy, dz = atoms[X, n] - x, atoms[Y, n] - y, atoms[Z, n] - z
    return dx * dx + dy * dy + dz * dz


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _sum_at(atoms: np.ndarray, count: int, x: float, y: float, z: float) -> np.float32:
    total = np.float32(0)
    for n in range(count):
        r_squared = _distance_squared(atoms, n, x, y, z)
        ratio = atoms[SIGMA, n] * atoms[SIGMA, n] / max(r_squared, np.float32(0.25))
        sixth = ratio * ratio * ratio
        energy = np.float32(4) * atoms[EPSILON, n] * sixth * (sixth - np.float32(1))
        total += energy if r_squared < np.float32(CUTOFF**2) else np.float32(0)
    return total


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
