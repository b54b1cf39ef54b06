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
    above = np.flatnonzero(values > floor)
    tops, saddles = _descend(grid.values, above[np.argsort(-values[above])])
    index = np.column_stack(np.unravel_index(tops, grid.shape))
    offset, height = _refine(grid.values, index)
    order = np.argsort(-height, kind="stable")
    saddles *= height / values[tops]
    return Peaks(wrap((index + offset) / grid.shape)[order], height[order], saddles[order])


@njit(nogil=True, cache=True)
def _descend(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lower a level through the voxels in `order`, and watch islands appear and join."""
    n1, n2, n3 = values.shape
    island = np.full(values.shape, -1, np.int32)
    tops, saddles = np.empty(len(order), np.int64), np.zeros(len(order))
    joined = np.arange(len(order), dtype=np.int32)  # islands are numbered from the highest down
    count = 0
    for voxel in order:
        i, j, k = voxel // (n2 * n3), voxel // n3 % n2, voxel % n3
        highest = -1
        for a in (i - 1, i, (i + 1) % n1):
            for b in (j - 1, j, (j + 1) % n2):
                for c in (k - 1, k, (k + 1) % n3):
                    other = island[a, b, c]
                    if other < 0:
                        continue
                    while joined[other] != other:
                        joined[other] = joined[joined[other]]
                        other = joined[other]
                    if highest >= 0 and other != highest:
                        lower, other = max(other, highest), min(other, highest)
                        joined[lower], saddles[lower] = other, values[i, j, k]
                    highest = other
        if highest < 0:
            tops[count], highest = voxel, count
            count += 1
        island[i, j, k] = highest
    return tops[:count], saddles[:count]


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
