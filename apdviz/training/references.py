"""GCMC references for held-out frameworks, kept on disk so that any model can be scored on them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import NoPoresError, OutOfRangeError
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.forcefield.landscape import build_landscape
from apdviz.formats.archive import Archive, read_archive, write_archive
from apdviz.formats.source import Source
from apdviz.gcmc.simulation import Simulation
from apdviz.grid.periodic import Grid
from apdviz.networks.scope import STATES, check_scope
from apdviz.storage import atomic_write
from apdviz.training.corpus import name_seed
from apdviz.training.labels import at_random, random_guest
from apdviz.workflow import start_simulation

EMPTY_TANK, RANDOM = "CH4 5.8 bar", "random"


@dataclass(frozen=True)
class Reference:
    smoothed: Distribution
    halves: tuple[np.ndarray, np.ndarray]  # raw, from independent chains
    rerun: Distribution | None  # the same again with another seed


def states_for(framework: Framework, seed: int) -> dict[str, Conditions]:
    """The paper's three, the lower end of a methane tank, and one from anywhere in the range."""
    states = STATES | {EMPTY_TANK: Conditions(GUESTS["CH4"], 298, 5.8)}
    rng = np.random.default_rng(name_seed(framework.name, seed))
    for _ in range(20):
        try:
            base = Conditions(random_guest(rng), tail=bool(rng.random() < 0.5))
            conditions = at_random(build_landscape(framework, base), rng).conditions
            check_scope(conditions)
        except (NoPoresError, OutOfRangeError):
            continue
        return states | {RANDOM: conditions}
    return states


def reference_for(
    framework: Framework, conditions: Conditions, path: Path, seed: int, rerun: bool
) -> Reference:
    """From `path` if it is there and still applies."""

    def simulate(offset: int) -> Simulation:
        simulation = start_simulation(
            framework, conditions, 2 * name_seed(path.stem, seed) + offset, 2
        )
        simulation.run()
        return simulation

    maps = read_archive(Source.from_path(path)).maps if path.exists() else []
    if maps and (maps[0].framework.fingerprint, maps[0].conditions) != (
        framework.fingerprint,
        conditions,
    ):
        maps = []  # the file, or its clean-up, has changed since
    stored = len(maps)
    if not maps:
        smoothed = (simulation := simulate(0)).distribution()
        halves = [Grid(framework.cell, half) for half in simulation.ensemble.histograms()]
        maps = [smoothed, *(replace(smoothed, grid=half, escape=None) for half in halves)]
    if rerun and len(maps) == 3:
        maps.append(simulate(1).distribution())
    if len(maps) > stored:
        with atomic_write(path) as stream:
            write_archive(stream, Archive(maps))
    halves_found = (maps[1].grid.values, maps[2].grid.values)
    return Reference(maps[0], halves_found, maps[3] if rerun else None)
