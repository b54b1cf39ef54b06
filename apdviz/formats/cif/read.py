"""A CIF as a listing of every site in its cell."""

import re
from dataclasses import replace

import numpy as np

from apdviz.crystal.bonds import neighbours_within
from apdviz.crystal.cell import cell_from, pairs_within
from apdviz.crystal.cleanup.checks import is_sound, shortfall
from apdviz.crystal.elements import NUMBERS
from apdviz.crystal.expansion import expand
from apdviz.crystal.framework import check_size
from apdviz.crystal.listing import ATOM, SAME_PLACE, Listing
from apdviz.errors import InputError, SeveralStructuresError
from apdviz.formats.cif import labels as naming
from apdviz.formats.cif.symmetry import Setting, candidate_settings, group_name
from apdviz.formats.cif.syntax import Block, read_blocks, to_numbers
from apdviz.formats.source import Source

CELL_TAGS = [f"_cell_length_{x}" for x in "abc"] + [
    f"_cell_angle_{x}" for x in ("alpha", "beta", "gamma")
]


def read_cif(source: Source, block_name: str | None = None) -> Listing:
    text = source.text
    blocks = read_blocks(text)
    block = _choose_block(blocks, block_name)
    _check_last_line(text, block)
    return listing_of(block, f"{source.stem} {block.name}" if block_name else source.stem)


def listing_of(block: Block, name: str) -> Listing:
    cell = _cell(block)
    atoms, letters, typed = _listed_atoms(block, cell)
    empty = Listing(
        cell,
        atoms[:0],
        name,
        naming.parse_formula(block.value("_chemical_formula_sum")),
        naming.charged_moieties(block.value("_chemical_formula_moiety")),
    )
    real = (atoms["occupancy"] > 0) & ~np.isin(np.char.upper(letters), list(naming.NO_ATOM))
    real &= np.array(block.column("_atom_site_calc_flag") or "") != "dum"
    if not real.any():
        raise InputError("The file lists no atoms but dummies and empty sites.")
    if not real.all():
        skipped = replace(empty, atoms=atoms).named(~real)
        empty = empty.noting(f"Skipped dummy atoms and empty sites: {skipped}.")
    settings = candidate_settings(block, cell)
    asymmetric = (atoms[real], letters[real], typed[real])
    if len(settings) == 1 and (group_name(block) or len(settings[0].operators) > 1):
        return _fill_cell(empty, *asymmetric, settings[0])
    return _only_sound_reading(block, settings, empty, asymmetric)


def _choose_block(blocks: list[Block], wanted: str | None) -> Block:
    structures = [b for b in blocks if b.column("_atom_site_fract_x", "_atom_site_cartn_x")]
    if not structures:
        if any(block.columns for block in blocks):
            raise InputError("The file lists no atom coordinates. It may be cut off.")
        raise InputError("This is not a CIF: it has no cell and no atoms.")
    names = [block.name for block in structures]
    names = [name if names.count(name) == 1 else f"{name}#{n + 1}" for n, name in enumerate(names)]
    if wanted is None and len(structures) > 1:
        raise SeveralStructuresError(names)
    for name, block in zip(names, structures, strict=True):
        if wanted is None or wanted.lower() in (name.lower(), f"data_{name.lower()}"):
            return replace(block, name=name)
    raise InputError(f"The file has no structure called {wanted}, only {', '.join(names)}.")


def _check_last_line(text: str, block: Block) -> None:
    """A cut inside the last number of a row leaves valid syntax, but that number is short."""
    last = text.rpartition("\n")[2].split()
    for tag, values in block.columns.items():
        if tag.startswith("_atom_site_") and len(values) > 3 and values[-1:] == last[-1:]:
            decimals = [len(re.sub(r"\(.*", "", value).partition(".")[2]) for value in values]
            if len(last) > 3 and decimals[-1] < min(decimals[:-1]):
                raise InputError(f"The file is cut off in its last line, at {' '.join(last)!r}.")


def _cell(block: Block) -> np.ndarray:
    values = to_numbers([block.value(tag) for tag in CELL_TAGS])
    for tag, value, top in zip(CELL_TAGS, values, [1e4] * 3 + [180] * 3, strict=True):
        if not block.value(tag):
            raise InputError(f"The cell is incomplete: {tag} is missing.")
        if not 0 < value < top:
            raise InputError(f"{tag} is {block.value(tag)!r}, which is not a usable number.")
    cell = cell_from(values)
    check_size(cell, 0)
    return cell


