"""The bulk fluid, by the Peng-Robinson equation of state."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from apdviz.forcefield.guests import Conditions, Guest
from apdviz.units import KELVIN_PER_A3_PER_BAR


class Fluid(NamedTuple):
    activities: np.ndarray  # fugacity over kT of each species, molecules per Å³
    density: float  # molecules per Å³


def bulk_fluid(species: Sequence[Conditions]) -> Fluid:
    """The stable phase, gas or liquid, of a mixture given by each species' partial pressure."""
    partial = np.array([each.pressure for each in species])
    total, temperature = partial.sum(), species[0].temperature
    critical_temperature, critical_pressure, acentric = np.array(
        [astuple(each.guest)[3:] for each in species]
    ).T
    reduced_t, reduced_p = temperature / critical_temperature, total / critical_pressure
    kappa = 0.37464 + 1.54226 * acentric - 0.26992 * acentric**2
    root_a = abs(1 + kappa * (1 - reduced_t**0.5)) * np.sqrt(0.45724 * reduced_p) / reduced_t
    each_b = 0.07780 * reduced_p / reduced_t
    a, b = (partial @ root_a / total) ** 2, partial @ each_b / total
    roots = np.roots([1, b - 1, a - 3 * b**2 - 2 * b, b**3 + b**2 - a * b])
    z = roots.real[(roots.imag == 0) & (roots.real > b), None]
    attraction = np.log1p(8**0.5 * b / (z + (1 - 2**0.5) * b)) * a / (8**0.5 * b)
    log_coefficients = (
        each_b / b * (z - 1) - np.log(z - b) - attraction * (2 * root_a / a**0.5 - each_b / b)
    )
    stable = np.argmin(log_coefficients @ partial)
    per_bar = KELVIN_PER_A3_PER_BAR / temperature
    return Fluid(
        partial * np.exp(log_coefficients[stable]) * per_bar, total * per_bar / z[stable, 0]
    )


def activity(conditions: Conditions) -> float:
    """Fugacity over kT of the pure guest, in molecules per Å³."""
    return float(bulk_fluid([conditions]).activities[0])


def saturation_pressure(guest: Guest, temperature: float) -> float:
    """Bar, by Wilson's correlation; infinite above the critical temperature."""
    if temperature >= guest.critical_temperature:
        return np.inf
    exponent = 5.373 * (1 + guest.acentric_factor) * (1 - guest.critical_temperature / temperature)
    return guest.critical_pressure * float(np.exp(exponent))
