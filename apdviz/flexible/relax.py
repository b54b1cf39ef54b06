"""One geometry optimisation. Each is saved under a hash of its start, so that any run resumes."""

import hashlib
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ase import Atoms
from ase.constraints import FixAtoms
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS

from apdviz.errors import InputError
from apdviz.storage import atomic_write

GUEST = 1  # the ASE tag of a guest's atoms
MAX_STEP = 0.05  # Å; the paper's

# The cell filter would print this at every step, for errors of 1e-12.
warnings.filterwarnings("ignore", "logm result may be inaccurate")


class Cancelled(Exception):
    """The stages that had finished are saved."""


class Progress(NamedTuple):
    stage: str
    step: int
    energy: float  # eV
    force: float  # eV/Å, the largest


class Relaxed(NamedTuple):
    atoms: Atoms
    energy: float
    force: float
    steps: int
    converged: bool


@dataclass
class Relaxer:
    calculator: Any
    identity: str  # changes whenever the calculator's energies would
    folder: Path | None = None
    optimiser: Callable = BFGS
    progress: Callable[[Progress], None] | None = None
    cancel: threading.Event = field(default_factory=threading.Event)

    def energy(self, atoms: Atoms, stage: str = "single point") -> float:
        return self.relax(stage, atoms, np.inf, 0).energy

    def relax(
        self,
        stage: str,
        start: Atoms,
        tolerance: float,
        steps: int,
        cell: bool = False,
        rigid: bool = False,
    ) -> Relaxed:
        """Until no force exceeds `tolerance`. If `rigid`, only the guest moves."""
        atoms = start.copy()
        # Adding 0 makes −0 and 0 the same bytes.
        arrays = (atoms.numbers, atoms.get_tags(), atoms.positions.round(7) + 0.0)
        settings = repr(
            (self.identity, tolerance, steps, cell, rigid, atoms.cell.round(7).tolist())
        )
        key = hashlib.sha256(settings.encode() + b"".join(a.tobytes() for a in arrays)).hexdigest()
        path = self.folder and self.folder / f"{key[:24]}.npz"
        if path and path.exists():
            with np.load(path) as saved:
                atoms.cell, atoms.positions, trace = (
                    saved["cell"],
                    saved["positions"],
                    saved["trace"],
                )
            for step, (energy, force) in enumerate(trace):
                self._report(Progress(stage, step, energy, force))
        else:
            trace = self._optimise(stage, atoms, tolerance, steps, cell, rigid)
            if path:
                with atomic_write(path) as stream:
                    np.savez(stream, cell=atoms.cell.array, positions=atoms.positions, trace=trace)
        energy, force = map(float, trace[-1])
        return Relaxed(atoms.copy(), energy, force, len(trace) - 1, force < tolerance)

    def _optimise(
        self, stage: str, atoms: Atoms, tolerance: float, steps: int, cell: bool, rigid: bool
    ) -> np.ndarray:
        """Moves the atoms, and returns (steps + 1, 2): the energy and the largest force."""
        atoms.calc = self.calculator
        atoms.set_constraint(FixAtoms(mask=atoms.get_tags() != GUEST) if rigid else None)
        moving = FrechetCellFilter(atoms) if cell else atoms
        optimiser = self.optimiser(moving, logfile=None, maxstep=MAX_STEP)
        trace: list[tuple[float, float]] = []
        while True:
            force = float(np.linalg.norm(moving.get_forces(), axis=1).max())
            trace.append((float(atoms.get_potential_energy()), force))
            if not np.isfinite(trace[-1]).all():
                raise InputError(f"The force field gave no finite energy in the {stage} stage.")
            self._report(Progress(stage, len(trace) - 1, *trace[-1]))
            if force < tolerance or len(trace) > steps:
                atoms.set_constraint(None)
                return np.array(trace)
            optimiser.step()

    def _report(self, progress: Progress) -> None:
        if self.cancel.is_set():
            raise Cancelled
        if self.progress:
            self.progress(progress)
