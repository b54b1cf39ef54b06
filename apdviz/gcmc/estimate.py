"""From noisy histograms to a map, by smoothing only what is smooth.

The histogram over the Boltzmann factor is exp(c), which varies slowly and has the crystal's
symmetry. Its estimate is a ratio of local averages, and multiplying back restores every sharp edge.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from apdviz.crystal.symmetry import TIGHT, find_symmetry
from apdviz.forcefield.landscape import Landscape
from apdviz.grid.blocks import TINY, deposit, modulate, refine
from apdviz.grid.orbits import Orbits
from apdviz.grid.periodic import BLOCK
from apdviz.grid.similarity import overlap, tanimoto, tanimoto_of
from apdviz.grid.smooth import blur
from apdviz.threads import thread_map

# Å. The estimate moves down these ladders as samples grow, so that its bias vanishes.
COARSE_WIDTHS = (1.3, 0.9, 0.6, 0.42, 0.3, 0.21, 0.1)
FINE_WIDTHS = (0.9, 0.6, 0.42, 0.3, 0.21, 0.15, 0.1, 0.06)
FIRST_RUNG = 2
NEGLIGIBLE_BIAS, LOW_NOISE = 0.002, 0.006  # in Tanimoto
MOST_FINE_VOXELS = 40_000_000  # the fine ladder holds a dozen grids at once

Halves = tuple[np.ndarray, np.ndarray]


class Estimate(NamedTuple):
    values: np.ndarray  # sum to 1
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
        self._coarse = _Ladder(
            deposit(self.weight), mean_weight, BLOCK * self.spacing, COARSE_WIDTHS
        )

    def estimate(self, raw: Halves, final_from: float = np.inf) -> Estimate:
        """One whose expected Tanimoto reaches `final_from` is made again on the fine grid.

        The coarse grid's kinks hardly show in the Tanimoto, but they move the top of a flat ridge.
        """
        best = self._from_coarse(raw)
        wanted = best.biased or best.expected_tanimoto >= final_from
        if not wanted or self.weight.size > MOST_FINE_VOXELS:
            return best
        best = self._fine.climb(raw, thread_map(self.orbits.average, raw))[0]
        # Symmetry holds only nearly. Once noise is no longer what limits, do without it.
        if self.orbits.order > 1 and best.biased:
            plain = self._plain.climb(raw, list(raw))[0]
            return max(best, plain, key=lambda each: each.cross_tanimoto)
        return best

    def _from_coarse(self, raw: Halves) -> Estimate:
        fine = np.empty_like(self.weight)  # the only one, for the sake of large cells
        deposited = deposit(raw[0]), deposit(raw[1])
        averaged = list(deposited)
        if self.orbits.order > 1:
            averaged = [deposit(self.orbits.average(half, fine)) for half in raw]
        coarse, halves = self._coarse.climb(deposited, averaged)
        factors, across = [], 0.0
        for half, other in zip(halves, raw[::-1], strict=True):
            factors.append(refine(self.weight, half, fine))
            across += overlap(fine, other) / 2
        modulate(self.weight, (factors[0] + factors[1]) / 2, fine)
        fine /= max(np.float32(fine.sum(dtype=np.float64)), TINY)
        cross = tanimoto_of(across, overlap(fine, fine), overlap(*raw))
        return coarse._replace(values=fine, cross_tanimoto=cross)

    @cached_property
    def _fine(self) -> "_Ladder":
        return _Ladder(self.weight, self.orbits.average(self.weight), self.spacing, FINE_WIDTHS)

    @cached_property
    def _plain(self) -> "_Ladder":
        return _Ladder(self.weight, self.weight, self.spacing, FINE_WIDTHS)


class _Ladder:
    def __init__(
        self, weight: np.ndarray, mean_weight: np.ndarray, spacing: np.ndarray, widths: tuple
    ) -> None:
        self.weight, self.mean_weight = weight, mean_weight
        self.spacing, self.widths, self.rung = spacing, widths, FIRST_RUNG

    def climb(self, raw: Halves, averaged: list[np.ndarray]) -> tuple[Estimate, Halves]:
        """With the best width near the last one, by cross-validation. Also each half's own map."""
        best = self._at(self.rung, raw, averaged)
        for direction in (1, -1) if self.rung <= FIRST_RUNG else (1,):
            start = self.rung
            while 0 <= self.rung + direction < len(self.widths):
                trial = self._at(self.rung + direction, raw, averaged)
                if trial[0].cross_tanimoto <= best[0].cross_tanimoto:
                    break
                best, self.rung = trial, self.rung + direction
            if self.rung != start:
                break
        return best

    def _at(self, rung: int, raw: Halves, averaged: list[np.ndarray]) -> tuple[Estimate, Halves]:
        widths = self.widths[rung] / self.spacing
        local_weight = blur(self.mean_weight, widths) + TINY

        def from_half(histogram: np.ndarray) -> np.ndarray:
            target = blur(histogram / max(histogram.sum(), TINY), widths)
            factor = target / local_weight
            # A second pass takes out most of the first one's bias.
            factor *= target / (blur(factor * self.mean_weight, widths) + TINY)
            factor *= self.weight
            return factor / max(factor.sum(), TINY)

        first, second = thread_map(from_half, averaged)
        both = (first + second) / 2
        across = (overlap(first, raw[1]) + overlap(second, raw[0])) / 2
        cross = tanimoto_of(across, overlap(both, both), overlap(*raw))
        return Estimate(both, self.widths[rung], cross, tanimoto(first, second)), (first, second)
