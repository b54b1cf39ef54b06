"""The maxima of a periodic grid, and how far each stands above its surroundings."""

from typing import NamedTuple

import numpy as np
from numba import njit

from apdviz.crystal.cell import wrap
from apdviz.grid.periodic import Grid


class Peaks(NamedTuple):
    """Highest first."""

    frac: np.ndarray  # (n, 3)
    height: np.ndarray
    saddle: np.ndarray  # the height of the pass to a higher peak; 0 if it is below the floor


def find_peaks(grid: Grid, floor: float) -> Peaks:
    """Every maximum above `floor`, refined below the voxel."""
    values = grid.values.ravel()
    basin, tops = _basins(grid.values, float(floor))
    pairs, passes = _passes(grid.values, basin)
    # Sorted here, since numba takes seconds to compile a sort.
    falling, ranking = np.argsort(-passes, kind="stable"), np.argsort(-values[tops], kind="stable")
    saddles = _saddles(values[tops], pairs[falling], passes[falling])[ranking]
    tops = tops[ranking]
    index = np.column_stack(np.unravel_index(tops, grid.shape))
    offset, height = _refine(grid.values, index)
    order = np.argsort(-height, kind="stable")
    saddles *= height / values[tops]
    return Peaks(wrap((index + offset) / grid.shape)[order], height[order], saddles[order])


@njit(nogil=True, cache=True)
def _passes(values: np.ndarray, basin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of basins that touch, and the height of the highest pass between them."""
    passes: dict = {(0, 0): np.float32(0)}  # a first entry tells numba the types
    for i, j, k in np.ndindex(values.shape):
        here = basin[i, j, k]
        if here < 0:
            continue
        for a in (i - 1, i):
            for b in (j - 1, j, _next(j, values.shape[1])):
                for c in (k - 1, k, _next(k, values.shape[2])):
                    there = basin[a, b, c]
                    if there >= 0 and there != here:
                        pair = (min(here, there), max(here, there))
                        height = min(values[i, j, k], values[a, b, c])
                        passes[pair] = max(height, passes[pair]) if pair in passes else height
    pairs, heights = np.empty((len(passes), 2), np.int64), np.empty(len(passes))
    for n, (pair, height) in enumerate(passes.items()):
        pairs[n, 0], pairs[n, 1], heights[n] = pair[0], pair[1], height
    return pairs, heights


@njit(nogil=True, cache=True)
def _saddles(tops: np.ndarray, pairs: np.ndarray, passes: np.ndarray) -> np.ndarray:
    """Lower a level through the passes: where two islands join, the lower top has its saddle."""
    joined, saddles = np.arange(len(tops)), np.zeros(len(tops))
    for n in range(len(passes)):
        higher, lower = _root(joined, pairs[n, 0]), _root(joined, pairs[n, 1])
        if higher != lower:
            if (tops[higher], higher) < (tops[lower], lower):
                higher, lower = lower, higher
            joined[lower], saddles[lower] = higher, passes[n]
    return saddles


@njit(nogil=True, cache=True)
def _basins(values: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """For each voxel above `floor`, the number of the top that its steepest ascent ends at."""
    n1, n2, n3 = values.shape
    # While climbing: the next voxel up, or −2 less the number of a top that is known.
    basin = np.full(values.size, -1, np.int32)
    tops = [0][:0]  # empty, but numba can tell its type
    for i, j, k in np.ndindex(values.shape):
        height = values[i, j, k]
        if height <= floor:
            continue
        best = own = (i * n2 + j) * n3 + k
        for a in (_previous(i, n1), i, _next(i, n1)):
            for b in (_previous(j, n2), j, _next(j, n2)):
                for c in (_previous(k, n3), k, _next(k, n3)):
                    # Ties go to the later voxel, so that a plateau has one top.
                    voxel, other = (a * n2 + b) * n3 + c, values[a, b, c]
                    if other > height or (other == height and voxel > best):
                        best, height = voxel, other
        basin[own] = best if best != own else -2 - len(tops)
        if best == own:
            tops.append(own)
    for start in range(len(basin)):
        end = start
        while basin[end] >= 0:
            end = basin[end]
        voxel = start
        while voxel != end:
            following = basin[voxel]
            basin[voxel] = basin[end]
            voxel = following
    for voxel in range(len(basin)):
        basin[voxel] = -2 - basin[voxel]
    return basin.reshape(values.shape), np.array(tops, np.int64)


@njit(inline="always")
def _next(index: int, size: int) -> int:
    return index + 1 if index + 1 < size else 0


@njit(inline="always")
def _previous(index: int, size: int) -> int:
    return index - 1 if index else size - 1


@njit(inline="always")
def _root(joined: np.ndarray, island: int) -> int:
    while joined[island] != island:
        joined[island] = joined[joined[island]]
        island = joined[island]
    return island


def _refine(values: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top of the Gaussian that best fits the 27 voxels round each peak."""
    steps = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    around = values[tuple(np.moveaxis((index[:, None] + steps) % values.shape, -1, 0))]
    centre = around[:, 13:14].astype(float)
    logs = np.log(np.maximum(around / centre, 1e-3))
    terms = np.hstack([steps, (steps[:, :, None] * steps[:, None, :]).reshape(27, 9) / 2])
    fit = logs @ np.linalg.pinv(terms).T
    slope, curvature = fit[:, :3], fit[:, 3:].reshape(-1, 3, 3)
    is_top = np.linalg.eigvalsh(curvature).max(axis=1) < -1e-6
    curvature[~is_top] = -np.eye(3)
    offset = -np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
    offset[~is_top] = 0
    offset /= np.maximum(abs(offset).max(axis=1, keepdims=True), 1)
    return offset, centre[:, 0] * np.exp((slope * offset).sum(axis=1) / 2)
