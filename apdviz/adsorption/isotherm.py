"""Isotherms: the model's curve, GCMC points, and the constants that go with them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from apdviz.adsorption.amounts import gravimetric, unit_factors, volumetric
from apdviz.crystal.framework import Framework
from apdviz.forcefield.fugacity import activity, bulk_fluid
from apdviz.forcefield.guests import GUESTS, Conditions, Guest, as_guest
from apdviz.forcefield.host import energy_grid
from apdviz.forcefield.landscape import Landscape, build_landscape
from apdviz.forcefield.pockets import is_sealed
from apdviz.gcmc.simulation import TIME_LIMIT
from apdviz.grid.blocks import TINY, deposit, spread_blocks
from apdviz.networks.predict import predict_counts
from apdviz.networks.probes import Probes
from apdviz.networks.scope import check_scope, top_pressure
from apdviz.units import KELVIN_PER_A3_PER_BAR, KJ_MOL_PER_KELVIN
from apdviz.workflow import FIELD, StructureLike, field_weights, read_structure, start_simulation

HELIUM = Guest("He", 10.9, 2.64, 5.195, 2.283, -0.384)
FULL_TANK, EMPTY_TANK = 65.0, 5.8  # bar
CURVE_POINTS, GCMC_POINTS = 24, 8


@dataclass(frozen=True)
class Point:
    """Amounts are molecules per cell."""

    pressure: float  # bar
    absolute: float
    excess: float
    sealed: float  # the part of `absolute` in pores that the guest could not reach
    error: float | None = None  # one standard error; GCMC only
    heat: float | None = None  # kJ/mol; GCMC only
    converged: bool | None = None


@dataclass(frozen=True, eq=False)
class Isotherm:
    framework: Framework
    conditions: Conditions  # its pressure plays no part
    henry_constant: float  # mmol/g/bar
    heat_at_zero_loading: float  # kJ/mol
    helium_void_fraction: float
    predicted: tuple[Point, ...] = ()
    simulated: tuple[Point, ...] = ()

    @property
    def curves(self) -> dict[str, tuple[Point, ...]]:
        """By method, those that have points."""
        return {
            m: points for m, points in ((FIELD, self.predicted), ("GCMC", self.simulated)) if points
        }

    @property
    def working_capacities(self) -> dict[str, float]:
        """Methane from 65 to 5.8 bar in cm³(STP)/cm³, by each method that has both pressures."""
        capacities = {}
        for method, points in self.curves.items():
            amounts = {point.pressure: point.absolute for point in points}
            if self.conditions.guest == GUESTS["CH4"] and {FULL_TANK, EMPTY_TANK} <= amounts.keys():
                capacities[method] = volumetric(
                    amounts[FULL_TANK] - amounts[EMPTY_TANK], self.framework
                )
        return capacities

    def record(self) -> dict[str, Any]:
        return {
            "henry_mmol_g_bar": self.henry_constant,
            "heat_at_zero_loading_kj_mol": self.heat_at_zero_loading,
            "helium_void_fraction": self.helium_void_fraction,
            "working_capacity_cm3_cm3": self.working_capacities,
            "points": self.rows(),
            "notes": list(self.framework.notes),
        }

    def rows(self) -> list[dict[str, Any]]:
        """One per point, in every unit."""
        factors = unit_factors(self.framework)
        return [
            {"method": method, "pressure (bar)": point.pressure}
            | {
                f"{kind} ({unit})": None if amount is None else amount * factor
                for unit, factor in factors.items()
                for kind, amount in (
                    ("absolute", point.absolute),
                    ("excess", point.excess),
                    ("reachable", point.absolute - point.sealed),
                    ("sealed", point.sealed),
                    ("error", point.error),
                )
            }
            | {"heat of adsorption (kJ/mol)": point.heat, "converged": point.converged}
            for method, points in self.curves.items()
            for point in points
        ]


@lru_cache(maxsize=16)
def helium_void_fraction(framework: Framework) -> float:
    """The mean Boltzmann factor of helium at 298 K, as a pycnometer would find it."""
    energy = energy_grid(framework, HELIUM, tail=False, spacing=0.3)
    return float(np.exp(-energy.values / 298).mean(dtype=np.float64))


def empty_isotherm(framework: Framework, conditions: Conditions) -> Isotherm:
    """The low-pressure limit, which is exact, and no points yet."""
    landscape = build_landscape(framework, conditions)
    per_bar = KELVIN_PER_A3_PER_BAR / conditions.temperature
    henry = landscape.henry_uptake / activity(conditions) * per_bar
    weight = landscape.weight
    mean_energy = (weight * landscape.energy.values).sum(dtype=float) / weight.sum(dtype=float)
    heat = float(conditions.temperature - mean_energy) * KJ_MOL_PER_KELVIN
    void = helium_void_fraction(framework)
    return Isotherm(framework, conditions, gravimetric(henry, framework), heat, void)


def default_pressures(isotherm: Isotherm, count: int = CURVE_POINTS) -> list[float]:
    """From the Henry region to 100 bar or saturation, with both ends of a methane tank."""
    conditions = isotherm.conditions
    top = top_pressure(conditions.guest, conditions.temperature)
    low = min(0.02 / isotherm.henry_constant, top / 1000)
    # Even on a log axis, with a few more near the top for a linear one.
    spread = [*np.geomspace(low, top, count - count // 4), *np.linspace(0, top, count // 4 + 2)[1:]]
    rounded = {min(float(f"{pressure:.3g}"), top) for pressure in spread if pressure > 1e-30}
    tank = {p for p in (FULL_TANK, EMPTY_TANK) if conditions.guest == GUESTS["CH4"] and p <= top}
    return sorted(p for p in rounded | tank if p in tank or all(abs(p / t - 1) > 0.1 for t in tank))


def _point(isotherm: Isotherm, conditions: Conditions, absolute: float, sealed: float) -> Point:
    pore_volume = isotherm.helium_void_fraction * isotherm.framework.volume
    excess = absolute - bulk_fluid([conditions]).density * pore_volume
    return Point(conditions.pressure, absolute, float(excess), sealed)


def with_prediction(
    isotherm: Isotherm, pressures: Sequence[float], model: str | os.PathLike = "field"
) -> Isotherm:
    weights = field_weights(model)
    states = [replace(isotherm.conditions, pressure=pressure) for pressure in sorted(pressures)]
    for state in states:
        check_scope(state)
    landscape = build_landscape(isotherm.framework, isotherm.conditions)
    # Pressure only shifts the ideal density, so the probes are made once.
    probes = Probes.of(landscape)
    shifts = [np.log(activity(state) / activity(isotherm.conditions)) for state in states]
    sealed_share = _sealed_shares(landscape)[probes.open]
    amounts, sealed = np.transpose(
        [
            (counts.sum(), counts @ sealed_share)
            for counts in predict_counts(probes, weights, shifts)
        ]
    )
    # Thermodynamics forbids a fall, which the network's own error could make on a plateau.
    rising = isotonic_regression(amounts).x
    pairs = zip(rising.tolist(), (sealed * rising / amounts).tolist(), strict=True)
    points = (_point(isotherm, state, *pair) for state, pair in zip(states, pairs, strict=True))
    return replace(isotherm, predicted=tuple(points))


def _sealed_shares(landscape: Landscape) -> np.ndarray:
    """For each probe, the share of its Boltzmann weight that lies in sealed blocks."""
    sealed = spread_blocks(is_sealed(landscape.escape.values, landscape.conditions))
    return deposit(landscape.weight * sealed) / (deposit(landscape.weight) + TINY)


def simulate_points(
    isotherm: Isotherm,
    pressures: Sequence[float],
    seed: int = 0,
    time_limit: float = TIME_LIMIT,
    cancel: threading.Event | None = None,
) -> Iterator[Isotherm]:
    """Yields the isotherm again as each GCMC point arrives."""
    states = [replace(isotherm.conditions, pressure=pressure) for pressure in sorted(pressures)]
    for n, state in enumerate(states):
        simulation = start_simulation(isotherm.framework, state, seed + n)
        simulation.run(time_limit, cancel=cancel)
        if simulation.stopped == "cancelled":
            return
        result = simulation.distribution()
        point = replace(
            _point(isotherm, state, result.uptake or 0.0, result.sealed_uptake or 0.0),
            error=result.uptake_error,
            heat=result.heat_of_adsorption,
            converged=simulation.stopped == "converged",
        )
        isotherm = replace(isotherm, simulated=(*isotherm.simulated, point))
        yield isotherm


def isotherm(
    structure: StructureLike,
    guest: Guest | str = "CH4",
    temperature: float = 298,
    pressures: Sequence[float] | None = None,
    *,
    model: str | os.PathLike | None = "field",
    gcmc: bool = False,
    tail: bool = True,
    block_pockets: bool = False,
    seed: int = 0,
    time_limit: float = TIME_LIMIT,
    progress: Callable[[Isotherm], None] = lambda so_far: None,
) -> Isotherm:
    """The model's curve, unless `model` is None, and GCMC points if `gcmc` is set."""
    conditions = Conditions(as_guest(guest), temperature, 1.0, tail, block_pockets)
    result = empty_isotherm(read_structure(structure), conditions)
    if model is not None:
        result = with_prediction(result, pressures or default_pressures(result), model)
    if gcmc:
        chosen = pressures or default_pressures(result, GCMC_POINTS)
        for so_far in simulate_points(result, chosen, seed, time_limit):
            progress(result := so_far)
    return result
