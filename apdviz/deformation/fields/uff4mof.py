"""UFF4MOF as an ASE calculator: LAMMPS for the framework, plus a classical guest."""

import ctypes
import os
import subprocess
import sys
import tempfile
import threading
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.geometry import minkowski_reduce
from ase.stress import full_3x3_to_voigt_6_stress, voigt_6_to_full_3x3_stress
from ase.units import Pascal, kcal, mol
from lammps import lammps

from apdviz.crystal.cell import widths
from apdviz.crystal.framework import Framework
from apdviz.deformation.fields.classical_guest import guest_terms
from apdviz.deformation.molecules import Molecule
from apdviz.deformation.relax import GUEST
from apdviz.errors import InputError
from apdviz.forcefield.pair import CUTOFF
from apdviz.formats.site_cif import structure_cif

# LAMMPS takes bonded neighbours by the nearest image, and those across a metal are 5 Å apart.
NARROWEST = 11.5  # Å
TYPING_LIMIT = 300  # s
BONDED_STYLES = ("bond_style", "angle_style", "dihedral_style", "improper_style")
_IN_LAMMPS = threading.Lock()  # its MPI is not made for two browser tabs at once


class UFF4MOF(Calculator):
    """For one framework, whose bonds never change, with or without one guest."""

    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, framework: Framework, charges: np.ndarray, molecule: Molecule) -> None:
        super().__init__()
        self.charges, self.molecule = charges, molecule
        reduced, to_reduced = minkowski_reduce(framework.cell)
        repeats = np.ceil(NARROWEST / widths(reduced)).astype(int)
        self._to_box = repeats[:, None] * to_reduced
        self._shifts = np.indices(repeats).reshape(3, -1).T @ to_reduced
        box, frac = self._tiled(framework.cell, framework.cart)
        self._lammps = _start(Framework(box, np.tile(framework.numbers, len(self._shifts)), frac))
        self._last: tuple[bytes, Any] = (b"", None)

    def calculate(self, atoms: Atoms, *_: Any) -> None:
        super().calculate(atoms)
        cell, count = atoms.cell.array, int((atoms.get_tags() != GUEST).sum())
        energy, forces, self.results = 0.0, np.zeros((len(atoms), 3)), {}
        if count:
            # A rigid framework need not be computed again.
            if self._last[0] != (key := cell.tobytes() + atoms.positions[:count].tobytes()):
                with _IN_LAMMPS:
                    self._last = key, self._host(cell, atoms.positions[:count])
            energy, forces[:count], stress = self._last[1]
        if count < len(atoms):
            more, pull = guest_terms(
                cell, atoms.positions, atoms.numbers[:count], self.charges[:count], self.molecule
            )
            energy, forces = energy + more, forces + pull
        else:
            self.results["stress"] = stress
        self.results |= {"energy": energy, "free_energy": energy, "forces": forces}

    def _tiled(self, cell: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        box = self._to_box @ cell
        copies = (positions + (self._shifts @ cell)[:, None]).reshape(-1, 3)
        return box, copies @ np.linalg.inv(box) % 1

    def _host(self, cell: np.ndarray, positions: np.ndarray) -> tuple:
        (box, frac), engine, copies = self._tiled(cell, positions), self._lammps, len(self._shifts)
        lower = np.linalg.cholesky(box @ box.T)  # the box as LAMMPS wants it
        back = np.linalg.solve(lower, box)
        (x, _, _), (xy, y, _), (xz, yz, z) = lower
        try:
            engine.command(
                f"change_box all x final 0 {x} y final 0 {y} z final 0 {z} "
                f"xy final {xy} xz final {xz} yz final {yz} units box"
            )
            engine.scatter_atoms("x", 1, 3, np.ctypeslib.as_ctypes((frac @ lower).ravel()))
            engine.command("run 0 post no")
        except Exception as error:  # LAMMPS raises nothing more specific
            raise InputError(f"LAMMPS stopped: {str(error).splitlines()[0]}") from error
        forces = np.reshape(engine.gather_atoms("f", 1, 3), (copies, -1, 3)).mean(axis=0)
        pressure = [engine.get_thermo(f"p{axes}") for axes in ("xx", "yy", "zz", "yz", "xz", "xy")]
        stress = back.T @ voigt_6_to_full_3x3_stress(pressure) @ back * -101_325 * Pascal
        energy = engine.get_thermo("pe") / copies * kcal / mol
        return energy, forces @ back * kcal / mol, full_3x3_to_voigt_6_stress(stress)


def new_lammps() -> lammps:
    # MPI would listen on every network interface, though one process needs none.
    os.environ.setdefault("UCX_TLS", "self")
    os.environ.setdefault("FI_PROVIDER", "shm")
    # The wheel does not look for MPI where pip puts it.
    for file in (
        file for each in metadata.distributions(name="mpich") for file in each.files or ()
    ):
        if file.name == "libmpi.so.12":
            ctypes.CDLL(str(file.locate()), ctypes.RTLD_GLOBAL)
    return lammps(cmdargs=["-screen", "none", "-log", "none", "-nocite"])


def _start(box: Framework) -> lammps:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "host.cif").write_text(structure_cif(box))
        styles = [line for line in _typed(folder).splitlines() if line.startswith(BONDED_STYLES)]
        setup = ["units real", "atom_style full", f"pair_style lj/cut {CUTOFF}", *styles]
        settings = ["pair_modify mix arithmetic", "special_bonds lj 0 0 1", "neighbor 0 bin"]
        output = ["thermo_style custom pe pxx pyy pzz pyz pxz pxy", "thermo_modify warn ignore"]
        try:
            with _IN_LAMMPS:
                engine = new_lammps()
                engine.commands_list(
                    [*setup, *settings, f'read_data "{folder / "data.host"}"', *output]
                )
        except Exception as error:
            raise InputError(f"LAMMPS refused the typing: {str(error).splitlines()[0]}") from error
    return engine


def _typed(folder: Path) -> str:
    """Writes `data.host`, and returns the input script that goes with it."""
    # Isolated, or the script's own folder would hide libraries with the names of its modules.
    command = [sys.executable, "-P", str(Path(__file__).with_name("uff_typing.py"))]
    try:
        run = subprocess.run(
            command, cwd=folder, input="", capture_output=True, text=True, timeout=TYPING_LIMIT
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"UFF4MOF typing did not finish in {TYPING_LIMIT} s.") from error
    if not (folder / "in.host").exists():
        said = (run.stderr if run.returncode else run.stdout).strip().splitlines()[-1:]
        raise InputError(f"lammps-interface cannot type this framework: {''.join(said)}")
    return (folder / "in.host").read_text()
