"""Gaussian cube files: ours, fastmc's, RASPA3's and GALP's."""

from typing import BinaryIO

import numpy as np

from apdviz.crystal.cell import volume
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.formats.grids.numbers import write_numbers
from apdviz.formats.grids.raw import CENTRED, Cursor, RawGrid
from apdviz.formats.grids.stamp import read_stamp, stamp_line
from apdviz.formats.source import Source
from apdviz.units import ANGSTROM_PER_BOHR

MAX_LISTED_ATOMS = 500_000  # a simulation box, before folding


def read_cube(source: Source) -> RawGrid:
    cursor = Cursor(source.data)
    titles = cursor.line(), cursor.line()
    count, *origin = cursor.numbers(4)
    axes = np.array([cursor.numbers(4) for _ in range(3)])
    if not (
        0 <= count <= MAX_LISTED_ATOMS and np.isfinite(axes).all() and np.isfinite(origin).all()
    ):
        raise InputError("The cube's header is unusable, or it holds orbitals and not a density.")
    # Negative counts mark lengths in Å.
    unit = 1.0 if axes[0, 0] < 0 else ANGSTROM_PER_BOHR
    counts, steps = abs(axes[:, 0]).round(), axes[:, 1:] * unit
    rows = np.reshape([cursor.numbers(5) for _ in range(int(count))], (-1, 5))
    values = cursor.values(tuple(map(int, counts)))
    if not cursor.at_end:
        raise InputError("The cube holds more values than its header says.")
    if not volume(steps) > 1e-9:
        raise InputError("The cube's cell has no volume.")
    cell, total = steps * counts[:, None], float(values.sum(dtype=np.float64))
    shift = np.linalg.solve(steps.T, np.array(origin) * unit)
    atoms = (rows[:, 0], rows[:, 2:] * unit @ np.linalg.inv(cell))
    if stamp := read_stamp(titles[1]):
        return RawGrid(cell, values, "apdviz", shift, atoms, stamp=stamp)
    title = " ".join(titles).lower()
    if "raspa" in title:
        # Scaled to a maximum of 1 by default, and else in molecules per Å³.
        molecules = None if abs(values.max() - 1) < 1e-4 else total * volume(steps)
        return RawGrid(cell, values, "RASPA3", shift + CENTRED, atoms, molecules)
    if "probability cube file" in title and abs(total - 1) > 1e-3:
        molecules = total * volume(axes[:, 1:])
        return RawGrid(cell, values, "fastmc", shift + CENTRED, atoms, molecules)
    if "probability cube file" in title or ("pymatgen" in title and abs(total - 1) < 1e-3):
        return RawGrid(cell, values, "GALP", shift + CENTRED, atoms)
    return RawGrid(cell, values, "", shift, atoms)


def write_cube(stream: BinaryIO, distribution: Distribution) -> None:
    """In Bohr, from the origin. Molecules per Bohr³, or probability if the uptake is unknown."""
    grid, framework = distribution.grid, distribution.framework
    steps = grid.cell / np.array(grid.shape)[:, None] / ANGSTROM_PER_BOHR
    unit = "molecules" if distribution.uptake is not None else "probability"

    def row(first: int, rest: np.ndarray) -> str:
        return f"{first:5d}" + "".join(f" {value:14.9f}" for value in rest)

    lines = [
        f"Adsorbate distribution, {unit} per cubic Bohr",
        stamp_line(distribution),
        row(len(framework.numbers), np.zeros(3)),
        *(row(n, step) for n, step in zip(grid.shape, steps, strict=True)),
        *(
            row(number, np.r_[number, cart / ANGSTROM_PER_BOHR])
            for number, cart in zip(framework.numbers, framework.cart, strict=True)
        ),
    ]
    stream.write("\n".join([*lines, ""]).encode())
    density = grid.values * np.float32((distribution.uptake or 1) / volume(steps))
    write_numbers(stream, density.reshape(-1, grid.shape[2]), 6)
