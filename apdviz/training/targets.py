"""DeepAPD's labels: one framework's GCMC maps in the paper's three states, at chosen points."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from apdviz.analysis.sites import PAPER_RULES, find_sites
from apdviz.crystal.framework import Framework
from apdviz.distribution import from_landscape
from apdviz.forcefield.landscape import Landscape, build_landscape
from apdviz.gcmc.ensemble import Ensemble
from apdviz.gcmc.estimate import MapEstimator
from apdviz.grid.blocks import deposit
from apdviz.grid.periodic import BLOCK
from apdviz.networks.medium import GAS_SHELLS, capped_gas
from apdviz.networks.probes import Probes
from apdviz.networks.scope import STATES
from apdviz.storage import atomic_write
from apdviz.training.corpus import name_seed
from apdviz.training.labels import sample

NEIGHBOURHOOD = 21  # fine voxels along the edge of the box round a maximum: 3 Å
POOL = 6_000  # fine voxels kept near each state's maxima, and as many from anywhere
CLOSED = -40.0  # the log density of a probe that only another guest can reach


class Points(NamedTuple):
    """The first axis of all but `frac` is the state."""

    frac: np.ndarray  # (n, 3)
    target: np.ndarray  # in any scale
    gas: np.ndarray  # (states, n, columns), from `capped_gas`; only coarse points have its columns
    near_maximum: np.ndarray
    uniform: np.ndarray  # (n,) whether a point may stand for the whole cell


@dataclass(frozen=True, eq=False)
class Targets:
    framework: Framework
    coarse: Points  # every open probe
    fine: Points  # a sample of the voxels, atoms' insides included


def make_targets(framework: Framework, seed: int) -> Targets:
    rng = np.random.default_rng(name_seed(framework.name, seed))
    landscapes = [build_landscape(framework, conditions) for conditions in STATES.values()]
    maps = [_simulate(landscape, rng) for landscape in landscapes]
    near = np.array([_near_maxima(*pair) for pair in zip(landscapes, maps, strict=True)])
    return Targets(framework, _coarse(landscapes, maps, near), _fine(maps, near, rng))


def _simulate(landscape: Landscape, rng: np.random.Generator) -> np.ndarray:
    ensemble = Ensemble([landscape], int(rng.integers(2**62)))
    sample(ensemble)
    values = MapEstimator(landscape).estimate(ensemble.histograms()).values
    return values / values.sum()


def _near_maxima(landscape: Landscape, values: np.ndarray) -> np.ndarray:
    sites = find_sites(from_landscape(landscape, values, "GCMC"), PAPER_RULES)
    marked = np.zeros(values.shape, bool)
    marked.flat[values.argmax()] = True
    for site in sites:
        voxels = np.rint(site.copies * values.shape).astype(int) % values.shape
        marked[tuple(voxels.T)] = True
    return ndimage.maximum_filter(marked, NEIGHBOURHOOD, mode="wrap")


def _coarse(landscapes: list[Landscape], maps: list[np.ndarray], near: np.ndarray) -> Points:
    probes = [Probes.of(landscape) for landscape in landscapes]
    is_open = np.any([each.open for each in probes], axis=0)
    gas = np.zeros((len(maps), is_open.sum(), 2 + len(GAS_SHELLS)), np.float32)
    gas[..., 0] = CLOSED
    for row, each in zip(gas, probes, strict=True):
        row[each.open[is_open]] = capped_gas(each)
    return Points(
        (np.argwhere(is_open) / is_open.shape).astype(np.float32),
        np.array([deposit(values)[is_open] for values in maps]),
        gas,
        near[:, ::BLOCK, ::BLOCK, ::BLOCK][:, is_open],
        np.ones(is_open.sum(), bool),
    )


def _fine(maps: list[np.ndarray], near: np.ndarray, rng: np.random.Generator) -> Points:
    pools = [rng.choice(np.flatnonzero(mask), POOL) for mask in near]
    voxels = np.concatenate([*pools, rng.choice(maps[0].size, POOL)])
    pool_of = np.arange(len(voxels)) // POOL
    index = np.unravel_index(voxels, maps[0].shape)
    return Points(
        (np.column_stack(index) / maps[0].shape).astype(np.float32),
        np.array([values[index] for values in maps]),
        np.empty((len(maps), len(voxels), 0), np.float32),
        pool_of == np.arange(len(maps))[:, None],
        pool_of == len(maps),
    )


def save_targets(targets: Targets, path: Path) -> None:
    host = targets.framework
    arrays: dict[str, Any] = {"cell": host.cell, "numbers": host.numbers, "frac": host.frac}
    for kind, points in (("coarse", targets.coarse), ("fine", targets.fine)):
        arrays |= {f"{kind} {key}": value for key, value in points._asdict().items()}
    with atomic_write(path) as stream:
        np.savez(stream, **arrays)


def load_targets(path: Path) -> Targets:
    with np.load(path) as stored:
        coarse, fine = (
            Points(*(stored[f"{kind} {key}"] for key in Points._fields))
            for kind in ("coarse", "fine")
        )
        framework = Framework(stored["cell"], stored["numbers"], stored["frac"], path.stem)
    return Targets(framework, coarse, fine)
