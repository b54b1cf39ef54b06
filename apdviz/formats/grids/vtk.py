"""RASPA2's legacy VTK density profiles in; structured grids for ParaView out."""

import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from apdviz.crystal.cell import cell_from
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.formats.grids.raw import CENTRED, Cursor, RawGrid
from apdviz.formats.source import Source


def read_raspa2(source: Source) -> RawGrid:
    cursor, header = Cursor(source.data), {}
    for _ in range(10):
        key, *rest = cursor.words()
        header[key.upper()] = rest
    try:
        # SPACING is no use: it leaves out the angles.
        cell = cell_from(map(float, header["CELL_PARAMETERS"]))
        n1, n2, n3 = map(int, header["DIMENSIONS"])
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            "This VTK file is not a RASPA2 density profile: it has no cell."
        ) from error
    if n1 != n2:
        raise InputError(
            f"RASPA2 scrambles its grid when the first two dimensions differ ({n1} and {n2}): "
            "different voxels share their storage. Run it again with equal numbers of points."
        )
    return RawGrid(cell, cursor.values((n1, n2, n3), first_axis_fastest=True), "RASPA2", CENTRED)


def write_vts(stream: BinaryIO, distribution: Distribution) -> None:
    """In Å, with the far faces repeated so that surfaces close. Values are per Å³."""
    import pyvista

    grid = distribution.grid
    values = np.pad(grid.values, (0, 1), mode="wrap")
    axes = np.meshgrid(
        *(np.linspace(0, 1, n, dtype=np.float32) for n in values.shape), indexing="ij"
    )
    cart = np.tensordot(grid.cell.T.astype(np.float32), axes, 1)
    mesh = pyvista.StructuredGrid(*cart)
    name = "molecules_per_A3" if distribution.uptake is not None else "probability_per_A3"
    mesh[name] = values.ravel("F") * np.float32((distribution.uptake or 1) / grid.voxel_volume)
    with tempfile.TemporaryDirectory() as folder:
        mesh.save(path := Path(folder, "grid.vts"))
        stream.write(path.read_bytes())
