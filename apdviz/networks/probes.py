"""The coarse grid on which the networks work, and the way back to the fine one."""

from dataclasses import dataclass

import numpy as np

from apdviz.forcefield.landscape import Landscape
from apdviz.grid.blocks import deposit, refine
from apdviz.grid.periodic import BLOCK

OPEN = 1e-3  # the least mean Boltzmann factor round a probe


@dataclass(frozen=True, eq=False)
class Probes:
    """The coarse points that are open to the guest."""

    cell: np.ndarray
    open: np.ndarray  # (n1, n2, n3) bool
    log_ideal: np.ndarray  # (probes,) ln of the molecules at each, if guests ignored one another
    epsilon: float  # the guest's, K
    sigma: float  # Å
    temperature: float  # K
    tail: bool

    @classmethod
    def of(cls, landscape: Landscape) -> "Probes":
        conditions, weight = landscape.conditions, deposit(landscape.weight)
        floor = OPEN * BLOCK**3 * np.exp(landscape.lowest_energy / conditions.temperature)
        is_open = weight > min(floor, weight.max() / 2)
        return cls(
            landscape.framework.cell,
            is_open,
            np.log(weight[is_open]) + np.float32(landscape.log_scale),
            conditions.guest.epsilon,
            conditions.guest.sigma,
            conditions.temperature,
            conditions.tail,
        )

    @property
    def frac(self) -> np.ndarray:
        return np.argwhere(self.open) / self.open.shape

    def refine(self, landscape: Landscape, shares: np.ndarray) -> np.ndarray:
        """The fine map, Boltzmann factor times a smooth factor, giving each probe its share."""
        target, fine = np.zeros(self.open.shape, np.float32), np.empty_like(landscape.weight)
        target[self.open] = shares
        refine(landscape.weight, target, fine)
        return fine
