"""Properties of the elements, as arrays indexed by atomic number."""

from collections import Counter
from collections.abc import Iterable, Mapping

import gemmi
import numpy as np

_ELEMENTS = [gemmi.Element(number) for number in range(119)]
SYMBOLS = [element.name for element in _ELEMENTS]
NUMBERS = {symbol: number for number, symbol in enumerate(SYMBOLS) if number} | {"D": 1}
COVALENT_RADII = np.array([element.covalent_r for element in _ELEMENTS])
VDW_RADII = np.array([element.vdw_r for element in _ELEMENTS])
MASSES = np.array([element.weight for element in _ELEMENTS])
IS_METAL = np.array([element.is_metal for element in _ELEMENTS])
H, B, C, N, O, F = 1, 5, 6, 7, 8, 9  # noqa: E741


def count_elements(numbers: Iterable[int]) -> dict[str, int]:
    """Atoms by element, in Hill order."""
    counts = Counter(SYMBOLS[number] for number in numbers)
    leading = ("C", "H") if "C" in counts else ()
    return {s: counts[s] for s in sorted(counts, key=lambda s: (s not in leading, s))}


def formula_text(counts: Mapping[str, float], separator: str = " ") -> str:
    return separator.join(f"{s}{n:g}" if n != 1 else s for s, n in counts.items())
