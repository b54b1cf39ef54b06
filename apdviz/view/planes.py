"""A lattice plane through a point, in true geometry."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apdviz.crystal.cell import images
from apdviz.errors import InputError
from apdviz.grid.periodic import Grid

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
EDGES = np.array(
    [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]
)
MARGIN = 1.5  # Å shown beyond the cell, so that a site on a face is seen whole
MOST_POINTS = 130  # along a side


@dataclass(frozen=True, eq=False)
class Plane:
    cell: np.ndarray
    hkl: tuple[int, int, int]
    through: np.ndarray  # fractional, within the cell

    def __post_init__(self) -> None:
        if not any(self.hkl):
            raise InputError("(0 0 0) is no plane. Make h, k or l other than zero.")

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows x, y and the normal. x follows the cell vector that lies flattest in the plane."""
        normal = np.linalg.inv(self.cell) @ self.hkl
        normal /= np.linalg.norm(normal)
        units = self.cell / np.linalg.norm(self.cell, axis=1, keepdims=True)
        flattest = units[abs(units @ normal).round(6).argmin()]
        y = np.cross(normal, flattest) / np.linalg.norm(np.cross(normal, flattest))
        return np.array([np.cross(y, normal), y, normal])

    def project(self, frac: np.ndarray) -> np.ndarray:
        """(n, 3) in Å: x, y, and the height above the plane."""
        return frac @ self.cell @ self.axes.T - [0, 0, self.through @ self.cell @ self.axes[2]]

    @cached_property
    def outline(self) -> np.ndarray:
        """(n, 3) fractional corners, in order, of the plane's cut through the cell."""
        # A hair inside, so that a plane along a face or through a corner still cuts.
        heights = (CORNERS - np.clip(self.through, 1e-6, 1 - 1e-6)) @ self.hkl
        start, end = EDGES[(heights[EDGES[:, 0]] > 0) != (heights[EDGES[:, 1]] > 0)].T
        share = heights[start] / (heights[start] - heights[end])
        frac = CORNERS[start] + share[:, None] * (CORNERS[end] - CORNERS[start])
        x, y, _ = self.project(frac - frac.mean(axis=0)).T
        return frac[np.argsort(np.arctan2(y, x))]

    @cached_property
    def window(self) -> np.ndarray:
        """((x low, y low), (x high, y high)) in Å."""
        flat = self.project(self.outline)[:, :2]
        centre, half = (
            (flat.max(0) + flat.min(0)) / 2,
            np.maximum(np.ptp(flat, axis=0) / 2, 3) + MARGIN,
        )
        return np.array([centre - half, centre + half])

    def sample(self, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x, y, and the values (y, x) as probability per Å³."""
        step = max(0.1, np.ptp(self.window, axis=0).max() / MOST_POINTS)
        x, y = (np.arange(low, high + step, step) for low, high in self.window.T)
        height = self.through @ self.cell @ self.axes[2]
        cart = x[:, None] * self.axes[0] + y[:, None, None] * self.axes[1] + height * self.axes[2]
        return x, y, grid.sample(cart @ np.linalg.inv(self.cell)) / grid.voxel_volume

    def near(self, frac: np.ndarray, depth: float) -> tuple[np.ndarray, np.ndarray]:
        """The periodic images in the window, within `depth` Å: their indices and projections."""
        copies = images(self.cell, frac, float(np.ptp(self.window, axis=0).max()) / 2)
        flat = self.project(copies.frac)
        seen = ((flat[:, :2] >= self.window[0]) & (flat[:, :2] <= self.window[1])).all(axis=1)
        seen &= abs(flat[:, 2]) <= depth
        return copies.original[seen], flat[seen]
