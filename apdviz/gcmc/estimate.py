"""From noisy histograms to a map, by smoothing only what is smooth.

The histogram over the Boltzmann factor is exp(c), which varies slowly and has the crystal's
symmetry. Its estimate is a ratio of local averages, and multiplying back restores every sharp edge.
"""

from typing import NamedTuple

import numpy as np

from apdviz.crystal.symmetry import NO_SYMMETRY, TIGHT, Symmetry, find_symmetry
from apdviz.forcefield.landscape import Landscape
from apdviz.grid.orbits import Orbits
from apdviz.grid.similarity import overlap, tanimoto, tanimoto_of
from apdviz.grid.smooth import blur
from apdviz.threads import thread_map

# Å. The estimate moves down this ladder as samples grow, so that its bias vanishes.
WIDTHS = (0.9, 0.6, 0.42, 0.3, 0.21, 0.15, 0.1, 0.06)
FIRST_WIDTH = 2
NEGLIGIBLE_BIAS = 0.002  # in Tanimoto
TINY = np.float32(1e-36)


class Estimate(NamedTuple):
    values: np.ndarray  # sum to 1
    width: float
    cross_tanimoto: float  # each half's map against the other's raw histogram, noise removed
    chain_tanimoto: float

    @property
    def expected_tanimoto(self) -> float:
        """Against an endless run. One measure sees bias but is noisy; the other is steady."""
        return min(self.cross_tanimoto, 1 - (1 - self.chain_tanimoto) / 4)


class MapEstimator:
    def __init__(self, landscape: Landscape) -> None:
        self._symmetric = _Ladder(landscape, find_symmetry(landscape.framework, TIGHT))
        self._plain = _Ladder(landscape, NO_SYMMETRY)

    def estimate(self, raw: tuple[np.ndarray, np.ndarray]) -> Estimate:
        best = self._symmetric.estimate(raw)
        # Symmetry holds only nearly. Once noise is no longer what limits, do without it.
        bias, noise = 1 - best.cross_tanimoto, 1 - best.chain_tanimoto
        if self._symmetric.orbits.order > 1 and bias > max(noise, NEGLIGIBLE_BIAS):
            return max(best, self._plain.estimate(raw), key=lambda each: each.cross_tanimoto)
        return best


class _Ladder:
    def __init__(self, landscape: Landscape, symmetry: Symmetry) -> None:
        self.weight, self.spacing = landscape.weight, landscape.energy.spacing
        self.orbits = Orbits(symmetry, self.weight > 0)
        self.mean_weight = self.orbits.average(self.weight)
        self.rung = FIRST_WIDTH

    def estimate(self, raw: tuple[np.ndarray, np.ndarray]) -> Estimate:
        """With the best width near the last one, by cross-validation between the two halves."""
        averaged = thread_map(self.orbits.average, raw)
        best = self._at(self.rung, raw, averaged)
        for direction in (1, -1) if self.rung <= FIRST_WIDTH else (1,):
            start = self.rung
            while 0 <= self.rung + direction < len(WIDTHS):
                trial = self._at(self.rung + direction, raw, averaged)
                if trial.cross_tanimoto <= best.cross_tanimoto:
                    break
                best, self.rung = trial, self.rung + direction
            if self.rung != start:
                break
        return best

    def _at(self, rung: int, raw: tuple, averaged: list[np.ndarray]) -> Estimate:
        widths = WIDTHS[rung] / self.spacing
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
        return Estimate(both, WIDTHS[rung], cross, tanimoto(first, second))