def _listed_atoms(block: Block, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, with the letters that name each one's element and whether a type gave them."""
    kind = "fract" if block.column("_atom_site_fract_x") else "cartn"
    count = len(block.column(f"_atom_site_{kind}_x"))
    check_size(cell, count)

    def column(name: str) -> list[str]:
        values = block.column(f"_atom_site_{name}") or [""] * count
        if len(values) != count:
            raise InputError(f"_atom_site_{name} has {len(values)} values for {count} atoms.")
        return values

    types = [naming.leading_letters(value) for value in column("type_symbol")]
    labels = [label or symbol for label, symbol in zip(column("label"), types, strict=True)]
    atoms = np.zeros(count, ATOM)
    atoms["label"] = labels
    written = [column(f"{kind}_{axis}") for axis in "xyz"]
    position = np.column_stack([to_numbers(values) for values in written])
    for row, axis in np.argwhere(~(abs(position) < 1e5))[:1]:
        given = f" ({written[axis][row]!r} is not a usable number)" if written[axis][row] else ""
        raise InputError(f"Missing coordinate for atom {labels[row]}{given}.")
    atoms["frac"] = position if kind == "fract" else position @ _to_fractional(block, cell)
    occupancy = to_numbers([value or "1" for value in column("occupancy")])
    for row in np.flatnonzero(~(occupancy >= 0))[:1]:
        raise InputError(f"Atom {labels[row]} has the occupancy {column('occupancy')[row]!r}.")
    atoms["occupancy"] = np.minimum(occupancy, 1)
    charges = block.column("_atom_site_charge", "_atom_type_partial_charge")
    atoms["charge"] = to_numbers(charges) if len(charges) == count else np.nan
    atoms["assembly"] = column("disorder_assembly")
    atoms["group"] = [group if group != "0" else "" for group in column("disorder_group")]
    letters = [t or naming.leading_letters(label) for t, label in zip(types, labels, strict=True)]
    return atoms, np.array(letters), np.array(types) != ""


def _to_fractional(block: Block, cell: np.ndarray) -> np.ndarray:
    tags = [f"_atom_sites_fract_tran_matrix_{i}{j}" for i in "123" for j in "123"]
    matrix = to_numbers([block.value(tag) for tag in tags]).reshape(3, 3).T
    return matrix if np.isfinite(matrix).all() else np.linalg.inv(cell)


def _fill_cell(
    empty: Listing, listed: np.ndarray, letters: np.ndarray, typed: np.ndarray, setting: Setting
) -> Listing:
    kinds = np.char.add(np.char.upper(letters), listed["group"])
    parent, frac = expand(empty.cell, listed["frac"], kinds, setting.operators)
    atoms, used = listed[parent], np.unique(parent)
    atoms["frac"], numbers = frac, np.array([NUMBERS.get(each, 0) for each in letters.tolist()])
    if len(doubtful := used[~typed[used] | (numbers[used] == 0)]):
        near, nearest = neighbours_within(empty.cell, frac, 2.0), np.full(len(listed), np.inf)
        bonded = near.distance > 0.7  # any closer is the same atom, disordered
        np.minimum.at(nearest, parent[near.first[bonded]], near.distance[bonded])
        for n in doubtful:
            label = listed["label"][n]
            numbers[n] = naming.element_of(letters[n], empty.declared, nearest[n], label)
    atoms["number"] = numbers[parent]
    listing = replace(empty, atoms=atoms).noting_merged(len(listed) - len(used))
    if setting.name:
        listing = listing.noting(f"Symmetry operators were taken from the name, as {setting.name}.")
    return listing


def _only_sound_reading(
    block: Block, settings: list[Setting], empty: Listing, asymmetric: tuple
) -> Listing:
    """Where the file leaves its symmetry open, the one reading that gives a sound crystal."""
    readings: list[Listing] = []
    for setting in settings:
        listing = _fill_cell(empty, *asymmetric, setting)  # type: ignore[call-arg]
        # An asymmetric unit on its own often makes a chain, but hardly ever a layer.
        sound = is_sound(listing, dimensions=1 if setting.name else 2)
        if sound and not any(_same_atoms(listing, other) for other in readings):
            readings.append(listing)
    if len(readings) > 1 and empty.declared:
        readings = [each for each in readings if not shortfall(each).keys() - {"H"}] or readings
    if not group_name(block) and readings and _is_one_of_several_units(block, readings[0]):
        readings = []
    if len(readings) == 1:
        return readings[0]
    if not (name := group_name(block)):
        raise InputError(
            "The file has no symmetry information, and its atoms alone are no sound framework. "
            "Add the space group."
        )
    if settings[-1].name or len(settings[-1].operators) == 1 and len(settings) > 2:
        raise InputError(
            f"Space group {name} leaves the origin choice or the axes open, and the atoms do not "
            "settle it. Add the symmetry operators."
        )
    raise InputError(f"The symmetry operators do not match the space group name {name}.")


def _is_one_of_several_units(block: Block, listing: Listing) -> bool:
    units = to_numbers([block.value("_cell_formula_units_z")])[0]
    return bool(sum(listing.content.values()) < 0.6 * units * sum(listing.declared.values()))


def _same_atoms(first: Listing, second: Listing) -> bool:
    near = pairs_within(first.cell, first.frac, second.frac, SAME_PLACE)
    return len(np.unique(near.first)) == len(first.atoms) == len(second.atoms)
