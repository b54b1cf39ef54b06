"""What one guest feels in one framework: the input of every method.

The density is `ρ(r) = z · exp(−V(r)/kT) · exp(c(r))`. A landscape holds the first two factors,
which are sharp but exact. GCMC and the network supply only c, the smooth guest-guest part.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numba import njit

from apdviz.crystal.framework import Framework
from apdviz.errors import NoPoresError
from apdviz.forcefield.fugacity import activity
from apdviz.forcefield.guests import Conditions, Guest
from apdviz.forcefield.host import energy_grid
from apdviz.forcefield.pockets import block_sealed, escape_levels, is_sealed
from apdviz.grid.periodic import SPACING, Grid
from apdviz.threads import in_slabs
from apdviz.units import KJ_MOL_PER_KELVIN

CLOSED = 20.0  # kT of repulsion beyond which a point counts as inside an atom
DEEPEST = 70.0  # kT; smaller weights are raised to this, to stay within single precision


@dataclass(frozen=True, eq=False)
class Landscape:
    framework: Framework
    conditions: Conditions
    energy: Grid  # K, with the host's tail term if the conditions ask for it
    activity_in_mixture: float | None = None  # molecules per Å³, in place of the pure guest's

    def __post_init__(self) -> None:
        if self.lowest_energy > 0:
            raise NoPoresError(
                f"{self.framework.name} has no pores that {self.conditions.guest.name} fits into: "
                f"it is repelled everywhere, by {self.lowest_energy * KJ_MOL_PER_KELVIN:.1f} "
                "kJ/mol or more. If the pores hold solvent, remove it first."
            )

    @cached_property
    def escape(self) -> Grid:
        return escape_levels(self.energy)

    @cached_property
    def lowest_energy(self) -> float:
        return float(self.energy.values.min())

    @cached_property
    def weight(self) -> np.ndarray:
        """The Boltzmann factor over its maximum, and exactly 0 inside atoms."""
        energy, temperature = self.energy.values, self.conditions.temperature
        weight, lowest = np.empty_like(energy), np.float32(self.lowest_energy)

        def fill(start: int, stop: int) -> None:
            given, part = energy[start:stop], weight[start:stop]
            _exponents(given.ravel(), lowest, np.float32(temperature), part.ravel())
            np.exp(part, out=part)

        in_slabs(fill, len(energy), energy.size)
        return weight

    @cached_property
    def log_scale(self) -> float:
        """Ln of the molecules in a voxel of weight 1, if guests ignored one another."""
        per_voxel = (
            self.activity_in_mixture or activity(self.conditions)
        ) * self.energy.voxel_volume
        return float(np.log(per_voxel)) - self.lowest_energy / self.conditions.temperature

    @cached_property
    def henry_uptake(self) -> float:
        """Molecules per cell if guests ignored one another: the low-pressure limit."""
        return float(np.exp(self.log_scale) * self.weight.sum(dtype=np.float64))


@njit(nogil=True, cache=True, error_model="numpy")
def _exponents(
    energy: np.ndarray, lowest: np.float32, temperature: np.float32, out: np.ndarray
) -> None:
    for n in range(len(energy)):
        exponent = max((lowest - energy[n]) / temperature, np.float32(-DEEPEST))
        out[n] = exponent if energy[n] < np.float32(CLOSED) * temperature else np.float32(-np.inf)


def build_landscape(
    framework: Framework, conditions: Conditions, spacing: float = SPACING
) -> Landscape:
    guest = conditions.guest
    landscape = Landscape(
        framework, conditions, host_energy(framework, guest, conditions.tail, spacing)
    )
    if not conditions.block_pockets:
        return landscape
    energy = block_sealed(landscape.energy, is_sealed(landscape.escape.values, conditions))
    if energy.values.min() > 0:
        raise NoPoresError(
            f"Every pore of {framework.name} is sealed to {guest.name} while the framework is held "
            "rigid, so blocking pockets leaves nothing. Real windows may flex, as in ZIF-8."
        )
    return Landscape(framework, conditions, energy)


@lru_cache(maxsize=2)
def host_energy(framework: Framework, guest: Guest, tail: bool, spacing: float) -> Grid:
    """One grid serves every temperature, pressure and method."""
    return energy_grid(framework, guest, tail, spacing)
