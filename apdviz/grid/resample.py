"""Moving values between any two grids in the same cell."""

from math import prod

import numpy as np
from numba import njit

from apdviz.grid.periodic import Shape


def _along_axes(values: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Apply one banded (new, old) matrix to each axis."""
    for axis, matrix in enumerate(matrices):
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        given = np.ascontiguousarray(values).reshape(prod(before), -1, prod(after))
        mixed = np.zeros((len(given), len(matrix), prod(after)), values.dtype)
        new, old = np.array(np.nonzero(matrix), np.uint32)
        _add_rows(given, new, old, matrix[new, old].astype(values.dtype), mixed)
        values = mixed.reshape(*before, -1, *after)
    return values


@njit(nogil=True, cache=True)
def _add_rows(
    given: np.ndarray, new: np.ndarray, old: np.ndarray, weights: np.ndarray, mixed: np.ndarray
) -> None:
    for outer in range(len(given)):
        for n in range(len(weights)):
            to, source, weight = new[n], old[n], weights[n]
            for inner in range(given.shape[2]):
                mixed[outer, to, inner] += weight * given[outer, source, inner]


def _periodic_gaps(coarse: int, fine: int) -> np.ndarray:
    """(3, coarse, fine): fine point minus coarse point, in coarse steps, for three images."""
    gaps = np.arange(fine) * coarse / fine - np.arange(coarse)[:, None]
    return gaps + coarse * np.arange(-1, 2)[:, None, None]


def recentre(values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Values that sit `shift` voxels (0 to 1) past the grid points, at the points. Cubic."""
    for axis, s in enumerate(shift):
        if s:
            nodes = np.arange(-2, 2)
            weights = np.linalg.solve(np.vander(nodes + s, increasing=True).T, [1.0, 0, 0, 0])
            rolled = (
                float(w) * np.roll(values, -n, axis) for n, w in zip(nodes, weights, strict=True)
            )
            values = np.add.reduce(list(rolled))
    return np.maximum(values, 0)


def rebin(values: np.ndarray, shape: Shape, shift: np.ndarray | None = None) -> np.ndarray:
    """Average onto the bins of another grid, by their overlap.

    The new bins are centred `shift` of their own steps past (i/n1, j/n2, k/n3).
    """
    shift = np.zeros(3) if shift is None else shift
    if values.shape == shape and not shift.any():
        return values
    matrices = []
    for new, old, offset in zip(shape, values.shape, shift, strict=True):
        gaps, half = _periodic_gaps(new, old) - offset, new / old / 2
        overlap = np.minimum(gaps + half, 0.5) - np.maximum(gaps - half, -0.5)
        matrices.append(np.maximum(overlap, 0).sum(axis=0))
    return _along_axes(values, matrices)
