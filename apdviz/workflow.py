"""The verbs. The app, the command line and screening all call these."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from apdviz.analysis import compare as comparing
from apdviz.analysis import sites as finding
from apdviz.analysis.compare import Comparison
from apdviz.analysis.sites import DEFAULT_RULES, Site, SiteRules
from apdviz.crystal.cleanup import CleanUp, clean_up
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution, from_landscape
from apdviz.errors import InputError, SeveralStructuresError
from apdviz.forcefield.guests import Conditions, Guest, as_guest
from apdviz.forcefield.landscape import build_landscape
from apdviz.formats.maps import map_format, read_maps, write_map
from apdviz.formats.source import Source
from apdviz.formats.structures import listing_from_object, read_listing
from apdviz.gcmc.simulation import TIME_LIMIT, Simulation
from apdviz.grid.periodic import SPACING
from apdviz.networks.header import read_header
from apdviz.networks.predict import embed_points, predict_counts, predict_shape
from apdviz.networks.probes import Probes
from apdviz.networks.scope import check_scope, trained_state
from apdviz.resources import MODELS
from apdviz.threads import meanwhile

FileLike = str | os.PathLike | Source
StructureLike = Any  # a file, a `Framework`, a pymatgen `Structure` or ASE `Atoms`
MapLike = FileLike | Distribution

FIELD, DEEPAPD, BOLTZMANN = "DeepAPD-Field", "DeepAPD", "Boltzmann"


@contextmanager
def _opened(file: FileLike) -> Iterator[Source]:
    """Errors raised while reading name the file."""
    source = file if isinstance(file, Source) else Source.from_path(file)
    try:
        yield source
    except SeveralStructuresError:
        raise
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error


def read_structure(
    structure: StructureLike,
    block: str | None = None,
    remove_bound_solvent: bool = False,
    remove_ions: bool = False,
    as_written: bool = False,
) -> Framework:
    """Read and clean up a crystal. The framework's `notes` say what was changed."""
    if isinstance(structure, Framework):
        return structure
    options = CleanUp(remove_bound_solvent, remove_ions, as_written)
    if not isinstance(structure, FileLike):
        return clean_up(listing_from_object(structure), options)
    with _opened(structure) as source:
        return clean_up(read_listing(source, block), options)


def read_distributions(
    file: FileLike, structure: StructureLike = None, guest: Guest | str | None = None
) -> list[Distribution]:
    """Every map in a file. `guest` gives site energies to a map that does not name its own."""
    framework = None if structure is None else read_structure(structure)
    with _opened(file) as source:
        return [_with_guest(each, guest) for each in read_maps(source, framework)]


def read_distribution(
    file: MapLike, structure: StructureLike = None, guest: Guest | str | None = None
) -> Distribution:
    """The map in a cube, CHGCAR or RASPA2 file, or the first in an `.apd` file."""
    if isinstance(file, Distribution):
        return _with_guest(file, guest)
    return read_distributions(file, structure, guest)[0]


def read_pair(
    first: MapLike,
    second: MapLike | None = None,
    structure: StructureLike = None,
    guest: Guest | str | None = None,
) -> tuple[Distribution, Distribution]:
    """Two maps on one framework. Without `second`, both come from a saved comparison."""
    if second is None:
        maps = (
            [] if isinstance(first, Distribution) else read_distributions(first, structure, guest)
        )
        if len(maps) < 2:
            raise InputError("That is a single map. Give a second one to compare it with.")
        return maps[0], maps[1]
    framework = None if structure is None else read_structure(structure)
    if framework is None and _lacks_atoms(first):
        second = read_distribution(second, None, guest)  # the only one that can bring atoms
        framework = second.framework
    first = read_distribution(first, framework, guest)
    return first, read_distribution(second, first.framework, guest)


def _lacks_atoms(file: MapLike) -> bool:
    if isinstance(file, Distribution):
        return False
    return map_format(file.name if isinstance(file, Source) else Path(file).name) == "vtk"


def _with_guest(distribution: Distribution, guest: Guest | str | None) -> Distribution:
    if guest is None or as_guest(guest) == distribution.guest:
        return distribution
    if distribution.conditions is not None:
        raise InputError(
            f"The map is of {distribution.conditions.guest.name}, not {as_guest(guest).name}."
        )
    return replace(distribution, assumed_guest=as_guest(guest))


def write_distribution(distribution: Distribution, path: str | os.PathLike) -> None:
    """The format goes by the name: `.cube`, `CHGCAR`, `.vts` or `.apd`."""
    write_map(distribution, Path(path))


