"""Independent chains from opposite starts, and the averages over them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from apdviz.forcefield.landscape import Landscape
from apdviz.gcmc.box import build_box
from apdviz.gcmc.chain import Chain
from apdviz.threads import thread_map
from apdviz.units import KJ_MOL_PER_KELVIN

MOVES_PER_SLOT = 64  # a block's length, per guest that the box has room for
# Above its critical point a gas has no hysteresis and settles soon, so the first blocks are short.
SUPERCRITICAL, SHORT_BLOCKS, SHORTER_BY = 1.25, 16, 8  # kT/ε, how many, and the factor
BATCHES = 6  # each chain's samples are cut into this many, for error bars


class Ensemble:
    """Half of the chains start empty and half overfull.

    Chains from one start can agree on a wrong loading. Nothing is kept until the halves have met.
    """

    def __init__(
        self, landscapes: Sequence[Landscape], seed: int, chains: int = 2, replicas: int = 0
    ) -> None:
        self.box = build_box(landscapes)
        self.shape = landscapes[0].energy.shape
        self.cells = int(np.prod(self.box.repeats))
        replicas = min(replicas, self.cells) if self.cells > 1 else 0
        rngs = np.random.default_rng(seed).spawn(chains)
        self.chains = [Chain(self.box, rng, n % 2 == 1, replicas) for n, rng in enumerate(rngs)]
        self.halves = (self.chains[0::2], self.chains[1::2])
        self.block_moves = MOVES_PER_SLOT * self.box.capacity
        self.moves = self._blocks_run = 0
        stickiest = max(each.conditions.guest.epsilon for each in landscapes)
        self._warm = landscapes[0].conditions.temperature / stickiest > SUPERCRITICAL
        self.equilibrated = False
        self._met_at: int | None = None

    @property
    def blocks_kept(self) -> int:
        return len(self.chains[0].blocks)

    def advance(self) -> None:
        """Run every chain for one block."""
        if not self.equilibrated:
            self._discard_transient()
        short = self._warm and not self.equilibrated and self._blocks_run < SHORT_BLOCKS
        moves = self.block_moves // (SHORTER_BY if short else 1)
        thread_map(lambda chain: chain.advance(moves), self.chains)
        self._blocks_run += 1
        self.moves += moves * len(self.chains)

    def _discard_transient(self) -> None:
        if self.moves and self._met_at is None and self._halves_meet():
            self._met_at = self.moves
        # Each half is still on its own side of the mean when they first meet, so wait on.
        self.equilibrated = self._met_at is not None and self.moves > 1.3 * self._met_at
        # Until then, forget at each doubling: a run that stops early keeps only its later part.
        if self.equilibrated or self._blocks_run.bit_count() == 1:
            for chain in self.chains:
                chain.forget()

    def _halves_meet(self) -> bool:
        """Whether the last block's loadings have crossed, or lie within their own fluctuation."""
        empty, overfull = (
            np.sum([chain.blocks[-1] for chain in half], axis=0) for half in self.halves
        )
        low, high = (moments[0, 1:-1].sum() / moments[0, 0] for moments in (empty, overfull))
        variance = overfull[1:-1, 1:-1].sum() / overfull[0, 0] - high**2
        return bool(high - low <= 0.5 * np.sqrt(max(variance, 0)) + 1e-3 * high)

    def histograms(self, species: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Raw and independent, one from each half of the chains. Valid until the next block."""
        first, second = (
            reduce(np.add, (chain.histogram[species] for chain in half)).reshape(self.shape)
            for half in self.halves
        )
        return first, second

    def batch_uptakes(self) -> np.ndarray:
        """(chains, batches, species): molecules per cell over stretches of each chain."""
        blocks = np.array([chain.blocks for chain in self.chains])[:, :, 0]
        batches = np.array_split(blocks, min(BATCHES, self.blocks_kept), axis=1)
        sums = np.stack([batch.sum(axis=1) for batch in batches], axis=1)
        return sums[..., 1:-1] / sums[..., :1] / self.cells

    def uptake(self, species: int = 0) -> tuple[float, float]:
        """Molecules per cell, and the standard error."""
        total = self._moments()
        mean = total[0, 1 + species] / total[0, 0] / self.cells
        return float(mean), standard_error(self.batch_uptakes()[..., species])

    def heat_of_adsorption(self, species: int = 0) -> float | None:
        """kJ/mol, from fluctuations. None if the loading has hardly changed."""
        moments = self._moments()
        moments /= moments[0, 0]
        covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        if (covariance.diagonal()[:-1] <= 1e-6 * moments[0, 1:-1]).any():
            return None
        slope = np.linalg.lstsq(covariance[:-1, :-1], covariance[:-1, -1])[0][species]
        return float((1 - slope) / self.box.inverse_temperature * KJ_MOL_PER_KELVIN)

    def _moments(self) -> np.ndarray:
        return np.sum([chain.blocks for chain in self.chains], axis=(0, 1))


def standard_error(batches: np.ndarray) -> float:
    """Of the mean of (chains, batches) values. Never less than half the gap between the starts."""
    scatter = batches.std(ddof=1) / np.sqrt(batches.size)
    return float(max(scatter, abs(batches[0::2].mean() - batches[1::2].mean()) / 2))
