"""A P1 CIF of the framework, with binding sites as extra atoms."""

from collections.abc import Sequence

import numpy as np
from gemmi import cif

from apdviz.crystal.cell import angles, lengths
from apdviz.crystal.framework import Framework
from apdviz.formats.cif.read import CELL_TAGS


def structure_cif(framework: Framework, sites: Sequence[tuple[str, np.ndarray, float]] = ()) -> str:
    """Each site is (label, fractional copies, occupancy), and becomes dummy atoms of type X."""
    block = (document := cif.Document()).add_new_block("apdviz")
    notes = " ".join(" ".join(framework.notes).split()).encode("ascii", "replace").decode()
    block.set_pair("_audit_creation_method", cif.quote(f"apdviz. {notes}".strip()))
    for tag, value in zip(
        CELL_TAGS, [*lengths(framework.cell), *angles(framework.cell)], strict=True
    ):
        block.set_pair(tag, f"{value:.6f}")
    block.set_pair("_symmetry_space_group_name_H-M", "'P 1'")
    block.init_loop("_symmetry_equiv_pos_", ["as_xyz"]).add_row(["x,y,z"])
    columns = ["label", "type_symbol", "fract_x", "fract_y", "fract_z", "occupancy"]
    loop = block.init_loop("_atom_site_", columns)
    rows = [
        (f"{symbol}{n + 1}", symbol, frac, 1.0)
        for n, (symbol, frac) in enumerate(zip(framework.symbols, framework.frac, strict=True))
    ] + [
        (f"X_{label}_{n + 1}", "X", frac, occupancy)
        for label, copies, occupancy in sites
        for n, frac in enumerate(copies)
    ]
    for label, symbol, frac, occupancy in rows:
        loop.add_row([label, symbol, *(f"{x:.6f}" for x in frac), f"{occupancy:.3f}"])
    return document.as_string()
