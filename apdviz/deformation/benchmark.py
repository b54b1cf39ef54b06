"""Running a force field on the paper's DFT systems. A run resumes from its saved stages."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms
from ase.db import connect

from apdviz.batch import Failure, Runner
from apdviz.crystal.framework import Framework
from apdviz.deformation.force_fields import as_force_field
from apdviz.deformation.molecules import MOLECULES, Pose
from apdviz.deformation.protocol import as_framework
from apdviz.deformation.study import deform
from apdviz.errors import InputError
from apdviz.storage import require_file

# Our names for the energies, and the database's.
REFERENCES = {
    "adsorption": "E_ads_dft",
    "interaction": "E_int_dft",
    "framework_deformation": "E_mof_deform_dft",
}


@dataclass(frozen=True, eq=False)
class System:
    row: int
    framework: Framework
    pose: Pose
    reference: dict[str, float]  # eV


def read_systems(path: Path) -> list[System]:
    """Smallest first, from an ASE database in which the guest's atoms have tags other than 0."""
    require_file(path)
    try:
        rows = sorted(connect(path, "db").select(), key=lambda row: (row.natoms, row.id))
        systems = [
            _system(row.id, row.toatoms(), {k: float(row.data[v]) for k, v in REFERENCES.items()})
            for row in rows
        ]
    except (sqlite3.Error, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not an ASE database with {', '.join(REFERENCES.values())} in every row."
        ) from error
    if not systems:
        raise InputError(f"{path} holds no systems.")
    return systems


def _system(row: int, atoms: Atoms, reference: dict[str, float]) -> System:
    host, guest = atoms[atoms.get_tags() == 0], atoms[atoms.get_tags() != 0]
    for molecule in MOLECULES.values():
        if sorted(molecule.numbers) == sorted(guest.numbers):
            central_first = np.argsort(guest.numbers != molecule.numbers[0], kind="stable")
            pose = Pose.of(molecule, guest.positions[central_first], atoms.cell.array)
            return System(row, as_framework(host, host.get_chemical_formula()), pose, reference)
    raise InputError(f"The tagged atoms of row {row} are not one {', '.join(MOLECULES)}.")


def run_benchmark(
    systems: list[System],
    force_field: str,
    preset: str,
    adsorption_only: bool,
    work: Path,
    runner: Runner,
) -> Iterator[dict[str, Any]]:
    """Yields one row for each system; one that fails says why."""
    (field := as_force_field(force_field)).check_installed()
    options = {"protocol": preset, "adsorption_only": adsorption_only, "work": work}
    for system, result in runner.run(partial(_run_one, force_field, options), systems):
        yield {
            "force_field": field.name,
            "preset": preset,
            "row": system.row,
            "formula": system.framework.name,
            "guest": system.pose.molecule.name,
            "atoms": len(system.framework.numbers) + len(system.pose.offsets),
            **{f"dft_{key}": value for key, value in system.reference.items()},
            **({"failure": result.message} if isinstance(result, Failure) else result),
        }


def _run_one(force_field: str, options: dict[str, Any], system: System) -> dict[str, Any]:
    guest = system.pose.molecule.name
    result = deform(system.framework, guest, force_field, position=system.pose, **options)
    return result.energies._asdict() | {
        "volume_change": result.volume_change,
        "steps": sum(stage.steps for stage in result.stages.values()),
        "unconverged": " ".join(k for k, stage in result.stages.items() if not stage.converged),
    }
