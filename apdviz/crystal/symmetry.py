"""The space group of a framework, found from its atoms."""

from contextlib import suppress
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
    """Of the crystal, even where the shape of a supercell hides some of it."""
    if (found := _dataset(framework.cell, framework.frac, framework.numbers, tolerance)) is None:
        return NO_SYMMETRY
    own = Symmetry(found.international, found.rotations, found.translations)
    centrings = own.translations[(own.rotations == np.eye(3)).all(axis=(1, 2))]
    if len(centrings) == 1:
        return own
    atoms = np.unique(found.mapping_to_primitive, return_index=True)[1]
    to_user = found.primitive_lattice @ np.linalg.inv(framework.cell)
    frac = framework.frac[atoms] @ np.linalg.inv(to_user)
    primitive = _dataset(found.primitive_lattice, frac, framework.numbers[atoms], tolerance)
    if primitive is None or len(primitive.rotations) * len(centrings) <= len(own.rotations):
        return own
    rotations = to_user.T @ primitive.rotations @ np.linalg.inv(to_user.T)
    translations = (primitive.translations @ to_user + centrings[:, None]).reshape(-1, 3)
    return Symmetry(own.symbol, np.tile(rotations.round(6), (len(centrings), 1, 1)), translations)


def _dataset(
    cell: np.ndarray, frac: np.ndarray, numbers: np.ndarray, tolerance: float
) -> spglib.SpglibDataset | None:
    # spglib gives up when two atoms are nearly as close as the tolerance.
    for attempt in (tolerance, tolerance / 5) if len(numbers) else ():
        with suppress(spglib.error.SpglibError):
            return spglib.get_symmetry_dataset((cell, frac, numbers), attempt)  # type: ignore[arg-type]
    return None
