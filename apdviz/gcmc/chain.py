"""One Markov chain and what it has sampled."""

import numpy as np

from apdviz.gcmc.box import empty_guests
from apdviz.gcmc.moves import Box, run_moves

OVERFILL = 5.0  # ln of the factor on the fugacity that packs an overfull start


class Chain:
    def __init__(self, box: Box, rng: np.random.Generator, overfull: bool, replicas: int) -> None:
        """`replicas` cells of the box get histograms of their own, for the first species."""
        self.box, self.rng = box, rng
        self.guests = empty_guests(box)
        self.histogram = np.zeros(box.host_energy.shape, np.float32)
        self.replicas = np.zeros((replicas, box.host_energy.shape[1]), np.float32)
        self.blocks: list[np.ndarray] = []  # the moments of each block; see `run_moves`
        self._needs_filling, self._stale = overfull, False

    def advance(self, moves: int) -> None:
        """Sample one more block."""
        if self._needs_filling:
            self._run(self.box._replace(log_activity=self.box.log_activity + OVERFILL), moves)
            self._needs_filling = False
            self.forget()
        if self._stale:  # here, on the chain's own thread
            self.histogram[:] = self.replicas[:] = 0
            self._stale = False
        self.blocks.append(self._run(self.box, moves))

    def forget(self) -> None:
        """Drop the samples, before the next block, and keep the configuration."""
        self.blocks, self._stale = [], True

    def _run(self, box: Box, moves: int) -> np.ndarray:
        moments = np.zeros((len(self.histogram) + 2,) * 2)
        run_moves(box, self.guests, self.rng, moves, self.histogram, moments, self.replicas)
        return moments
