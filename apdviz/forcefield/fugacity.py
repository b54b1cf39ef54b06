"""The bulk fluid, by the Peng-Robinson equation of state."""

import numpy as np

from apdviz.forcefield.guests import Conditions, Guest
from apdviz.units import KELVIN_PER_A3_PER_BAR


def fugacity_coefficient(conditions: Conditions) -> float:
    """Of the stable phase, gas or liquid."""
    guest = conditions.guest
    temperature = conditions.temperature / guest.critical_temperature
    pressure = conditions.pressure / guest.critical_pressure
    kappa = 0.37464 + 1.54226 * guest.acentric_factor - 0.26992 * guest.acentric_factor**2
    a = 0.45724 * (1 + kappa * (1 - temperature**0.5)) ** 2 * pressure / temperature**2
    b = 0.07780 * pressure / temperature
    roots = np.roots([1, b - 1, a - 3 * b**2 - 2 * b, b**3 + b**2 - a * b])
    z = roots.real[(roots.imag == 0) & (roots.real > b)]
    attraction = np.log((z + (1 + 2**0.5) * b) / (z + (1 - 2**0.5) * b)) * a / (8**0.5 * b)
    return float(np.exp((z - 1 - np.log(z - b) - attraction).min()))


def activity(conditions: Conditions) -> float:
    """Fugacity over kT, in molecules per Å³."""
    fugacity = conditions.pressure * fugacity_coefficient(conditions)
    return fugacity * KELVIN_PER_A3_PER_BAR / conditions.temperature


def saturation_pressure(guest: Guest, temperature: float) -> float:
    """Bar, by Wilson's correlation; infinite above the critical temperature."""
    if temperature >= guest.critical_temperature:
        return np.inf
    exponent = 5.373 * (1 + guest.acentric_factor) * (1 - guest.critical_temperature / temperature)
    return guest.critical_pressure * float(np.exp(exponent))
