"""The space group of a framework, found from its atoms."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import spglib

from apdviz.crystal.framework import Framework

LOOSE = 0.5  # Å; the paper's tolerance, which forgives the distortions of measured structures
TIGHT = 0.03  # Å; forgives only rounding

spglib.error.OLD_ERROR_HANDLING = False


class Symmetry(NamedTuple):
    symbol: str
    rotations: np.ndarray  # (n, 3, 3), acting on fractional columns
    translations: np.ndarray  # (n, 3)

    def orbit(self, frac: np.ndarray) -> np.ndarray:
        """The images of one position, with repeats."""
        return self.rotations @ frac + self.translations


NO_SYMMETRY = Symmetry("P1", np.eye(3, dtype=int)[None], np.zeros((1, 3)))


@lru_cache(maxsize=32)
def find_symmetry(framework: Framework, tolerance: float = LOOSE) -> Symmetry:
    crystal = (framework.cell, framework.frac, framework.numbers)
    # spglib gives up when two atoms are nearly as close as the tolerance.
    for attempt in (tolerance, tolerance / 5) if len(framework.numbers) else ():
        try:
            if found := spglib.get_symmetry_dataset(crystal, attempt):  # type: ignore[arg-type]
                return Symmetry(found.international, found.rotations, found.translations)
        except spglib.error.SpglibError:
            continue
    return NO_SYMMETRY
