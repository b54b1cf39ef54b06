"""Elements from type symbols, force-field types and labels; formulas from text."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from apdviz.crystal.elements import NUMBERS, SYMBOLS, count_elements
from apdviz.errors import InputError

ORGANIC = ("C", "H", "N", "O")
# In capitals these are a light atom's name far more often than the element.
UNLIKELY = {"Os", "Og", "No", "Nh", "Np", "Cm", "Cf", "Cn", "Hs", "He", "Ne"}
NO_ATOM = {"Q", "X", "DUM", "DU", "CG", "CENT", "CNT"}  # difference peaks, dummies, centroids
LONGEST_ORGANIC_BOND = {"H": 1.2, "C": 1.62, "N": 1.55, "O": 1.58}  # Å, to the nearest neighbour


@lru_cache(maxsize=256)
def leading_letters(text: str) -> str:
    return re.match(r"[\d_]*([A-Za-z]*)", text)[1]  # type: ignore[index]


def element_of(letters: str, declared: Mapping[str, float], nearest: float, label: str) -> int:
    """The atomic number that some leading letters mean: is CA calcium, or carbon A?

    The declared formula decides, or else the distance to the `nearest` atom.
    """
    double, single = letters[:2].capitalize(), letters[:1].upper()
    readings = [symbol for symbol in dict.fromkeys((double, single)) if symbol in NUMBERS]
    if (
        letters.upper() in ("W", "WAT", "WATER")
        and "W" not in declared
        and (letters != "W" or declared)
    ):
        return NUMBERS["O"]
    if not readings:
        raise InputError(f"Cannot tell the element of atom {label}. Give it a type symbol.")
    in_formula = [symbol for symbol in readings if symbol in declared]
    if len(readings) == 1 or len(in_formula) == 1:
        return NUMBERS[(in_formula or readings)[0]]
    if single not in ORGANIC or double == "Cl":
        return NUMBERS[double]
    if nearest < LONGEST_ORGANIC_BOND[single]:
        return NUMBERS[single]
    if double in UNLIKELY and not in_formula and letters[:2] != double:
        raise InputError(
            f"The atom label {label} is ambiguous: {single} or {double}? Give it a type symbol."
        )
    return NUMBERS[double]


def parse_formula(text: str) -> dict[str, float]:
    """Empty unless every part of the text is an element with a count."""
    terms = re.findall(r"([A-Za-z][a-z]?)(\d+\.?\d*|\.\d+)?", text)
    if text.isupper():
        terms = re.findall(r"([A-Z]+)(\d+\.?\d*|\.\d+)?", text)
    counts = Counter[str]()
    for letters, count in terms:
        if letters.capitalize() not in NUMBERS:
            return {}
        counts[SYMBOLS[NUMBERS[letters.capitalize()]]] += float(count or 1)  # type: ignore[assignment]
    order = count_elements(NUMBERS[symbol] for symbol in counts)
    return {symbol: counts[symbol] for symbol in order if counts[symbol]}


def charged_moieties(text: str) -> tuple[dict[str, float], ...]:
    """The finite, charged parts of a moiety formula such as `(C8 Zn 1+)n,n(N O3 1-)`."""
    charged = re.findall(r"([A-Z][A-Za-z\d. ]*?) +\d*[+-](?!\)n)", text)
    return tuple(filter(None, map(parse_formula, charged)))
