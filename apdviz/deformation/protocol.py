"""Adsorption in a framework that may deform: the paper's protocol, and its Eqs. 1 to 7."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ase import Atoms

from apdviz.crystal.framework import Framework
from apdviz.deformation.molecules import Pose
from apdviz.deformation.relax import GUEST, Relaxed, Relaxer
from apdviz.deformation.settings import Protocol

SIGNIFICANT = 0.05  # eV of deformation energy
CHEMISORBED = -0.5  # eV of interaction energy
VACUUM = 20.0  # Å along the edge of the gas's box


class Energies(NamedTuple):
    """In eV. All but the first are None for a model that predicts only that."""

    adsorption: float  # Eq. 1
    interaction: float | None = None  # Eq. 2
    guest_self: float | None = None  # Eq. 3
    framework_deformation: float | None = None  # Eq. 4
    guest_deformation: float | None = None  # Eq. 5
    static: float | None = None  # Eq. 7

    @property
    def closure(self) -> float | None:
        """The left side of Eq. 6 less its right side."""
        return None if None in self else self.adsorption - sum(self[1:5])  # type: ignore[arg-type]

    @property
    def significant(self) -> bool | None:
        deformation = self.framework_deformation
        return None if deformation is None else deformation > SIGNIFICANT

    @property
    def chemisorbed(self) -> bool | None:
        return None if self.interaction is None else self.interaction < CHEMISORBED


@dataclass(frozen=True, eq=False)
class Outcome:
    energies: Energies
    stages: dict[str, Relaxed]
    empty: Atoms  # the reference: the lowest of the empty frameworks
    loaded: Atoms  # with the guest

    @property
    def converged(self) -> bool:
        return all(stage.converged for stage in self.stages.values())

    @property
    def displacements(self) -> np.ndarray:
        """(framework atoms, 3) Å from empty to loaded, less the drift of the whole crystal."""
        moves = self.loaded.positions[: len(self.empty)] - self.empty.positions
        return moves - np.median(moves, axis=0)


def as_atoms(framework: Framework) -> Atoms:
    return Atoms(framework.numbers, framework.cart, cell=framework.cell, pbc=True)


def as_framework(atoms: Atoms, name: str = "framework") -> Framework:
    return Framework(atoms.cell.array, atoms.numbers, atoms.get_scaled_positions(), name)


def with_guest(host: Atoms, pose: Pose) -> Atoms:
    numbers = pose.molecule.numbers
    return host + Atoms(numbers, pose.positions(host.cell.array), tags=[GUEST] * len(numbers))


def in_vacuum(guest: Atoms) -> Atoms:
    alone = Atoms(
        guest.numbers, guest.positions, tags=guest.get_tags(), cell=[VACUUM] * 3, pbc=True
    )
    alone.center()
    return alone


class _Stages:
    """Relaxes by a protocol, and remembers how each stage went."""

    def __init__(self, relaxer: Relaxer, protocol: Protocol) -> None:
        self.relaxer, self.protocol = relaxer, protocol
        self.done: dict[str, Relaxed] = {}

    def rough(self, name: str, start: Atoms, cell: bool = False, rigid: bool = False) -> Relaxed:
        self.done[name] = self._relax(name, start, self.protocol.tolerance, cell, rigid)
        return self.done[name]

    def whole(self, name: str, start: Atoms, rigid: bool = False) -> Relaxed:
        """At fixed cell, and on to the final tolerance if there is one."""
        rough = self.rough(name, start, rigid=rigid)
        if (tolerance := self.protocol.final_tolerance) is not None:
            final = self._relax(name, rough.atoms, tolerance, False, rigid)
            self.done[name] = final._replace(steps=rough.steps + final.steps)
        return self.done[name]

    def _relax(self, name: str, start: Atoms, tolerance: float, cell: bool, rigid: bool) -> Relaxed:
        frozen, steps = self.protocol.frozen, self.protocol.max_steps
        cell, rigid = cell and not frozen, rigid or frozen
        return self.relaxer.relax(name, start, tolerance, steps, cell, rigid)


def run_protocol(
    framework: Framework, place: Callable[[Atoms], Pose], relaxer: Relaxer, protocol: Protocol
) -> Outcome:
    """`place` is given the relaxed, empty framework."""
    stages, count = _Stages(relaxer, protocol), len(framework.numbers)
    empty = stages.rough("empty", as_atoms(framework), cell=protocol.relax_cell)
    pose = place(host := empty.atoms)
    loaded = stages.whole("loaded", with_guest(host, pose))
    emptied, guest = loaded.atoms[:count], loaded.atoms[count:]
    # A guest may knock the framework into a lower minimum, which is then the true reference.
    reference = min(empty, stages.whole("emptied", emptied), key=lambda stage: stage.energy)
    static = stages.whole("rigid", with_guest(reference.atoms, pose), rigid=True)
    gas = stages.whole("gas", in_vacuum(with_guest(host, pose)[count:]))
    strained, periodic, alone = map(relaxer.energy, (emptied, guest, in_vacuum(guest)))
    energies = Energies(
        adsorption=loaded.energy - reference.energy - gas.energy,
        interaction=loaded.energy - strained - periodic,
        guest_self=periodic - alone,
        framework_deformation=strained - reference.energy,
        guest_deformation=alone - gas.energy,
        static=static.energy - reference.energy - gas.energy,
    )
    return Outcome(energies, stages.done, reference.atoms, loaded.atoms)


def run_adsorption_only(
    framework: Framework, place: Callable[[Atoms], Pose], relaxer: Relaxer, protocol: Protocol
) -> Outcome:
    """For a model whose energy is the adsorption energy itself, such as EquiformerV2-ODAC."""
    stages, host = _Stages(relaxer, protocol), as_atoms(framework)
    loaded = stages.whole("loaded", with_guest(host, place(host)))
    return Outcome(Energies(loaded.energy), stages.done, host, loaded.atoms)
