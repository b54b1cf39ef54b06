"""Isosurfaces of periodic grids, as triangle meshes in Å."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyvista

from apdviz.grid.periodic import Grid
from apdviz.grid.resample import rebin

MOST_VOXELS = 5_000_000  # larger grids are averaged down for display


class Mesh(NamedTuple):
    points: np.ndarray  # (n, 3) float32
    normals: np.ndarray  # (n, 3) float32, towards lower values
    triangles: np.ndarray  # (m, 3) uint32

    def tiled(self, shifts: np.ndarray) -> "Mesh":
        """A copy at each Cartesian shift."""
        offsets = len(self.points) * np.arange(len(shifts), dtype=np.uint32)
        return Mesh(
            (self.points + shifts[:, None]).reshape(-1, 3).astype(np.float32),
            np.tile(self.normals, (len(shifts), 1)),
            (self.triangles + offsets[:, None, None]).reshape(-1, 3),
        )


class Volume:
    """A grid made ready for contouring at any level."""

    def __init__(self, grid: Grid) -> None:
        shrink = min(1, (MOST_VOXELS / grid.values.size) ** (1 / 3))
        shape = tuple(max(2, int(n * shrink)) for n in grid.shape)
        self.grid = Grid(grid.cell, rebin(grid.values, shape))
        self.peak = float(max(self.grid.values.max(), -self.grid.values.min()))

    @cached_property
    def _image(self) -> pyvista.ImageData:
        """In voxel units, last axis first, with the far faces repeated so that tiles meet."""
        values = np.pad(self.grid.values, (0, 1), mode="wrap")
        image = pyvista.ImageData(dimensions=values.shape[::-1])
        image["values"] = values.ravel()
        return image

    @cached_property
    def _enclosed(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.grid.values[self.grid.values > 1e-6 * self.peak]
        levels = np.sort(values)[::-1]
        shares = np.cumsum(levels, dtype=float)
        picks = np.searchsorted(shares, np.linspace(0, shares[-1], 201)[:-1])
        return shares[picks] / shares[-1], levels[picks]

    def level_enclosing(self, probability: float) -> float:
        return float(np.interp(probability, *self._enclosed))

    def surface(self, level: float) -> Mesh:
        contour = self._image.contour(
            [level], method="flying_edges", compute_normals=True, compute_scalars=False
        )
        if not contour.n_cells:
            empty = np.empty((0, 3), np.float32)
            return Mesh(empty, empty, empty.astype(np.uint32))
        steps = (self.grid.cell / np.array(self.grid.shape)[:, None])[::-1]
        normals = np.asarray(contour.point_data["Normals"]) @ np.linalg.inv(steps).T
        normals *= np.sign(level) / np.maximum(
            np.linalg.norm(normals, axis=1, keepdims=True), 1e-12
        )
        # Front faces look outward, whatever the handedness of the axes.
        winding = int(np.sign(np.linalg.det(steps) * level)) or 1
        return Mesh(
            (np.asarray(contour.points) @ steps).astype(np.float32),
            normals.astype(np.float32),
            contour.regular_faces[:, ::winding].astype(np.uint32),
        )


_volumes: WeakKeyDictionary[Grid, Volume] = WeakKeyDictionary()


def volume_of(grid: Grid) -> Volume:
    """Kept for as long as the grid is."""
    if (volume := _volumes.get(grid)) is None:
        volume = _volumes[grid] = Volume(grid)
    return volume
