"""The energy of one guest in the empty framework, in K."""

import numpy as np
from numba import njit

from apdviz.crystal.cell import images, wrap
from apdviz.crystal.framework import Framework
from apdviz.forcefield.guests import Guest
from apdviz.forcefield.pair import CUTOFF, coefficients, mix, pair_energy, tail_integral
from apdviz.forcefield.uff import uff_parameters
from apdviz.grid.periodic import SPACING, Grid, grid_shape
from apdviz.grid.spheres import outside_spheres
from apdviz.threads import thread_map

# Where one atom alone repels by more than this (K), the grid holds it and skips the sum.
WALL = 40_000.0
TILE = 6  # points along the edge of a tile, which share one list of atoms
REGION = 3 * TILE  # tiles pick their atoms from their region's list
LANES = 64  # lists are padded to whole vectors, with atoms that are out of reach
FAR_AWAY = 1e3  # Å

# Rows of the atom table. Rows rather than columns let the sums vectorise.
X, Y, Z, REPULSION, ATTRACTION = range(5)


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
    atoms, steps = _atom_table(framework, guest), framework.cell / np.array(shape)[:, None]
    offset = np.float32(host_tail(framework, guest) if tail else 0)
    epsilon, sigma = mix(guest, *uff_parameters(framework.numbers))
    cores = sigma * ((1 + np.sqrt(1 + WALL / epsilon)) / 2) ** (-1 / 6)
    is_open = outside_spheres(framework.cell, shape, framework.frac, cores)
    values = np.empty(shape, np.float32)
    columns = [(i, j) for i in range(0, shape[0], REGION) for j in range(0, shape[1], REGION)]
    thread_map(lambda at: _fill_column(values, is_open, steps, atoms, offset, *at), columns)
    return Grid(framework.cell, values)


def _atom_table(framework: Framework, guest: Guest) -> np.ndarray:
    near = images(framework.cell, framework.frac, CUTOFF)
    strengths = np.array(coefficients(*mix(guest, *uff_parameters(framework.numbers))))
    return np.array([*(near.frac @ framework.cell).T, *strengths[:, near.original]], np.float32)


@njit(inline="always", fastmath=True)
def _distance_squared(atoms: np.ndarray, n: int, x: float, y: float, z: float) -> np.float32:
    dx, dy, dz = atoms[X, n] - x, atoms[Y, n] - y, atoms[Z, n] - z
    return dx * dx + dy * dy + dz * dz


@njit(inline="always", fastmath=True, error_model="numpy")
def _sum_at(atoms: np.ndarray, count: int, x: float, y: float, z: float) -> np.float32:
    total = np.float32(0)
    for n in range(count):
        r_squared = _distance_squared(atoms, n, x, y, z)
        total += pair_energy(r_squared, atoms[REPULSION, n], atoms[ATTRACTION, n])
    return total


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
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
def _select(
    atoms: np.ndarray, count: int, centre: tuple, reach: float, chosen: np.ndarray, room: np.ndarray
) -> int:
    """Copy the atoms within `reach` of `centre` to the front of `chosen`; return their number."""
    x, y, z = centre
    limit, found = np.float32(reach * reach), np.uint32(0)
    for n in range(count):
        room[n] = _distance_squared(atoms, n, x, y, z) < limit
    for n in range(count):  # without a branch, which would be guessed wrong half of the time
        near = room[n]
        room[found] = n
        found = np.uint32(found + near)
    for row in range(5):
        source, target = atoms[row], chosen[row]
        for n in range(found):
            target[n] = source[room[n]]
    padded = (int(found) + LANES - 1) // LANES * LANES
    chosen[X, found:padded] = x + FAR_AWAY
    return padded


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _fill_column(
    values: np.ndarray,
    is_open: np.ndarray,
    steps: np.ndarray,
    atoms: np.ndarray,
    offset: np.float32,
    i0: int,
    j0: int,
) -> None:
    """Fill the regions that start at (i0, j0), all the way along the third axis."""
    n1, n2, n3 = values.shape
    i1, j1 = min(i0 + REGION, n1), min(j0 + REGION, n2)
    values[i0:i1, j0:j1] = WALL + offset
    regional = np.zeros((5, atoms.shape[1] + 2 * LANES), np.float32)
    local, room = regional.copy(), np.empty(regional.shape[1], np.uint32)
    points = np.empty((TILE**3, 3), np.int64)
    for k0 in range(0, n3, REGION):
        centre, radius = _enclosing(steps, i0, j0, k0, REGION)
        in_region = _select(atoms, atoms.shape[1], centre, CUTOFF + radius, regional, room)
        for i in range(i0, i1, TILE):
            for j in range(j0, j1, TILE):
                for k in range(k0, min(k0 + REGION, n3), TILE):
                    found = _open_points(is_open, i, j, k, points)
                    if found:
                        centre, radius = _enclosing(steps, i, j, k, TILE)
                        count = _select(regional, in_region, centre, CUTOFF + radius, local, room)
                        for n in range(found):
                            a, b, c = points[n, 0], points[n, 1], points[n, 2]
                            x, y, z = _position(steps, a, b, c)
                            energy = _sum_at(local, count, x, y, z)
                            values[a, b, c] = (energy if energy < WALL else WALL) + offset


@njit(nogil=True, cache=True)
def _open_points(is_open: np.ndarray, i0: int, j0: int, k0: int, points: np.ndarray) -> int:
    """List those of one tile; return their number."""
    found = 0
    for i in range(i0, min(i0 + TILE, is_open.shape[0])):
        for j in range(j0, min(j0 + TILE, is_open.shape[1])):
            for k in range(k0, min(k0 + TILE, is_open.shape[2])):
                if is_open[np.uint32(i), np.uint32(j), np.uint32(k)]:
                    points[found, 0], points[found, 1], points[found, 2] = i, j, k
                    found += 1
    return found


@njit(nogil=True, cache=True, fastmath=True)
def _enclosing(steps: np.ndarray, i: int, j: int, k: int, edge: int) -> tuple:
    """The centre and radius of a sphere round the box of points that starts at (i, j, k)."""
    half, radius = (edge - 1) / 2, 0.0
    for b, c in ((half, half), (half, -half), (-half, half), (-half, -half)):
        x, y, z = _position(steps, half, b, c)
        radius = max(radius, np.sqrt(x * x + y * y + z * z))
    return _position(steps, i + half, j + half, k + half), radius
