"""GCMC beside RASPA3's fastest mode, in CPU seconds from the file, on one thread."""

import os
import time
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np

import apdviz
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.gcmc.ensemble import BATCHES, Ensemble
from apdviz.gcmc.simulation import Simulation
from apdviz.grid.periodic import Grid
from apdviz.grid.similarity import noise_free_tanimoto
from apdviz.grid.smooth import smooth
from benchmarks.common import drawn, row
from benchmarks.raspa import Run, run_raspa

VOLUMES = (1500, 2500, 4000, 6000)  # Å³
STATES = [Conditions(GUESTS[name], 298, bar, tail=False) for name, bar in (("CH4", 65), ("Xe", 1))]
TARGET = 0.98
REFERENCE_MOVES = 24e6
RATE_MOVES = 1e6  # RASPA3's
PATIENCE = 600  # RASPA3 is stopped at about this many times our time; it may need thousands
WIDTHS = (0.05, 0.08, 0.11, 0.14, 0.17, 0.2, 0.25, 0.3, 0.4)  # Å; RASPA3 is given the best
STUDENT = 2.776  # RASPA3's 95 % interval, from five blocks, over one standard error


def started(path: Path, state: Conditions, seed: int) -> Simulation:
    return apdviz.start_simulation(apdviz.read_structure(path), state, seed, chains=2)


def reference(path: Path, state: Conditions) -> tuple[Ensemble, float]:
    """A long run, and its moves per CPU-second in production."""
    ensemble = started(path, state, 1000).ensemble
    while not ensemble.equilibrated:
        ensemble.advance()
    moves, clock = ensemble.moves, time.process_time()
    while ensemble.moves < moves + REFERENCE_MOVES:
        ensemble.advance()
    return ensemble, (ensemble.moves - moves) / (time.process_time() - clock)


def our_time_to_target(path: Path, state: Conditions, truth: Ensemble, seed: int) -> float:
    """Of the shortest whole run whose map is that good."""
    for rung in count():
        clock, simulation = time.process_time(), started(path, state, seed)
        while simulation.ensemble.moves < 20_000 * (1.4**rung - 1):
            simulation.ensemble.advance()
        simulation.run(time_limit=1e-9)  # one more block, and the estimate
        values, seconds = simulation.distribution().grid.values, time.process_time() - clock
        if noise_free_tanimoto(values, *truth.histograms()) >= TARGET:
            break
    return seconds


def our_time_to_uptake(path: Path, state: Conditions, seed: int) -> float:
    """Until the standard error is 1 %."""
    clock, ensemble = time.process_time(), started(path, state, seed).ensemble
    while (
        not ensemble.equilibrated
        or ensemble.blocks_kept * 2 < BATCHES
        or np.divide(*ensemble.uptake()) < 100
    ):
        ensemble.advance()
    return time.process_time() - clock


def raspa_to_target(
    path: Path, state: Conditions, truth: Ensemble, budget: float
) -> tuple[float, float]:
    """CPU seconds, and the best Tanimoto reached.

    Between two runs on either side of the target, the seconds are interpolated. If about `budget`
    seconds do not reach it, they are those of that run, and so a lower bound.
    """
    framework, runs, moves = apdviz.read_structure(path), {}, 1e5
    per_cycle, last = max(20, truth.uptake()[0] * truth.cells), False
    while True:
        run = run_raspa(framework, [state], round(moves / per_cycle), shape=truth.shape)
        grid = Grid(framework.cell, run.density)
        best = max(noise_free_tanimoto(smooth(grid, w).values, *truth.histograms()) for w in WIDTHS)
        runs[max(1 - best, 1e-4)] = run
        if best >= TARGET or last:
            break
        # The error falls about as the 0.6th power of the length; aim a little past the target.
        wanted = 1.3 * ((1 - best) / (1 - TARGET)) ** (1 / 0.6)
        affordable = 1 + max(budget - run.cpu_seconds, 0) / run.production_seconds
        moves, last = moves * min(wanted, affordable), wanted >= affordable
    errors = sorted(runs)
    seconds = np.log([runs[error].cpu_seconds for error in errors])
    return float(np.exp(np.interp(np.log(1 - TARGET), np.log(errors), seconds))), best


def raspa_to_uptake(run: Run) -> float:
    """Its set-up, plus its sampling scaled by the square of its own error bar."""
    mean, interval = run.uptakes[0]
    scale = (interval / STUDENT / (0.01 * mean)) ** 2
    return run.cpu_seconds + run.production_seconds * (scale - 1)


def compare(path: Path, state: Conditions) -> tuple[float, ...]:
    truth, rate = reference(path, state)
    ours = median(our_time_to_target(path, state, truth, seed) for seed in range(3))
    uptake = median(our_time_to_uptake(path, state, seed) for seed in range(3))
    clock = time.process_time()
    predicted = apdviz.predict(path, state.guest, 298, state.pressure, tail=False)
    model = time.process_time() - clock
    similarity = noise_free_tanimoto(predicted.grid.values, *truth.histograms())
    theirs, reached = raspa_to_target(path, state, truth, PATIENCE * ours)
    over = f", and only at {reached:.3f}" * (reached < TARGET)
    # Recording a map slows RASPA3, so its rate and its uptake come from a run without one.
    cycles = round(RATE_MOVES / max(20, truth.uptake()[0] * truth.cells))
    run = run_raspa(apdviz.read_structure(path), [state], cycles)
    their_rate, their_uptake = run.moves / run.production_seconds, raspa_to_uptake(run)
    ratios = theirs / ours, rate / their_rate, theirs / model, their_uptake / uptake
    row(
        f"{path.stem}, {state.guest.name}",
        f"{ours:.2f} / {theirs:.1f} = {ratios[0]:.0f}{over}",
        f"{rate / 1e6:.1f} / {their_rate / 1e6:.3f} = {ratios[1]:.0f}",
        f"{model:.2f} = {ratios[2]:.0f}, at {similarity:.3f}",
        f"{uptake:.2f} / {their_uptake:.1f} = {ratios[3]:.0f}",
    )
    return ratios


if __name__ == "__main__":
    paths = drawn(VOLUMES)
    apdviz.simulate(paths[0]), apdviz.predict(paths[0])  # compiled and loaded, as RASPA3 is
    os.environ["APDVIZ_THREADS"] = "1"
    row("Case", "s to Tanimoto 0.98", "Million moves/s", "The model, s", "s to 1 % in uptake")
    row("Median ratio", *np.median([compare(p, state) for p in paths for state in STATES], axis=0))
