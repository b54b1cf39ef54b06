"""Where a guest sits in a framework, by any method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.errors import InputError
from apdviz.forcefield.guests import Conditions, Guest
from apdviz.forcefield.landscape import Landscape
from apdviz.forcefield.pockets import is_sealed
from apdviz.grid.blocks import block_sums
from apdviz.grid.periodic import Grid


@dataclass(frozen=True)
class Sampling:
    """How far a GCMC run got."""

    stopped: str  # "converged", "time limit", "cancelled" or "running"
    moves: int
    chains: int
    seed: int
    expected_tanimoto: float  # of this map against an endless run, estimated from the chains
    chain_tanimoto: float  # between the maps of two independent halves of the chains
    replica_tanimoto: float | None  # the paper's criterion; None if the box is a single cell
    smoothing: float  # Å
    # (seconds, expected Tanimoto, uptake, its error) at each check.
    history: tuple[tuple[float, float, float, float], ...] = ()

    @property
    def converged(self) -> bool:
        return self.stopped == "converged"


@dataclass(frozen=True, eq=False)
class Bins:
    """An imported histogram before it was shifted onto our convention. Analysis uses this."""

    values: np.ndarray
    shift: np.ndarray  # (3,) voxels from (i/n1, j/n2, k/n3) to the centre of bin (i, j, k)


@dataclass(frozen=True, eq=False)
class Distribution:
    """An adsorbate probability distribution. The grid's values sum to 1."""

    grid: Grid
    framework: Framework
    conditions: Conditions | None  # None for an imported map that does not state them
    method: str
    uptake: float | None = None  # molecules per cell, absolute; None for a shape alone
    uptake_error: float | None = None  # one standard error
    sealed_share: float | None = None  # of the guests, in pores that they could not reach
    heat_of_adsorption: float | None = None  # kJ/mol
    sampling: Sampling | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    escape: Grid | None = None  # K, on the coarse grid; see `forcefield.pockets`
    bins: Bins | None = None
    assumed_guest: Guest | None = None  # what the user says an imported map is of

    @property
    def own_bins(self) -> Bins:
        return self.bins or Bins(self.grid.values, np.zeros(3))

    @property
    def guest(self) -> Guest | None:
        return self.conditions.guest if self.conditions else self.assumed_guest

    @property
    def tail(self) -> bool:
        """Whether energies at this map's sites include the tail term."""
        return self.conditions.tail if self.conditions else True

    @property
    def sealed_uptake(self) -> float | None:
        known = self.uptake is not None and self.sealed_share is not None
        return self.uptake * self.sealed_share if known else None  # type: ignore[operator]

    @property
    def reachable_uptake(self) -> float | None:
        sealed = self.sealed_uptake
        return None if sealed is None or self.uptake is None else self.uptake - sealed


def from_landscape(
    landscape: Landscape,
    values: np.ndarray,
    method: str,
    notes: tuple[str, ...] = (),
    **results: Any,
) -> Distribution:
    """A map of ours, on the landscape's own grid. `values` is scaled in place."""
    conditions, blocks = landscape.conditions, block_sums(values)
    total = float(blocks.sum(dtype=np.float64))
    if not 0 < total < np.inf:
        raise InputError(f"{method} found no guest anywhere at {conditions}.")
    sealed = float(blocks[is_sealed(landscape.escape.values, conditions)].sum(dtype=float)) / total
    if sealed > 0.9:
        notes += (
            f"Nearly all the {conditions.guest.name} sits in pores that are sealed while the "
            "framework is held rigid. Real windows may flex and let it in, as in ZIF-8.",
        )
    if abs(total - 1) > 1e-6:
        values /= np.float32(total)
    return Distribution(
        Grid(landscape.energy.cell, values),
        landscape.framework,
        conditions,
        method,
        sealed_share=min(sealed, 1.0) if sealed > 1e-6 else 0.0,
        notes=landscape.framework.notes + notes,
        escape=landscape.escape,
        **results,
    )
