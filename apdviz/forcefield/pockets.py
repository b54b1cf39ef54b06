"""Closed pockets: pores that a guest could reach only over a very high barrier."""

import numpy as np
from numba import njit

from apdviz.forcefield.guests import Conditions
from apdviz.forcefield.host import WALL
from apdviz.grid.blocks import spread_blocks
from apdviz.grid.periodic import BLOCK, Grid

# In kT above the gas. The flux through such a window is under 1e-10 of that through an open one.
SEALED = 25.0


def is_sealed(escape: np.ndarray, conditions: Conditions) -> np.ndarray:
    return escape >= min(SEALED * conditions.temperature, 0.9 * WALL)


def escape_levels(energy: Grid) -> Grid:
    """For each block, the highest energy (K) on the lowest path out to an endless channel."""
    passes = _passes(energy.values).ravel()
    edges = np.flatnonzero(passes < 0.9 * WALL)
    shape = tuple(n // BLOCK for n in energy.shape)
    levels = np.full(shape, WALL, np.float32)
    _flood(passes, edges[np.argsort(passes[edges])], shape, levels.ravel())
    return Grid(energy.cell, levels)


def escape_at(escape: Grid, frac: np.ndarray) -> np.ndarray:
    fine = np.rint(frac * escape.shape * BLOCK).astype(int)
    return escape.values[tuple((fine // BLOCK % escape.shape).T)]


def block_sealed(energy: Grid, sealed: np.ndarray) -> Grid:
    return Grid(energy.cell, np.where(spread_blocks(sealed), np.float32(WALL), energy.values))


@njit(nogil=True, cache=True, fastmath={"nnan", "nsz"})
def _passes(energy: np.ndarray) -> np.ndarray:
    """(blocks..., 3): the lowest energy of a crossing into the next block on each axis."""
    n1, n2, n3 = energy.shape
    passes = np.empty((n1 // BLOCK, n2 // BLOCK, n3 // BLOCK, 3), np.float32)
    lowest = np.empty((3, n3), np.float32)  # along one row of blocks, so that the loops vectorise
    for a, b in np.ndindex(passes.shape[:2]):
        i, j, last = a * BLOCK, b * BLOCK, BLOCK - 1
        lowest[:] = np.inf
        for u in range(BLOCK):
            _lower(lowest[0], energy[i + last, j + u], energy[(i + BLOCK) % n1, j + u])
            _lower(lowest[1], energy[i + u, j + last], energy[i + u, (j + BLOCK) % n2])
            for v in range(BLOCK):
                row = energy[i + u, j + v]
                _lower(lowest[2, :-1], row, row[1:])
                lowest[2, -1] = min(lowest[2, -1], max(row[-1], row[0]))
        for c in range(n3 // BLOCK):
            k = c * BLOCK
            for axis in range(2):
                line = lowest[axis]
                passes[a, b, c, axis] = min(line[k], line[k + 1], line[k + 2])
            passes[a, b, c, 2] = lowest[2, k + last]
    return passes


@njit(inline="always")
def _lower(lowest: np.ndarray, here: np.ndarray, there: np.ndarray) -> None:
    for k in range(len(lowest)):
        lowest[k] = min(lowest[k], max(here[k], there[k]))


@njit(nogil=True, cache=True)
def _flood(passes: np.ndarray, edges: np.ndarray, shape: tuple, levels: np.ndarray) -> None:
    """Join blocks over ever higher passes. A basin is open once it meets its own periodic image."""
    count = len(levels)
    strides = (shape[1] * shape[2], shape[2], 1)
    basin, size = np.arange(count), np.ones(count, np.int64)
    ring = np.arange(count)  # the next block of the same basin
    # In which cell a block lies within its basin, 20 bits an axis.
    image = np.zeros(count, np.int64)
    is_open = np.zeros(count, np.bool_)

    def open_up(root: int, level: float) -> None:
        if not is_open[root]:
            is_open[root], block = True, root
            for _ in range(size[root]):
                levels[block], block = level, ring[block]

    for edge in edges:
        here, axis = divmod(edge, 3)
        wraps = here // strides[axis] % shape[axis] == shape[axis] - 1
        there = here + strides[axis] * (1 - wraps * shape[axis])
        gap = image[here] + (np.int64(wraps) << (20 * axis)) - image[there]
        large, small = basin[here], basin[there]
        if is_open[large] or is_open[small] or (large == small and gap):
            open_up(large, passes[edge])
            open_up(small, passes[edge])
        elif large != small:
            if size[large] < size[small]:
                large, small, gap = small, large, -gap
            block = small
            for _ in range(size[small]):
                basin[block] = large
                image[block] += gap
                block = ring[block]
            size[large] += size[small]
            ring[large], ring[small] = ring[small], ring[large]
