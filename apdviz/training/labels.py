"""Training labels: short GCMC runs, summed onto the probes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.errors import NoPoresError
from apdviz.forcefield.fugacity import saturation_pressure
from apdviz.forcefield.guests import GUESTS, Conditions, Guest
from apdviz.forcefield.host import energy_grid
from apdviz.forcefield.landscape import Landscape
from apdviz.gcmc.ensemble import Ensemble
from apdviz.grid.blocks import deposit
from apdviz.networks.probes import Probes
from apdviz.networks.scope import STATES
from apdviz.storage import atomic_write
from apdviz.training.corpus import name_seed

# What labels span: a little more than a model trained on them may be asked for.
REDUCED_TEMPERATURES = (1.05, 4.2)
SIGMAS, EPSILONS = (3.25, 4.15), (100.0, 260.0)
TOP_PRESSURE, OVERSHOOT = 100.0, 1.05

DISTORTED_SHARE = 0.3
FEWEST_MOVES, MOST_MOVES = 1_000_000, 5_000_000
GOOD_ERROR, WORST_ERROR = 0.007, 0.04  # relative, in the uptake


@dataclass(frozen=True, eq=False)
class Label:
    probes: Probes
    halves: np.ndarray  # (2, probes) molecules, from two independent chains
    description: str


def make_labels(framework: Framework, seed: int) -> list[Label]:
    """Up to four labels: two guests, each in two states that share its energy grid."""
    rng = np.random.default_rng(name_seed(framework.name, seed))
    labels = []
    for landscape in _draw_landscapes(framework, rng):
        ensemble = Ensemble([landscape], int(rng.integers(2**62)))
        if sample(ensemble) < WORST_ERROR:
            probes = Probes.of(landscape)
            halves = np.array([deposit(half)[probes.open] for half in ensemble.histograms()])
            halves *= ensemble.uptake()[0] / halves.sum(axis=1, keepdims=True)
            description = f"{landscape.framework.name}: {landscape.conditions}"
            labels.append(Label(probes, halves, description))
    return labels


def sample(ensemble: Ensemble) -> float:
    """Run until the uptake is good or the moves are spent; return its relative error."""
    while True:
        ensemble.advance()
        kept = ensemble.blocks_kept * ensemble.block_moves * len(ensemble.chains)
        if kept >= FEWEST_MOVES:
            uptake, error = ensemble.uptake()
            if (ensemble.equilibrated and error < GOOD_ERROR * uptake) or (
                ensemble.moves >= MOST_MOVES
            ):
                return error / uptake if uptake else np.inf


def _draw_landscapes(framework: Framework, rng: np.random.Generator) -> Iterator[Landscape]:
    state = list(STATES.values())[rng.choice(3, p=(0.1, 0.45, 0.45))]
    for guest, fixed in ((state.guest, state), (random_guest(rng), None)):
        host, felt_as = framework, guest
        if fixed is None and rng.random() < 2 * DISTORTED_SHARE:
            host, felt_as = _distort(framework, guest, rng)
        tail = bool(rng.random() < 0.7)
        energy = energy_grid(host, felt_as, tail)
        try:
            base = Landscape(host, Conditions(guest, tail=tail), energy)
        except NoPoresError:
            continue
        yield replace(base, conditions=replace(fixed, tail=tail)) if fixed else at_random(base, rng)
        yield at_random(base, rng)


def _distort(
    framework: Framework, guest: Guest, rng: np.random.Generator
) -> tuple[Framework, Guest]:
    """Other shapes and depths of pore: a stretched cell, and a guest that it feels differently."""
    stretch = rng.uniform(0.97, 1.2) * rng.uniform(0.95, 1.12, 3)
    stretch = stretch if framework.volume < 5000 else np.ones(3)
    host = replace(framework, cell=framework.cell * stretch, name=f"{framework.name} distorted")
    depth = _log_uniform(rng, 0.6, 2.5) * stretch.prod()
    size = rng.uniform(0.8, 1.1)
    return host, replace(guest, epsilon=guest.epsilon * depth, sigma=guest.sigma * size)


def random_guest(rng: np.random.Generator) -> Guest:
    custom = Guest.custom(rng.uniform(*EPSILONS), rng.uniform(*SIGMAS))
    return [*GUESTS.values(), custom][rng.choice(5, p=(0.1, 0.15, 0.2, 0.2, 0.35))]


def at_random(landscape: Landscape, rng: np.random.Generator) -> Landscape:
    """The same landscape at a random temperature, and anywhere from nearly empty to full."""
    guest = landscape.conditions.guest
    coldest, hottest = REDUCED_TEMPERATURES
    # Cold states are the hard ones, so more of them are drawn.
    temperature = guest.epsilon * coldest * (hottest / coldest) ** (rng.random() ** 1.7)
    top = OVERSHOOT * min(TOP_PRESSURE, saturation_pressure(guest, temperature))
    at_one_bar = replace(landscape.conditions, temperature=temperature, pressure=1.0)
    henry = replace(landscape, conditions=at_one_bar).henry_uptake
    nearly_empty = min(0.005 * landscape.framework.volume / guest.sigma**3 / henry, top / 3)
    pressure = _log_uniform(rng, top / 3 if rng.random() < 0.25 else nearly_empty, top)
    return replace(landscape, conditions=replace(at_one_bar, pressure=pressure))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def save_labels(labels: list[Label], path: Path) -> None:
    arrays: dict[str, Any] = {
        f"{n} {key}": value
        for n, label in enumerate(labels)
        for key, value in (
            asdict(label.probes) | {"halves": label.halves, "description": label.description}
        ).items()
    }
    with atomic_write(path) as stream:
        np.savez(stream, count=len(labels), **arrays)


def load_labels(path: Path) -> list[Label]:
    with np.load(path) as stored:
        return [
            Label(
                Probes(*(stored[f"{n} {field.name}"][()] for field in fields(Probes))),
                stored[f"{n} halves"],
                str(stored[f"{n} description"]),
            )
            for n in range(stored["count"])
        ]
