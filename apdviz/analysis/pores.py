"""The geometry of the pore space, with atoms as hard spheres of their van der Waals radii."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from apdviz.crystal.cell import images, wrap
from apdviz.crystal.elements import VDW_RADII
from apdviz.crystal.framework import Framework
from apdviz.forcefield.pockets import escape_levels
from apdviz.grid.periodic import Grid, grid_shape
from apdviz.threads import thread_count

FINEST = 0.2  # Å
MOST_POINTS = 1_000_000  # large cells get a coarser grid
REACH = 30.0  # Å; no cavity has a larger radius


@dataclass(frozen=True)
class Pores:
    void_fraction: float  # outside every sphere
    largest_cavity: float  # Å, the diameter of the largest sphere that fits
    limiting_diameter: float  # Å, of the largest that can pass through the crystal
    resolution: float  # Å


@lru_cache(maxsize=16)
def measure_pores(framework: Framework) -> Pores:
    spacing = max(FINEST, (framework.volume / MOST_POINTS) ** (1 / 3))
    shape = grid_shape(framework.cell, spacing)
    atoms = images(framework.cell, framework.frac, min(REACH, framework.volume ** (1 / 3)))
    tree = cKDTree(atoms.frac @ framework.cell)
    radii = np.append(VDW_RADII[framework.numbers[atoms.original]], 0)

    def clearance(frac: np.ndarray) -> np.ndarray:
        # The nearest surface need not be that of the nearest centre.
        distance, atom = tree.query(wrap(frac) @ framework.cell, k=4, workers=thread_count())
        return (distance - radii[atom]).min(axis=1)

    frac = np.indices(shape).reshape(3, -1).T / shape
    gaps = clearance(frac)
    best = frac[np.argsort(gaps)[-20:]]
    nudges = (np.indices((7, 7, 7)).reshape(3, -1).T - 3) / 5 / shape
    # Flooding the negative clearance finds the widest path, as it finds the lowest for an energy.
    levels = escape_levels(Grid(framework.cell, -gaps.reshape(shape).astype(np.float32)))
    return Pores(
        void_fraction=float((gaps > 0).mean()),
        largest_cavity=max(2 * float(clearance((best[:, None] + nudges).reshape(-1, 3)).max()), 0),
        limiting_diameter=max(-2 * float(levels.values.min()), 0),
        resolution=spacing,
    )
