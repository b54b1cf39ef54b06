"""Geometry of a periodic cell. Cell vectors are rows, in Å: `cart = frac @ cell`."""

from collections.abc import Iterable
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import cKDTree


class Images(NamedTuple):
    """Periodic copies of some points."""

    original: np.ndarray  # (n,) the point that each is a copy of
    frac: np.ndarray  # (n, 3), not wrapped


class Pairs(NamedTuple):
    first: np.ndarray  # (n,) index into the first set of points
    second: np.ndarray  # (n,) index into the second
    offset: np.ndarray  # (n, 3) fractional vector from the first to the image of the second
    distance: np.ndarray  # (n,) Å


def cell_from(parameters: Iterable[float]) -> np.ndarray:
    """Of three lengths and three angles in degrees."""
    return np.array(gemmi.UnitCell(*parameters).orth.mat).T


def lengths(cell: np.ndarray) -> np.ndarray:
    return np.linalg.norm(cell, axis=1)


def angles(cell: np.ndarray) -> np.ndarray:
    """Alpha, beta and gamma in degrees."""
    unit = cell / lengths(cell)[:, None]
    return np.degrees(np.arccos((unit @ unit.T)[[1, 0, 0], [2, 2, 1]]))


def volume(cell: np.ndarray) -> float:
    return float(abs(np.linalg.det(cell)))


def widths(cell: np.ndarray) -> np.ndarray:
    """Distances between opposite faces."""
    return 1 / np.linalg.norm(np.linalg.inv(cell), axis=0)


def same_shape(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two cells agree, rotation aside, as well as two refinements of one crystal do."""
    return np.allclose(lengths(first), lengths(second), rtol=0.02) and np.allclose(
        angles(first), angles(second), atol=2
    )


def wrap(frac: np.ndarray) -> np.ndarray:
    """Into [0, 1). Twice, since a tiny negative number wraps to exactly 1."""
    return frac % 1.0 % 1.0


def images(cell: np.ndarray, frac: np.ndarray, reach: float) -> Images:
    """Every copy of the points that lies within `reach` Å of the cell's faces, or inside."""
    margin = reach / widths(cell)
    frac, most = wrap(frac), np.ceil(margin).astype(int)
    along = [np.arange(-n, n + 1)[:, None] + frac[:, axis] for axis, n in enumerate(most)]
    a, b, c = ((x >= -m) & (x <= 1 + m) for x, m in zip(along, margin, strict=True))
    near = a[:, None, None] & b[:, None] & c
    *shifts, original = np.unravel_index(np.flatnonzero(near), near.shape)
    return Images(original, frac[original] + (np.transpose(shifts) - most))


def _tree(cart: np.ndarray) -> cKDTree:
    """Atoms are evenly spread, so a tree that is quick to build is as good as any."""
    return cKDTree(cart, balanced_tree=False, compact_nodes=False)


class Neighbours:
    """Some points, ready to be searched again and again. Exact in skewed cells."""

    def __init__(self, cell: np.ndarray, frac: np.ndarray, reach: float) -> None:
        self.cell, self.reach, self._copies = cell, reach, images(cell, frac, reach)
        self._tree = _tree(self._copies.frac @ cell)

    def of(self, frac: np.ndarray) -> Pairs:
        """The pairs of these and our points, over all periodic images, closer than the reach."""
        frac, copies = wrap(frac), self._copies
        found = _tree(frac @ self.cell).sparse_distance_matrix(
            self._tree, self.reach, output_type="ndarray"
        )
        i, j = found["i"], found["j"]
        return Pairs(i, copies.original[j], copies.frac[j] - frac[i], found["v"])


def pairs_within(cell: np.ndarray, first: np.ndarray, second: np.ndarray, reach: float) -> Pairs:
    return Neighbours(cell, second, reach).of(first)
