"""Moving values between any two grids in the same cell."""

import numpy as np
from numba import njit

from apdviz.grid.periodic import Shape
from apdviz.threads import in_slabs


def _along_axes(values: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Apply one banded (new, old) matrix to each axis."""
    values, bands = np.ascontiguousarray(values), []
    for matrix in matrices:
        taps = np.argsort(-matrix, axis=1)[:, : np.count_nonzero(matrix, axis=1).max()]
        weights = np.take_along_axis(matrix, taps, axis=1)
        bands.append((taps.astype(np.uint32, "C"), weights.astype(values.dtype, "C")))
    mixed = np.empty([len(matrix) for matrix in matrices], values.dtype)
    in_slabs(lambda *span: _mix_planes(values, tuple(bands), mixed, *span), len(mixed), values.size)
    return mixed


@njit(nogil=True, cache=True)
def _mix_rows(rows: np.ndarray, taps: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for t in range(len(taps)):
        tap, weight = taps[t], weights[t]
        for n in range(len(out)):
            out[n] += weight * rows[tap, n]


@njit(nogil=True, cache=True)
def _mix_planes(values: np.ndarray, bands: tuple, mixed: np.ndarray, start: int, stop: int) -> None:
    """Each band is, for every new point, the old ones that it draws on and their weights."""
    (n1, n2, n3), (first, second, (taps, weights)) = values.shape, bands
    plane, row = np.empty(n2 * n3, values.dtype), np.empty(n3, values.dtype)
    planes, rows = values.reshape(n1, n2 * n3), plane.reshape(n2, n3)
    for i in range(start, stop):
        _mix_rows(planes, first[0][i], first[1][i], plane)
        for j in range(mixed.shape[1]):
            _mix_rows(rows, second[0][j], second[1][j], row)
            for k in range(mixed.shape[2]):
                total = weights[k, 0] * row[taps[k, 0]]
                for t in range(1, taps.shape[1]):
                    total += weights[k, t] * row[taps[k, t]]
                mixed[i, j, k] = total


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
