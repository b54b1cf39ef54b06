"""VASP's CHGCAR layout: ours, and DeepAPD's."""

import itertools
import re
from typing import BinaryIO

import numpy as np

from apdviz.crystal.cell import volume
from apdviz.crystal.elements import NUMBERS
from apdviz.crystal.framework import check_size
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.formats.grids.numbers import write_numbers
from apdviz.formats.grids.raw import CENTRED, Cursor, RawGrid
from apdviz.formats.grids.stamp import read_stamp, stamp_line
from apdviz.formats.source import Source


def read_chgcar(source: Source) -> RawGrid:
    cursor = Cursor(source.data)
    stamp = read_stamp(cursor.line())
    scale = cursor.numbers(1)[0]
    cell = np.array([cursor.numbers(3) for _ in range(3)])
    check_size(cell * abs(scale) if scale > 0 else cell, 0)
    scale = scale if scale > 0 else (-scale / volume(cell)) ** (1 / 3)  # negative gives the volume
    symbols = [re.split("[_/]", word)[0].capitalize() for word in cursor.words()]
    if not all(symbol in NUMBERS for symbol in symbols):
        raise InputError("This CHGCAR names no elements on its sixth line. Add them.")
    counts = abs(cursor.numbers(len(symbols), int)).clip(max=10**9).astype(int)
    check_size(cell * scale, counts.sum())
    if (mode := cursor.words()[0][0].lower()) == "s":  # selective dynamics
        mode = cursor.words()[0][0].lower()
    positions = np.reshape([cursor.numbers(3) for _ in range(counts.sum())], (-1, 3))
    frac = positions @ np.linalg.inv(cell) if mode in "ck" else positions
    atoms = (np.repeat([NUMBERS[symbol] for symbol in symbols], counts), frac)
    values = cursor.values(tuple(cursor.numbers(3, int).tolist()), first_axis_fastest=True)
    if stamp:
        return RawGrid(cell * scale, values, "apdviz", np.zeros(3), atoms, stamp=stamp)
    # DeepAPD's values sum to 1, before or after the factor of the volume that VASP's carry.
    total = values.sum(dtype=np.float64)
    if np.isclose(total, [1, volume(cell * scale)], rtol=2e-3).any():
        return RawGrid(cell * scale, values, "DeepAPD", CENTRED, atoms)
    return RawGrid(cell * scale, values, "", np.zeros(3), atoms)


def write_chgcar(stream: BinaryIO, distribution: Distribution) -> None:
    """Density times the cell's volume, as in VASP: the mean is the uptake, or 1 if unknown."""
    grid, framework = distribution.grid, distribution.framework
    order = np.argsort(framework.numbers, kind="stable")
    runs = [(s, len(list(g))) for s, g in itertools.groupby(np.array(framework.symbols)[order])]

    def rows(array: np.ndarray) -> list[str]:
        return ["".join(f" {value:16.10f}" for value in row) for row in array]

    lines = [
        stamp_line(distribution),
        "1.0",
        *rows(grid.cell),
        " ".join(symbol for symbol, _ in runs),
        " ".join(str(count) for _, count in runs),
        "Direct",
        *rows(framework.frac[order]),
        "",
        " ".join(map(str, grid.shape)),
    ]
    stream.write("\n".join([*lines, ""]).encode())
    values = grid.values.ravel("F") * np.float32((distribution.uptake or 1) * grid.values.size)
    whole = len(values) // 5 * 5
    write_numbers(stream, values[:whole].reshape(-1, 5), 5)
    if whole < len(values):
        write_numbers(stream, values[None, whole:], 5)
