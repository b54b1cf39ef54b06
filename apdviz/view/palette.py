"""Colours and marks. The hues are Okabe and Ito's, which stay apart under colour blindness."""

from typing import NamedTuple

import numpy as np
from plotly import colors

FIRST, SECOND, MATCHED = "#E69F00", "#56B4E9", "#009E73"
NEUTRAL = "#8A8F98"
ENERGY_SCALE = colors.sequential.Viridis


class Mark(NamedTuple):
    colour: str
    symbol: str  # Plotly's name; the 3D view draws the same shapes


# Shape says it as well as colour.
MARKS = {
    "matched": Mark(MATCHED, "circle"),
    "first": Mark("#D55E00", "triangle-up"),
    "second": Mark("#0072B2", "square"),
    "site": Mark(MATCHED, "circle"),
    "measured": Mark("#CC79A7", "star"),
}


def atom_colours(numbers: np.ndarray) -> np.ndarray:
    """(n, 3) bytes: Jmol's, with hydrogen greyed to show on white."""
    from ase.data.colors import jmol_colors

    colours = jmol_colors[np.minimum(numbers, len(jmol_colors) - 1)] * 255
    colours[numbers == 1] = 215
    return colours.astype(np.uint8)


def atom_hex(numbers: np.ndarray) -> list[str]:
    return ["#" + colour.tobytes().hex() for colour in atom_colours(numbers)]


def scale_colours(shares: np.ndarray) -> np.ndarray:
    """(n, 3) bytes along the energy scale, for values from 0 to 1."""
    stops = np.array([colors.hex_to_rgb(c) for c in ENERGY_SCALE])
    positions = np.linspace(0, 1, len(stops))
    return np.column_stack([np.interp(shares, positions, x) for x in stops.T]).astype(np.uint8)
