"""The verb: one guest in one framework, by one force field."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms

from apdviz.crystal.framework import Framework
from apdviz.deformation.force_fields import as_force_field
from apdviz.deformation.molecules import Pose, as_molecule
from apdviz.deformation.placement import best_pose, check_position
from apdviz.deformation.protocol import Outcome, run_adsorption_only, run_protocol
from apdviz.deformation.relax import Progress, Relaxer
from apdviz.deformation.settings import DEFAULT_PRESET, PRESETS, Protocol
from apdviz.errors import InputError
from apdviz.workflow import StructureLike, read_structure

MAX_ATOMS = 1_000


@dataclass(frozen=True, eq=False)
class Deformation(Outcome):
    framework: Framework  # as it was given
    guest: str
    force_field: str
    protocol: Protocol
    notes: tuple[str, ...]

    @property
    def volume_change(self) -> float:
        """Of the empty cell on relaxing, as a share."""
        return self.empty.get_volume() / self.framework.volume - 1


def check_size(framework: Framework) -> None:
    if len(framework.numbers) > MAX_ATOMS:
        raise InputError(
            f"{framework.name} has {len(framework.numbers):,} atoms in its cell, and the limit "
            f"for deformation is {MAX_ATOMS:,}. Use the primitive cell."
        )


def deform(
    structure: StructureLike,
    guest: str = "CO2",
    force_field: Any = "chgnet",
    *,
    position: Sequence[float] | np.ndarray | Pose | None = None,
    protocol: Protocol | str = DEFAULT_PRESET,
    adsorption_only: bool = False,
    work: str | os.PathLike | None = None,
    progress: Callable[[Progress], None] | None = None,
    cancel: threading.Event | None = None,
) -> Deformation:
    """The adsorption energy of one guest per cell, and how much of it is deformation.

    `position` is fractional; without it the sites are searched. `force_field` may be any ASE
    calculator. Stages are saved in the folder `work`, and taken from there on a later call.
    """
    molecule, field = as_molecule(guest), as_force_field(force_field, adsorption_only)
    if isinstance(protocol, str):
        if protocol not in PRESETS:
            raise InputError(f"Unknown preset {protocol!r}. Choose {' or '.join(PRESETS)}.")
        protocol = PRESETS[protocol]
    field.check_installed()
    check_size(framework := read_structure(structure))
    frac = None if position is None or isinstance(position, Pose) else np.array(position, float)
    if frac is not None:
        check_position(framework, frac)
    try:
        calculator, identity, notes = field.prepare(framework, molecule)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{field.name} could not be loaded. If it fetches its weights, it needs a network the "
            f"first time. It said: {error}"
        ) from error
    if "stress" not in calculator.implemented_properties and not field.adsorption_only:
        protocol = replace(protocol, relax_cell=False)
        notes += (f"{field.name} gives no stress, so the cell was not relaxed.",)
    relaxer = Relaxer(
        calculator,
        f"{field.name} {field.version} {identity}",
        Path(work) if work else None,
        field.classical,
        progress,
        cancel or threading.Event(),
    )

    def place(host: Atoms) -> Pose:
        return position if isinstance(position, Pose) else best_pose(host, molecule, frac, relaxer)

    run = run_adsorption_only if field.adsorption_only else run_protocol
    outcome = run(framework, place, relaxer, protocol)
    return Deformation(
        **vars(outcome),
        framework=framework,
        guest=molecule.name,
        force_field=field.name,
        protocol=protocol,
        notes=framework.notes + notes,
    )
