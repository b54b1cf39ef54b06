"""A histogram as the Boltzmann factor times a smooth one, and the choice of how smooth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from apdviz.grid.blocks import TINY
from apdviz.grid.similarity import overlaps, tanimoto_of
from apdviz.grid.smooth import blur
from apdviz.threads import thread_map

Grids = Sequence[np.ndarray]


class Rung(NamedTuple):
    halves: Grids  # each half's own map, summing to about 1
    width: float
    cross_tanimoto: float
    chain_tanimoto: float


class Ladder:
    """Gaussians of falling width, to be chosen between by cross-validation."""

    def __init__(
        self, weights: Grids, spacing: np.ndarray, widths: Sequence[float], start: float
    ) -> None:
        """`weights` is the Boltzmann factor, plain and averaged as the histograms will be."""
        (self.weight, self.mean_weight), self.spacing, self.widths = weights, spacing, widths
        self.rung = self._first_rung = int(np.argmin(abs(np.log(np.divide(widths, start)))))

    @property
    def width(self) -> float:
        return self.widths[self.rung]

    def climb(self, raw: Grids, averaged: Grids) -> Rung:
        """To the best width near the last one."""
        # Every rung uses the same room: fresh memory costs as much as blurring it.
        kept, spare, room = ([np.empty_like(self.weight) for _ in range(n)] for n in (2, 2, 5))
        best = self._at(self.rung, raw, averaged, kept, room)
        for direction in (1, -1) if self.rung <= self._first_rung else (1,):
            start = self.rung
            while 0 <= self.rung + direction < len(self.widths):
                trial = self._at(self.rung + direction, raw, averaged, spare, room)
                if trial.cross_tanimoto <= best.cross_tanimoto:
                    break
                best, self.rung, kept, spare = trial, self.rung + direction, spare, kept
            if self.rung != start:
                break
        return best

    def _at(self, rung: int, raw: Grids, averaged: Grids, maps: Grids, room: Grids) -> Rung:
        widths = self.widths[rung] / self.spacing
        local_weight = blur(self.mean_weight, widths, room[4])

        def fill(half: int) -> None:
            target, result = blur(averaged[half], widths, room[half]), maps[half]
            target *= 1 / max(target.sum(), TINY)
            _times_ratio(self.mean_weight, target, local_weight, scaled := room[2 + half])
            # A second pass takes out most of the first one's bias.
            again = blur(scaled, widths, result)
            _times_ratio(self.weight, target, again, scaled)
            _times_ratio(scaled, target, local_weight, result)

        thread_map(fill, range(2))
        products = overlaps(*maps, *raw)
        across, both = (products[0, 3] + products[1, 2]) / 2, products[:2, :2].mean()
        return Rung(
            maps,
            self.widths[rung],
            tanimoto_of(across, both, products[2, 3]),
            tanimoto_of(products[0, 1], products[0, 0], products[1, 1]),
        )


@njit(nogil=True, cache=True, error_model="numpy")
def _times_ratio(values: np.ndarray, over: np.ndarray, under: np.ndarray, out: np.ndarray) -> None:
    values, over, under, out = values.ravel(), over.ravel(), under.ravel(), out.ravel()
    for n in range(len(out)):
        out[n] = values[n] * (over[n] / (under[n] + TINY))
