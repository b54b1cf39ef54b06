"""Mixtures by GCMC: one map per species, and the selectivity between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.forcefield.fugacity import bulk_fluid
from apdviz.forcefield.guests import Conditions, Guest, as_guest
from apdviz.forcefield.landscape import build_landscape
from apdviz.gcmc.ensemble import standard_error
from apdviz.gcmc.simulation import TIME_LIMIT, Simulation
from apdviz.workflow import StructureLike, read_structure

Composition = Mapping[Guest | str, float] | Sequence[tuple[Guest | str, float]]


@dataclass(frozen=True, eq=False)
class Mixture:
    maps: list[Distribution]  # each one's conditions hold its partial pressure
    selectivity: float  # of the first species over the second: (N1/N2) / (y1/y2)
    selectivity_error: float  # one standard error


def partial_conditions(composition: Composition, total: Conditions) -> list[Conditions]:
    """The shares may be in any unit: 20 and 80, or 0.2 and 0.8."""
    parts = list(composition.items() if isinstance(composition, Mapping) else composition)
    if not 2 <= len(parts) <= 6 or not all(0 < share < float("inf") for _, share in parts):
        raise InputError("A mixture needs two to six guests, each with a positive share.")
    whole = sum(share for _, share in parts)
    return [
        replace(total, guest=as_guest(guest), pressure=total.pressure * share / whole)
        for guest, share in parts
    ]


def start_mixture(framework: Framework, species: Sequence[Conditions], seed: int = 0) -> Simulation:
    landscapes = [
        replace(build_landscape(framework, conditions), activity_in_mixture=float(activity))
        for conditions, activity in zip(species, bulk_fluid(species).activities, strict=True)
    ]
    return Simulation(landscapes, seed)


def mixture_result(simulation: Simulation) -> Mixture:
    species = [landscape.conditions for landscape in simulation.landscapes]
    note = f"One species of a mixture: {'; '.join(map(str, species))}."
    maps = [simulation.distribution(n) for n in range(len(species))]
    maps = [replace(each, method="GCMC, mixture", notes=(*each.notes, note)) for each in maps]
    first, second = (simulation.ensemble.uptake(n)[0] for n in (0, 1))
    selectivity = first / second * species[1].pressure / species[0].pressure
    # The two loadings fluctuate against each other, so their errors do not simply add.
    batches = simulation.ensemble.batch_uptakes()
    relative = standard_error(batches[..., 0] / first - batches[..., 1] / second)
    return Mixture(maps, selectivity, selectivity * relative)


def simulate_mixture(
    structure: StructureLike,
    composition: Composition,
    temperature: float = 298,
    pressure: float = 1,
    *,
    tail: bool = True,
    block_pockets: bool = False,
    seed: int = 0,
    time_limit: float = TIME_LIMIT,
) -> Mixture:
    """GCMC of a gas such as `{"Xe": 20, "Kr": 80}` at a total `pressure` (bar)."""
    total = Conditions(as_guest("Xe"), temperature, pressure, tail, block_pockets)
    species = partial_conditions(composition, total)
    simulation = start_mixture(read_structure(structure), species, seed)
    simulation.run(time_limit)
    return mixture_result(simulation)
