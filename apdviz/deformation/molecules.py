"""Guests with all their atoms, and where one of them sits."""

from dataclasses import dataclass

import numpy as np

from apdviz.crystal.elements import MASSES
from apdviz.errors import InputError
from apdviz.forcefield.guests import GUESTS, Guest


@dataclass(frozen=True, eq=False)
class Molecule:
    """A classical model. Every guest's first atom is its central one."""

    name: str
    numbers: tuple[int, ...]
    positions: np.ndarray  # (atoms, 3) Å
    charges: tuple[float, ...]
    epsilon: tuple[float, ...]  # K
    sigma: tuple[float, ...]  # Å
    sphere: Guest  # one site that stands for it in the search for binding sites
    donor: int | None = None  # the atom that binds to a metal


def _water(bond: float, angle: float) -> np.ndarray:
    x, y = bond * np.sin(np.radians(angle / 2)), bond * np.cos(np.radians(angle / 2))
    return np.array([[0, 0, 0], [x, y, 0], [-x, y, 0]])


_CH4, _XE = GUESTS["CH4"], GUESTS["Xe"]
MOLECULES = {
    molecule.name: molecule
    for molecule in (
        # TraPPE: Potoff and Siepmann, AIChE J. 47, 1676 (2001).
        Molecule(
            "CO2",
            (6, 8, 8),
            np.array([[0, 0, 0], [1.16, 0, 0], [-1.16, 0, 0]]),
            (0.7, -0.35, -0.35),
            (27.0, 79.0, 79.0),
            (2.8, 3.05, 3.05),
            Guest.custom(236, 3.3, "CO2"),
            donor=1,
        ),
        # SPC/E: Berendsen, Grigera and Straatsma, J. Phys. Chem. 91, 6269 (1987).
        Molecule(
            "H2O",
            (8, 1, 1),
            _water(1.0, 109.47),
            (-0.8476, 0.4238, 0.4238),
            (78.2, 0, 0),
            (3.166, 0, 0),
            Guest.custom(78.2, 3.166, "H2O"),
            donor=0,
        ),
        Molecule(
            "CH4",
            (6, 1, 1, 1, 1),
            np.array([[0, 0, 0], [1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * 1.09 / 3**0.5,
            (0,) * 5,
            (_CH4.epsilon, 0, 0, 0, 0),
            (_CH4.sigma, 0, 0, 0, 0),
            _CH4,
        ),
        Molecule("Xe", (54,), np.zeros((1, 3)), (0,), (_XE.epsilon,), (_XE.sigma,), _XE),
    )
}
_SPELLINGS = {name.lower(): name for name in MOLECULES} | dict(
    zip(("carbon dioxide", "water", "methane", "xenon"), MOLECULES, strict=True)
)


def as_molecule(name: str) -> Molecule:
    spelling = name.strip().lower().translate(str.maketrans("₂₄", "24"))
    if spelling not in _SPELLINGS:
        raise InputError(f"Unknown guest {name!r}. Choose {', '.join(MOLECULES)}.")
    return MOLECULES[_SPELLINGS[spelling]]


@dataclass(frozen=True, eq=False)
class Pose:
    """When the cell changes, the fractional centre of mass and the orientation stay."""

    molecule: Molecule
    centre: np.ndarray  # fractional
    offsets: np.ndarray  # (atoms, 3) Å from the centre of mass

    @classmethod
    def of(cls, molecule: Molecule, positions: np.ndarray, cell: np.ndarray) -> "Pose":
        """From Cartesian positions, which may lie on both sides of a face of the cell."""
        gaps = (positions - positions[0]) @ np.linalg.inv(cell)
        whole = positions - np.rint(gaps) @ cell
        centre = np.average(whole, axis=0, weights=MASSES[list(molecule.numbers)])
        return cls(molecule, centre @ np.linalg.inv(cell), whole - centre)

    def positions(self, cell: np.ndarray) -> np.ndarray:
        return self.centre @ cell + self.offsets