def weights_of(model: str | os.PathLike) -> Path | None:
    """None for the Boltzmann map, which has none."""
    if (name := str(model).lower()) == "boltzmann":
        return None
    path = MODELS / f"{name}.safetensors" if name in ("field", "deepapd") else Path(model)
    if not path.is_file():
        raise InputError(
            f"Unknown model {model}. Choose field, deepapd or boltzmann, or give a weights file."
        )
    return path


def weights_bytes(model: str | os.PathLike) -> bytes:
    """For the keys of stored results."""
    return path.read_bytes() if (path := weights_of(model)) else b""


def field_weights(model: str | os.PathLike) -> Path:
    """For work that needs an uptake."""
    if (weights := weights_of(model)) is None or read_header(weights).network != "field":
        raise InputError(f"{model} gives a shape and no uptake. Choose field, or weights of it.")
    return weights


def predict(
    structure: StructureLike,
    guest: Guest | str = "CH4",
    temperature: float = 298,
    pressure: float = 1,
    *,
    model: str | os.PathLike = "field",
    tail: bool = True,
    block_pockets: bool = False,
    spacing: float = SPACING,
) -> Distribution:
    """Where the guest sits at `temperature` (K) and `pressure` (bar), without simulating.

    `model` is "field", a weights file, or one of two that give a shape only: "deepapd" (the
    paper's network) and "boltzmann" (guests ignore one another). Those take any `spacing` (Å).
    """
    conditions = Conditions(as_guest(guest), temperature, pressure, tail, block_pockets)
    return predict_at(read_structure(structure), conditions, model, spacing)


def predict_at(
    framework: Framework,
    conditions: Conditions,
    model: str | os.PathLike = "field",
    spacing: float = SPACING,
) -> Distribution:
    started, weights = time.perf_counter(), weights_of(model)
    if weights is None:
        landscape = build_landscape(framework, conditions, spacing)
        result = from_landscape(landscape, landscape.weight.copy(), BOLTZMANN)
    elif (header := read_header(weights)).network == "deepapd":
        trained_state(conditions, header.states)
        landscape = build_landscape(framework, conditions, spacing)
        result = from_landscape(landscape, predict_shape(landscape, weights), DEEPAPD)
    else:
        check_scope(conditions)
        if spacing != SPACING:
            raise InputError(f"{FIELD} works at {SPACING} Å only. For others, choose deepapd.")
        landscape = build_landscape(framework, conditions)
        with meanwhile(lambda: landscape.escape):
            probes = Probes.of(landscape)
            (counts,) = predict_counts(probes, weights)
        values = probes.refine(landscape, counts / counts.sum())
        result = from_landscape(landscape, values, FIELD, uptake=float(counts.sum()))
    return replace(result, seconds=time.perf_counter() - started)


def embeddings(
    structure: StructureLike,
    sites: Sequence[Site] | np.ndarray,
    model: str | os.PathLike = "deepapd",
) -> np.ndarray:
    """DeepAPD's probe embeddings (sites, features), at binding sites or fractional positions."""
    frac = np.array([getattr(site, "frac", site) for site in sites], float).reshape(-1, 3)
    return embed_points(read_structure(structure), frac, weights_of(model))


def start_simulation(
    framework: Framework, conditions: Conditions, seed: int = 0, chains: int | None = None
) -> Simulation:
    """A run that has made no moves yet. Its `run` can be cancelled, and called again."""
    started = time.perf_counter()
    simulation = Simulation([build_landscape(framework, conditions)], seed, chains)
    simulation.seconds = time.perf_counter() - started
    return simulation


def simulate(
    structure: StructureLike,
    guest: Guest | str = "CH4",
    temperature: float = 298,
    pressure: float = 1,
    *,
    tail: bool = True,
    block_pockets: bool = False,
    seed: int = 0,
    chains: int | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Callable[[Simulation], None] | None = None,
    cancel: threading.Event | None = None,
) -> Distribution:
    """GCMC until it converges or `time_limit` seconds pass; `result.sampling` says which."""
    conditions = Conditions(as_guest(guest), temperature, pressure, tail, block_pockets)
    simulation = start_simulation(read_structure(structure), conditions, seed, chains)
    simulation.run(time_limit, progress, cancel)
    return simulation.distribution()


def find_sites(
    distribution: MapLike,
    structure: StructureLike = None,
    guest: Guest | str | None = None,
    *,
    rules: SiteRules = DEFAULT_RULES,
) -> list[Site]:
    """The binding sites of a map, one per symmetry class, highest first."""
    return finding.find_sites(read_distribution(distribution, structure, guest), rules)


def compare(
    first: MapLike,
    second: MapLike | None = None,
    structure: StructureLike = None,
    guest: Guest | str | None = None,
    *,
    rules: SiteRules = DEFAULT_RULES,
) -> Comparison:
    """Tanimoto similarity, entropies and matched sites of two maps of one framework."""
    return comparing.compare(*read_pair(first, second, structure, guest), rules)
