"""How far each stage of the protocol is relaxed."""

from dataclasses import dataclass
from typing import Final

from apdviz.errors import InputError


@dataclass(frozen=True)
class Protocol:
    tolerance: float = 0.05  # eV/Å, for the largest force
    final_tolerance: float | None = None  # for the stages at fixed cell to go on to
    max_steps: int | None = None  # in each stage; the paper's are 1,000, or 5,000 if classical
    relax_cell: bool = True
    frozen: bool = False  # no atom of the framework ever moves

    def __post_init__(self) -> None:
        if not (0 < (self.final_tolerance or self.tolerance) <= self.tolerance <= 10):
            raise InputError("Force tolerances run from 0 to 10 eV/Å, and the final one is lower.")
        if self.max_steps is not None and self.max_steps < 1:
            raise InputError("Each stage needs at least one step.")


PRESETS = {"paper": Protocol(), "tight": Protocol(final_tolerance=0.02)}
DEFAULT_PRESET: Final = "tight"
