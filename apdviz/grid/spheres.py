"""Marking the grid points that lie inside spheres."""

import numpy as np
from numba import njit

from apdviz.grid.periodic import Shape
from apdviz.threads import in_slabs


def outside_spheres(
    cell: np.ndarray, shape: Shape, frac: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """True at the points that are in no periodic image of any sphere."""
    steps = cell / np.array(shape)[:, None]
    # A squared distance is then a sum of three squares: in i; in i and j; in i, j and k.
    triangle = np.linalg.cholesky((steps @ steps.T)[::-1, ::-1]).T[::-1, ::-1].copy()
    outside, centres = np.ones(shape, bool), frac * shape
    in_slabs(lambda *span: _clear(outside, triangle, centres, radii, *span), shape[0], outside.size)
    return outside


@njit(inline="always", fastmath=True)
def _chord(centre: float, squared: float, scale: float) -> tuple[int, int]:
    """The range of whole numbers n with (scale · (n − centre))² below `squared`."""
    half = np.sqrt(max(squared, 0.0)) / scale
    return int(np.floor(centre - half)) + 1, int(np.ceil(centre + half))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _clear(
    outside: np.ndarray,
    triangle: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """A sphere cuts each row of the grid in one run, so no point is tested on its own."""
    n1, n2, n3 = outside.shape
    (aa, _, _), (ba, bb, _), (ca, cb, cc) = triangle
    for n in range(len(radii)):
        x, y, z = centres[n]
        for i in range(*_chord(x, radii[n] ** 2, aa)):
            if not start <= i % n1 < stop:
                continue
            in_plane, middle = radii[n] ** 2 - (aa * (i - x)) ** 2, y - ba / bb * (i - x)
            first_row, last_row = _chord(middle, in_plane, bb)
            plane, row = outside[i % n1], first_row % n2
            for j in range(first_row, last_row):
                in_row = in_plane - (bb * (j - middle)) ** 2
                low, high = _chord(z - (ca * (i - x) + cb * (j - y)) / cc, in_row, cc)
                while low < 0:
                    low, high = low + n3, high + n3
                while low < high:
                    for k in range(np.uint64(low), np.uint64(min(high, n3))):
                        plane[row, k] = False
                    low, high = max(low - n3, 0), high - n3
                row = row + 1 if row + 1 < n2 else 0
