"""Choosing a map's format by the name of its file."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from apdviz.crystal.framework import Framework, check_same_crystal
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.formats.archive import Archive, read_archive, write_archive
from apdviz.formats.grids.chgcar import read_chgcar, write_chgcar
from apdviz.formats.grids.cube import read_cube, write_cube
from apdviz.formats.grids.fit import fit_grid
from apdviz.formats.grids.vtk import read_raspa2, write_vts
from apdviz.formats.source import Source
from apdviz.storage import atomic_write

Writer = Callable[[BinaryIO, Distribution], None]
READERS = {"cube": read_cube, "cub": read_cube, "chgcar": read_chgcar, "vtk": read_raspa2}
WRITERS: dict[str, Writer] = {
    "cube": write_cube,
    "chgcar": write_chgcar,
    "vts": write_vts,
    "apd": lambda stream, distribution: write_archive(stream, Archive([distribution])),
}


def map_format(name: str) -> str | None:
    name = name.lower().removesuffix(".gz")
    suffix = name.rpartition(".")[2]
    if suffix in READERS or suffix in WRITERS:
        return suffix
    return "chgcar" if "chgcar" in name and suffix != "cif" else None


def read_maps(source: Source, framework: Framework | None) -> list[Distribution]:
    """One map, or several from an `.apd` file."""
    if (kind := map_format(source.name)) == "apd":
        maps = read_archive(source).maps
        for each in maps if framework else ():
            check_same_crystal(framework or each.framework, each.framework)
        return maps
    if kind not in READERS:
        raise InputError("A map must be named *.cube, *.vtk (RASPA2), *CHGCAR* or *.apd.")
    return [fit_grid(READERS[kind](source), source.stem, framework)]


def writer_for(path: Path) -> Writer:
    if (kind := map_format(path.name)) not in WRITERS:
        raise InputError(f"Cannot tell a format from {path.name}. Use .cube, CHGCAR, .vts or .apd.")
    return WRITERS[kind]


def write_map(distribution: Distribution, path: Path) -> None:
    write = writer_for(path)
    with atomic_write(path) as stream:
        if path.suffix.lower() != ".gz":
            write(stream, distribution)
            return
        with gzip.GzipFile("", "wb", 1, stream) as packed:
            write(packed, distribution)  # type: ignore[arg-type]
