"""Where a guest sits in a framework, by any method."""

from dataclasses import dataclass

from apdviz.crystal.framework import Framework
from apdviz.forcefield.guests import Conditions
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
class Distribution:
    """An adsorbate probability distribution. The grid's values sum to 1."""

    grid: Grid
    framework: Framework
    conditions: Conditions | None  # None for an imported map that does not state them
    method: str
    uptake: float | None = None  # molecules per cell, absolute; None for a shape alone
    uptake_error: float | None = None  # one standard error
    heat_of_adsorption: float | None = None  # kJ/mol
    sampling: Sampling | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
