"""Any structure file or object, as a listing of the sites in its cell."""

import io
import re
from dataclasses import replace
from typing import Any

import gemmi
import numpy as np

from apdviz.crystal.expansion import expand
from apdviz.crystal.framework import check_size
from apdviz.crystal.listing import Listing, new_atoms
from apdviz.errors import InputError
from apdviz.formats.cif.read import CELL_TAGS, listing_of, read_cif
from apdviz.formats.cif.syntax import Block
from apdviz.formats.source import Source

SUFFIXES = (".cif", ".vasp", ".poscar", ".contcar", ".xyz", ".extxyz", ".pdb")
MAX_BYTES = 200_000_000  # a deposited CIF may carry all its reflections


def is_structure_name(name: str) -> bool:
    name = name.lower().removesuffix(".gz")
    return name.endswith(SUFFIXES) or name.startswith(("poscar", "contcar"))


def read_listing(source: Source, block: str | None = None) -> Listing:
    """The format goes by the name; a name that says nothing means CIF."""
    if len(source.data) > MAX_BYTES:
        raise InputError(f"A structure file may hold {MAX_BYTES // 10**6} MB at the most.")
    if source.suffix == ".pdb":
        return _read_pdb(source)
    if source.suffix in (".xyz", ".extxyz"):
        return _read_with_ase(source, "extxyz")
    if source.suffix != ".cif" and is_structure_name(source.name):
        return _read_with_ase(source, "vasp")
    return read_cif(source, block)


def listing_from_atoms(cell: np.ndarray, atoms: np.ndarray, name: str) -> Listing:
    """From every atom of a cell, with repeats merged."""
    if not np.isfinite(atoms["frac"]).all():
        raise InputError("A coordinate is not a number.")
    if (unknown := (atoms["number"] < 1) | (atoms["number"] > 118)).any():
        raise InputError(f"Atom {np.argmax(unknown) + 1} is of no known element.")
    parent, frac = expand(cell, atoms["frac"], atoms["number"], np.eye(4)[None])
    merged = atoms[parent]
    merged["frac"] = frac
    return Listing(cell, merged, name).noting_merged(len(atoms) - len(merged))


def listing_from_object(structure: Any) -> Listing:
    """From ASE `Atoms` or a pymatgen `Structure`, without importing either."""
    if hasattr(structure, "lattice"):
        sites = [(site, *pair) for site in structure for pair in site.species.items()]
        numbers = np.array([species.Z for _, species, _ in sites], int)
        atoms = new_atoms(numbers, np.array([site.frac_coords for site, _, _ in sites]))
        atoms["occupancy"] = [occupancy for _, _, occupancy in sites]
        return listing_from_atoms(structure.lattice.matrix, atoms, "structure")
    if not hasattr(structure, "get_scaled_positions"):
        raise TypeError(f"Expected a path, Structure or Atoms, not {type(structure).__name__}.")
    if structure.cell.rank < 3:
        raise InputError(
            "The structure has no cell. An XYZ file needs Lattice= on its second line."
        )
    check_size(structure.cell.array, len(structure))
    atoms = new_atoms(structure.numbers, structure.get_scaled_positions())
    # ASE keeps a CIF's occupancies aside, by the listed atom that each comes from.
    if (occupancies := structure.info.get("occupancy")) and structure.has("spacegroup_kinds"):
        kinds = structure.arrays["spacegroup_kinds"]
        atoms["occupancy"] = [min(sum(occupancies[str(kind)].values()), 1) for kind in kinds]
    return listing_from_atoms(structure.cell.array, atoms, "structure")


def _read_with_ase(source: Source, ase_format: str) -> Listing:
    from ase.io import read

    lines = (
        source.text.strip("\n").split("\n") if ase_format == "extxyz" else source.text.split("\n")
    )
    text = "\n".join(lines[:2] + [line for line in lines[2:] if line.strip()]) + "\n"
    if ase_format == "vasp" and not re.match(r"(.*\n){5}\s*[A-Za-z]", text):
        raise InputError("This POSCAR names no elements on its sixth line. Add them.")
    try:
        frames = read(io.StringIO(text), ":2", ase_format)
    except Exception as error:  # ASE signals bad input with a dozen types
        kind = "extended XYZ" if ase_format == "extxyz" else "POSCAR"
        raise InputError(f"This is not a complete {kind} file ({error}).") from error
    if len(frames) != 1:
        raise InputError("The file must hold exactly one structure. Save the one that you mean.")
    return replace(listing_from_object(frames[0]), name=source.stem)


def _read_pdb(source: Source) -> Listing:
    """Through the CIF reader, since a PDB file has the same symmetry and disorder."""
    try:
        structure = gemmi.read_pdb_string(source.text.encode("ascii", "replace"))
    except (RuntimeError, ValueError) as error:
        raise InputError(f"This is not a complete PDB file ({error}).") from error
    if not structure.cell.is_crystal():
        raise InputError("This PDB file has no cell (CRYST1).")
    atoms = [each.atom for model in list(structure)[:1] for each in model.all()]
    if len(structure) > 1 or not atoms:
        raise InputError("The file must hold exactly one structure. Save the one that you mean.")
    # Some programs fill the occupancy column with zeros.
    occupied = any(atom.occ for atom in atoms)
    frac = [structure.cell.fractionalize(atom.pos).tolist() for atom in atoms]
    has_elements = all(
        line[76:78].strip()
        for line in source.text.split("\n")
        if line.startswith(("ATOM", "HETATM"))
    )
    columns: dict[str, list] = {
        "_symmetry_space_group_name_h-m": [structure.spacegroup_hm],
        "_atom_site_label": [atom.name for atom in atoms],
        "_atom_site_type_symbol": [atom.element.name * has_elements for atom in atoms],
        "_atom_site_occupancy": [atom.occ if occupied else 1 for atom in atoms],
        "_atom_site_disorder_group": [atom.altloc.strip("\0") for atom in atoms],
        **{f"_atom_site_fract_{axis}": [f[n] for f in frac] for n, axis in enumerate("xyz")},
        **{tag: [value] for tag, value in zip(CELL_TAGS, structure.cell.parameters, strict=True)},
    }
    block = Block("", {tag: list(map(str, values)) for tag, values in columns.items()})
    return listing_of(block, source.stem)
