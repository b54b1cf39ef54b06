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
from ase.optimize import BFGS, LBFGS

from apdviz.errors import InputError
from apdviz.storage import atomic_write

GUEST = 1  # the ASE tag of a guest's atoms
MAX_STEP = 0.05  # Å; the paper's
UPHILL = 0.02  # eV; less than this may be only pairs crossing the cutoff
PATIENCE = 100  # steps without a lower energy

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


class Descent:
    """L-BFGS that takes back a step uphill, where it would otherwise climb a classical cusp."""

    def __init__(self, moving: Any, logfile: None, maxstep: float) -> None:
        self.moving, self.longest = moving, maxstep
        self.inner = LBFGS(moving, logfile=logfile, maxstep=maxstep)
        self.lowest, self.positions, self.idle = np.inf, moving.get_positions(), 0

    @property
    def stalled(self) -> bool:
        """It has given up, and gone back to the lowest point."""
        return self.idle > PATIENCE

    def step(self) -> None:
        energy = self.moving.get_potential_energy()
        self.idle = 0 if energy < self.lowest - 1e-5 else self.idle + 1
        if energy < self.lowest:
            self.lowest, self.positions = energy, self.moving.get_positions()
        if energy > self.lowest + UPHILL or self.stalled:
            self.moving.set_positions(self.positions)
            self.inner = LBFGS(self.moving, logfile=None, maxstep=self.inner.maxstep / 4)
        else:
            self.inner.maxstep = min(1.5 * self.inner.maxstep, self.longest)
        if not self.stalled:
            self.inner.step()


@dataclass
class Relaxer:
    calculator: Any
    identity: str  # changes whenever the calculator's energies would
    folder: Path | None = None
    classical: bool = False
    progress: Callable[[Progress], None] | None = None
    cancel: threading.Event = field(default_factory=threading.Event)

    def energy(self, atoms: Atoms, stage: str = "single point") -> float:
        return self.relax(stage, atoms, np.inf, 0).energy

    def relax(
        self,
        stage: str,
        start: Atoms,
        tolerance: float,
        steps: int | None,
        cell: bool = False,
        rigid: bool = False,
    ) -> Relaxed:
        """Until no force exceeds `tolerance`. If `rigid`, only the guest moves."""
        atoms = start.copy()
        steps = (5000 if self.classical else 1000) if steps is None else steps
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
        # Where forces are cheap, BFGS would spend nearly all the time on its own matrix.
        optimiser = (Descent if self.classical else BFGS)(moving, logfile=None, maxstep=MAX_STEP)
        trace: list[tuple[float, float]] = []
        while True:
            force = float(np.linalg.norm(moving.get_forces(), axis=1).max())
            trace.append((float(atoms.get_potential_energy()), force))
            if not np.isfinite(trace[-1]).all():
                raise InputError(f"The force field gave no finite energy in the {stage} stage.")
            self._report(Progress(stage, len(trace) - 1, *trace[-1]))
            stalled = isinstance(optimiser, Descent) and optimiser.stalled
            if force < tolerance or len(trace) > steps or stalled:
                atoms.set_constraint(None)
                return np.array(trace)
            optimiser.step()

    def _report(self, progress: Progress) -> None:
        if self.cancel.is_set():
            raise Cancelled
        if self.progress:
            self.progress(progress)
