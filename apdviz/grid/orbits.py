"""Averaging a grid over the points that symmetry makes equivalent."""

import numpy as np
from numba import njit

from apdviz.crystal.symmetry import Symmetry


class Orbits:
    """Translations are rounded to whole voxels, so only smooth fields survive this unharmed."""

    def __init__(self, symmetry: Symmetry, wanted: np.ndarray) -> None:
        """Points outside the mask `wanted` average to 0."""
        shape = np.array(wanted.shape)
        rotations = symmetry.rotations * shape[:, None] / shape
        on_grid = (rotations == np.rint(rotations)).all(axis=(1, 2))
        self.order = int(on_grid.sum())
        if self.order > 1:
            shifts = np.rint(symmetry.translations[on_grid] * shape).astype(np.int64)
            self._points, self._ends = _list_orbits(
                wanted, rotations[on_grid].astype(np.int64), shifts
            )

    def average(self, values: np.ndarray) -> np.ndarray:
        if self.order == 1:
            return values
        averaged = np.zeros(values.shape, values.dtype)
        _average(values.ravel(), self._points, self._ends, averaged.ravel())
        return averaged


@njit(nogil=True, cache=True)
def _list_orbits(wanted: np.ndarray, rotations: np.ndarray, shifts: np.ndarray) -> tuple:
    """The wanted points, orbit by orbit, and where in that list each orbit ends."""
    n1, n2, n3 = wanted.shape
    left = wanted.copy().ravel()
    points, ends = np.empty((2, np.count_nonzero(left)), np.uint32)
    count = orbits = 0
    for first in range(len(left)):
        if not left[first]:
            continue
        row, k = divmod(first, n3)
        i, j = divmod(row, n2)
        for n in range(len(shifts)):
            r = rotations
            a = _wrapped(r[n, 0, 0] * i + r[n, 0, 1] * j + r[n, 0, 2] * k + shifts[n, 0], n1)
            b = _wrapped(r[n, 1, 0] * i + r[n, 1, 1] * j + r[n, 1, 2] * k + shifts[n, 1], n2)
            c = _wrapped(r[n, 2, 0] * i + r[n, 2, 1] * j + r[n, 2, 2] * k + shifts[n, 2], n3)
            point = (a * n2 + b) * n3 + c
            if left[point]:
                left[point], points[count] = False, point
                count += 1
        ends[orbits] = count
        orbits += 1
    return points, ends[:orbits]


@njit(inline="always")
def _wrapped(index: int, size: int) -> int:
    """Quicker than a division, since the index is never far off."""
    while index < 0:
        index += size
    while index >= size:
        index -= size
    return index


@njit(nogil=True, cache=True, error_model="numpy")
def _average(values: np.ndarray, points: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    start = np.uint32(0)
    for end in ends:
        total = np.float32(0)
        for n in range(start, end):
            total += values[points[n]]
        for n in range(start, end):
            out[points[n]] = total / np.float32(end - start)
        start = end
