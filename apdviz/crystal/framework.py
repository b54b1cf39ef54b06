"""The rigid host crystal."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from apdviz.crystal import cell as cells
from apdviz.crystal.elements import MASSES, SYMBOLS, H, count_elements
from apdviz.errors import InputError

MAX_ATOMS = 50_000
MAX_VOLUME = 450_000.0  # Å³
MIN_WIDTH = 1.0  # Å between opposite faces
GRAMS_PER_CM3 = 1.66053907  # in one dalton per Å³


def check_size(cell: np.ndarray, atoms: int) -> None:
    """Refuse what is no cell, or too large, before anything is allocated for it."""
    if cell.shape != (3, 3) or not np.isfinite(cell).all() or (volume := cells.volume(cell)) < 1:
        raise InputError("The cell has no volume. Check its lengths and angles.")
    if volume > MAX_VOLUME:
        raise InputError(
            f"The cell holds {volume:,.0f} Å³ and the limit is {MAX_VOLUME:,.0f} Å³. "
            "Use the primitive cell."
        )
    if (width := cells.widths(cell).min()) < MIN_WIDTH:
        raise InputError(f"The cell is only {width:.2f} Å thick. Check its lengths and angles.")
    if atoms > MAX_ATOMS:
        raise InputError(f"The cell holds {atoms:,} atoms and the limit is {MAX_ATOMS:,}.")


@dataclass(frozen=True)
class MeasuredAtom:
    """A guest or solvent atom that the file located in a pore."""

    label: str
    element: str
    frac: tuple[float, float, float]
    occupancy: float


@dataclass(frozen=True, eq=False)
class Framework:
    """Every atom of one cell, fully occupied."""

    cell: np.ndarray  # (3, 3) rows, Å
    numbers: np.ndarray  # (n,) atomic numbers
    frac: np.ndarray  # (n, 3), wrapped into [0, 1)
    name: str = "framework"
    notes: tuple[str, ...] = ()  # what reading and clean-up did
    measured: tuple[MeasuredAtom, ...] = ()  # taken out by clean-up, hydrogen aside
    charges: np.ndarray | None = None  # (n,) e, if the file gives every atom one

    def __post_init__(self) -> None:
        cell = np.array(self.cell, float)
        frac = np.array(self.frac, float).reshape(-1, 3)
        check_size(cell, len(frac))
        if len(self.numbers) != len(frac) or not np.isfinite(frac).all():
            raise InputError("Every atom needs an element and three finite coordinates.")
        if self.charges is not None:
            object.__setattr__(self, "charges", np.array(self.charges, float))
        object.__setattr__(self, "cell", cell)
        object.__setattr__(self, "numbers", np.array(self.numbers, int))
        object.__setattr__(self, "frac", cells.wrap(frac))

    @property
    def cart(self) -> np.ndarray:
        return self.frac @ self.cell

    @property
    def volume(self) -> float:
        return cells.volume(self.cell)

    @property
    def symbols(self) -> list[str]:
        return [SYMBOLS[number] for number in self.numbers]

    @property
    def formula(self) -> dict[str, int]:
        """Atoms per cell by element, in Hill order."""
        return count_elements(self.numbers)

    @property
    def mass(self) -> float:
        """Dalton per cell."""
        return float(MASSES[self.numbers].sum())

    @property
    def density(self) -> float:
        """g/cm³."""
        return self.mass / self.volume * GRAMS_PER_CM3

    @property
    def fingerprint(self) -> str:
        """Changes when the cell or any atom does."""
        content = (
            self.cell.round(6).tobytes() + self.numbers.tobytes() + self.frac.round(6).tobytes()
        )
        return hashlib.sha256(content).hexdigest()[:12]

    def repeated(self, counts: tuple[int, int, int]) -> "Framework":
        """The same crystal in a supercell."""
        shifts = np.indices(counts).reshape(3, -1).T
        return replace(
            self,
            cell=self.cell * np.array(counts)[:, None],
            numbers=np.tile(self.numbers, len(shifts)),
            frac=(self.frac[None] + shifts[:, None]) / counts,
            measured=(),
            charges=None if self.charges is None else np.tile(self.charges, len(shifts)),
        )


def check_same_crystal(first: Framework, second: Framework) -> None:
    """The same cell and origin. Either may hold solvent or hydrogens that the other lacks."""
    if first is second:
        return
    if not cells.same_shape(first.cell, second.cell):
        raise InputError(f"{first.name} and {second.name} have different cells.")
    few, many = sorted((each.frac[each.numbers != H] for each in (first, second)), key=len)
    if len(np.unique(cells.pairs_within(first.cell, few, many, 0.5).first)) < 0.9 * len(few):
        raise InputError(
            f"The atoms of {first.name} and {second.name} are not in the same places: "
            "they are different crystals, or have different origins."
        )
