"""From noisy histograms to a map, by smoothing only what is smooth.

The histogram over the Boltzmann factor is exp(c), which varies slowly and has the crystal's
symmetry. Its estimate is a ratio of local averages, and multiplying back restores every sharp edge.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from apdviz.crystal.symmetry import TIGHT, find_symmetry
from apdviz.forcefield.landscape import Landscape
from apdviz.gcmc.ladder import Grids, Ladder, Rung
from apdviz.grid.blocks import deposit, modulate, refine
from apdviz.grid.orbits import Orbits
from apdviz.grid.periodic import BLOCK
from apdviz.grid.similarity import overlaps, tanimoto_of
from apdviz.threads import thread_map

# Å. The estimate moves down these ladders as samples grow, so that its bias vanishes.
COARSE_WIDTHS = (1.3, 0.9, 0.6, 0.42, 0.3, 0.21, 0.1)
FINE_WIDTHS = (0.9, 0.6, 0.42, 0.3, 0.21, 0.15, 0.1, 0.06)
FIRST_WIDTH = 0.6
NEGLIGIBLE_BIAS, LOW_NOISE = 0.002, 0.006  # in Tanimoto
MOST_FINE_VOXELS = 40_000_000  # the fine ladder holds a dozen grids at once


class Estimate(NamedTuple):
    values: np.ndarray  # in any scale
    width: float
    cross_tanimoto: float  # each half's map against the other's raw histogram, noise removed
    chain_tanimoto: float

    @property
    def expected_tanimoto(self) -> float:
        """Against an endless run. One measure sees bias but is noisy; the other is steady."""
        return min(self.cross_tanimoto, 1 - (1 - self.chain_tanimoto) / 4)

    @property
    def biased(self) -> bool:
        """Whether noise is low, and no longer what limits it."""
        noise = 1 - self.chain_tanimoto
        return noise < LOW_NOISE and 1 - self.cross_tanimoto > max(noise, NEGLIGIBLE_BIAS)


class MapEstimator:
    """Follows a run on the coarse grid, which costs an eighth as much, and ends on the fine one."""

    def __init__(self, landscape: Landscape) -> None:
        self.weight, self.spacing = landscape.weight, landscape.energy.spacing
        self.orbits = Orbits(find_symmetry(landscape.framework, TIGHT), self.weight > 0)
        mean_weight = deposit(self.orbits.average(self.weight))
        self._coarse = Ladder(
            (deposit(self.weight), mean_weight), BLOCK * self.spacing, COARSE_WIDTHS, FIRST_WIDTH
        )

    def estimate(self, raw: Grids, final_from: float = np.inf) -> Estimate:
        """One whose expected Tanimoto reaches `final_from` is made again on the fine grid.

        The coarse grid's kinks hardly show in the Tanimoto, but they move the top of a flat ridge.
        """
        best = self._from_coarse(raw)
        wanted = best.biased or best.expected_tanimoto >= final_from
        if not wanted or self.weight.size > MOST_FINE_VOXELS:
            return best
        best = _joined(self._fine.climb(raw, thread_map(self.orbits.average, raw)))
        # Symmetry holds only nearly. Once noise is no longer what limits, do without it.
        if self.orbits.order > 1 and best.biased:
            plain = _joined(self._plain.climb(raw, raw))
            return max(best, plain, key=lambda each: each.cross_tanimoto)
        return best

    def _from_coarse(self, raw: Grids) -> Estimate:
        def deposited(half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            plain = deposit(half)
            return plain, deposit(self.orbits.average(half)) if self.orbits.order > 1 else plain

        def refined(half: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, float]:
            fine = np.empty_like(self.weight)
            return refine(self.weight, half, fine), overlaps(fine, other)[0, 1]

        # In a large cell one half follows the other, so that one spare grid is enough.
        each = thread_map if self.weight.size <= MOST_FINE_VOXELS else map
        rung = self._coarse.climb(*zip(*each(deposited, raw), strict=True))
        factors, across = zip(
            *each(lambda n: refined(rung.halves[n], raw[1 - n]), (0, 1)), strict=True
        )
        fine = modulate(self.weight, (factors[0] + factors[1]) / 2, np.empty_like(self.weight))
        products = overlaps(fine, *raw)
        cross = tanimoto_of(sum(across) / 2, products[0, 0], products[1, 2])
        return Estimate(fine, rung.width, cross, rung.chain_tanimoto)

    @cached_property
    def _fine(self) -> Ladder:
        # The coarse grid smooths by about a voxel of its own, so the best width here is near that.
        start = np.hypot(self._coarse.width, self.spacing.mean())
        weights = self.weight, self.orbits.average(self.weight)
        return Ladder(weights, self.spacing, FINE_WIDTHS, start)

    @cached_property
    def _plain(self) -> Ladder:
        return Ladder([self.weight] * 2, self.spacing, FINE_WIDTHS, self._fine.width)


def _joined(rung: Rung) -> Estimate:
    (both, second), *figures = rung
    both += second
    return Estimate(both, *figures)
