"""A GCMC run that stops when it has converged, and can be cancelled and continued."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import reduce
from statistics import fmean

import numpy as np

from apdviz.distribution import Distribution, Sampling, from_landscape
from apdviz.errors import InputError
from apdviz.forcefield.landscape import Landscape
from apdviz.gcmc.ensemble import BATCHES, Ensemble
from apdviz.gcmc.estimate import MOST_FINE_VOXELS, Estimate, MapEstimator
from apdviz.grid.periodic import Grid
from apdviz.grid.similarity import overlaps, tanimoto_of
from apdviz.grid.smooth import blur
from apdviz.threads import thread_count, together

TIME_LIMIT = 60.0  # s
TARGET_TANIMOTO = 0.997
TARGET_ERROR = 0.004  # relative standard error of the uptake
GROWTH = 1.6  # of the run, from one check to the next
REPLICAS = 3  # cells of the box that are compared for the paper's criterion
MEMORY = 2.5e9  # bytes for all the chains' histograms


class Simulation:
    """One landscape per species. The same seed and chains repeat a converged run."""

    def __init__(
        self, landscapes: Sequence[Landscape], seed: int = 0, chains: int | None = None
    ) -> None:
        started = time.perf_counter()
        if seed < 0 or (chains is not None and not 2 <= chains <= 256):
            raise InputError("The seed must not be negative, and chains must be from 2 to 256.")
        self.landscapes, self.seed = landscapes, seed
        voxels = landscapes[0].energy.values.size
        affordable = int(MEMORY / (4 * voxels * (len(landscapes) + REPLICAS)))
        chains = chains or max(2, min(thread_count(), affordable))
        for landscape in landscapes:
            _ = landscape.weight  # now, on every thread, since each task below needs it
        self.ensemble: Ensemble
        self._estimators, self.ensemble, _ = together(
            lambda: [MapEstimator(landscape) for landscape in landscapes],
            lambda: Ensemble(landscapes, seed, chains, REPLICAS),
            lambda: [landscape.escape for landscape in landscapes],
        )
        self.stopped = "running"
        self._estimates: list[Estimate] = []
        self._history: list[tuple[float, float, float, float]] = []
        # A check, with showing its map, costs about one move per voxel; less without the fine grid.
        self._least_gap = max(min(voxels, MOST_FINE_VOXELS), voxels // 4)
        self._next_check = max(4 * chains * self.ensemble.block_moves, self._least_gap)
        self.seconds = time.perf_counter() - started

    def run(
        self,
        time_limit: float = TIME_LIMIT,
        progress: Callable[["Simulation"], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        """Sample for at most about `time_limit` more seconds. `progress` is called at each check.

        On a run that has converged, this goes on until it has twice the samples.
        """
        if not time_limit > 0:
            raise InputError(f"The time limit must be positive, not {time_limit:g}.")
        fewest_moves = 2 * self.ensemble.moves if self.stopped == "converged" else 0
        self.stopped, offset = "running", self.seconds - time.perf_counter()
        deadline = time.perf_counter() + time_limit
        while self.stopped == "running":
            self.ensemble.advance()
            moves = self.ensemble.moves
            if cancel is not None and cancel.is_set():
                self.stopped = "cancelled"
            elif time.perf_counter() > deadline:
                self.stopped = "time limit"
            elif moves < self._next_check:
                continue
            settled = moves >= max(self._next_check, fewest_moves) and self._uptake_has_settled()
            self._estimates = [
                estimator.estimate(
                    self.ensemble.histograms(n), TARGET_TANIMOTO if settled else np.inf
                )
                for n, estimator in enumerate(self._estimators)
            ]
            if moves >= self._next_check:
                self._next_check = max(math.ceil(GROWTH * moves), moves + self._least_gap)
            if settled and self.expected_tanimoto >= TARGET_TANIMOTO:
                self.stopped = "converged"
            self.seconds = offset + time.perf_counter()
            self._history.append((self.seconds, self.expected_tanimoto, *self.ensemble.uptake()))
            if progress is not None:
                progress(self)

    @property
    def expected_tanimoto(self) -> float:
        return min(estimate.expected_tanimoto for estimate in self._estimates)

    @property
    def status(self) -> str:
        """One line on the last check."""
        seconds, similarity, uptake, error = self._history[-1]
        return (
            f"GCMC {self.stopped}: {self.ensemble.moves / 1e6:.1f} million moves "
            f"in {seconds:.1f} s, "
            f"expected Tanimoto {similarity:.3f}, uptake {uptake:.4g} ± {error:.2g}"
        )

    def _uptake_has_settled(self) -> bool:
        uptakes = [self.ensemble.uptake(n) for n in range(len(self.landscapes))]
        return (
            self.ensemble.equilibrated
            and self.ensemble.blocks_kept >= BATCHES
            and all(error <= TARGET_ERROR * uptake for uptake, error in uptakes)
        )

    def raw_histogram(self, species: int = 0) -> Grid:
        """Unsmoothed, and not averaged over symmetry; sums to 1."""
        total = np.add(*self.ensemble.histograms(species))
        return Grid(self.landscapes[species].energy.cell, total / total.sum())

    def distribution(self, species: int = 0) -> Distribution:
        """The result at the last check."""
        if not self._estimates:
            raise RuntimeError("Call run() first.")
        estimate = self._estimates[species]
        sampling = Sampling(
            stopped=self.stopped,
            moves=self.ensemble.moves,
            chains=len(self.ensemble.chains),
            seed=self.seed,
            expected_tanimoto=estimate.expected_tanimoto,
            chain_tanimoto=estimate.chain_tanimoto,
            replica_tanimoto=self._replica_tanimoto() if species == 0 else None,
            smoothing=estimate.width,
            history=tuple(self._history),
        )
        uptake, error = self.ensemble.uptake(species)
        return from_landscape(
            self.landscapes[species],
            estimate.values,
            "GCMC",
            uptake=uptake,
            uptake_error=error,
            heat_of_adsorption=self.ensemble.heat_of_adsorption(species),
            sampling=sampling,
            seconds=self.seconds,
            notes=self._notes(),
        )

    def _notes(self) -> tuple[str, ...]:
        if self.stopped in ("converged", "running"):
            return ()
        how = "was cancelled" if self.stopped == "cancelled" else "reached its time limit"
        gap = "" if self.ensemble.equilibrated else " Empty and overfull starts still disagree."
        return (f"GCMC {how} before it converged.{gap}",)

    def _replica_tanimoto(self) -> float | None:
        """Half a voxel of blur stands for the equitable binning of the paper's histograms."""
        if not len(self.ensemble.chains[0].replicas):
            return None

        def blurred(cell: int) -> np.ndarray:
            visits = reduce(np.add, (chain.replicas[cell] for chain in self.ensemble.chains))
            return blur(visits.reshape(self.ensemble.shape), np.full(3, 0.5))

        products = overlaps(*map(blurred, range(len(self.ensemble.chains[0].replicas))))
        pairs = itertools.combinations(range(len(products)), 2)
        return fmean(tanimoto_of(products[a, b], products[a, a], products[b, b]) for a, b in pairs)
