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
            self._orbit, sizes = _label(wanted, rotations[on_grid].astype(np.int64), shifts)
            self._shares = (1 / np.maximum(sizes, 1) * (sizes > 0)).astype(np.float32)

    def average(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """`out` is room that may be used for the result."""
        if self.order == 1:
            return values
        out = np.empty_like(values) if out is None else out
        _average(values.ravel(), self._orbit.ravel(), self._shares, out.ravel())
        return out


@njit(nogil=True, cache=True)
def _label(wanted: np.ndarray, rotations: np.ndarray, shifts: np.ndarray) -> tuple:
    """Orbit 0 is the unwanted points."""
    n1, n2, n3 = wanted.shape
    orbit = np.zeros(wanted.shape, np.int32)
    sizes = [0]
    for i, j, k in np.ndindex(wanted.shape):
        if wanted[i, j, k] and not orbit[i, j, k]:
            orbit[i, j, k], size = len(sizes), 1
            for n in range(len(shifts)):
                r, t = rotations[n], shifts[n]
                a = (r[0, 0] * i + r[0, 1] * j + r[0, 2] * k + t[0]) % n1
                b = (r[1, 0] * i + r[1, 1] * j + r[1, 2] * k + t[1]) % n2
                c = (r[2, 0] * i + r[2, 1] * j + r[2, 2] * k + t[2]) % n3
                if wanted[a, b, c] and not orbit[a, b, c]:
                    orbit[a, b, c] = len(sizes)
                    size += 1
            sizes.append(size)
    return orbit, np.array(sizes)


@njit(nogil=True, cache=True)
def _average(values: np.ndarray, orbit: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    means = np.zeros(len(shares), np.float32)
    for n in range(len(values)):
        if orbit[n]:
            means[orbit[n]] += values[n]
    means *= shares
    for n in range(len(values)):
        out[n] = means[orbit[n]]
