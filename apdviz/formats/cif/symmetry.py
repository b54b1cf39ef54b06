"""The symmetry operators that a CIF may mean."""

import re
from functools import lru_cache
from typing import NamedTuple

import gemmi
import numpy as np

from apdviz.errors import InputError
from apdviz.formats.cif.syntax import Block

MAX_OPERATORS = 1536  # the largest group, in a cell doubled along each axis


class Setting(NamedTuple):
    name: str  # empty for the file's own list
    operators: np.ndarray  # (n, 4, 4), acting on fractional columns


def group_name(block: Block) -> str:
    return block.value(
        "_space_group_name_h-m_alt",
        "_symmetry_space_group_name_h-m",
        "_space_group_name_hall",
        "_symmetry_space_group_name_hall",
        "_space_group_it_number",
        "_symmetry_int_tables_number",
    )


def listed_operators(block: Block) -> np.ndarray:
    triplets = block.column("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz")
    if len(triplets) > MAX_OPERATORS:
        raise InputError(f"The file lists over {MAX_OPERATORS} symmetry operators, the limit.")
    operators = {gemmi.Op().triplet(): gemmi.Op()}
    for triplet in triplets:
        try:
            operator = gemmi.Op(triplet).wrap()
        except (RuntimeError, ValueError) as error:
            raise InputError(f"Cannot read the symmetry operator {triplet!r}.") from error
        operators[operator.triplet()] = operator
    return np.array([operator.float_seitz() for operator in operators.values()])


def candidate_settings(block: Block, cell: np.ndarray) -> list[Setting]:
    """One setting if the file is clear; otherwise each that it could mean, its own list last."""
    listed = Setting("", listed_operators(block))
    everywhere = _named_settings(block)
    named = [setting for setting in everywhere if _fits(setting.operators, cell)]
    usable = _fits(listed.operators, cell) and _is_group(listed.operators)
    if usable and len(listed.operators) >= max((len(s.operators) for s in named), default=1):
        if everywhere and not named and len(listed.operators) == 1 and not _lists_any(block):
            raise InputError(
                f"The cell does not have the shape of space group {group_name(block)}."
            )
        return [listed]
    if not named:
        raise InputError("The symmetry operators are incomplete, or do not fit the cell's shape.")
    return named + [listed] * usable


def _lists_any(block: Block) -> bool:
    return bool(block.column("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"))


def _matrices(operations: gemmi.GroupOps) -> np.ndarray:
    return np.array([operator.float_seitz() for operator in operations])


def _named_settings(block: Block) -> list[Setting]:
    if hall := block.value("_space_group_name_hall", "_symmetry_space_group_name_hall"):
        try:
            return [Setting(f"Hall symbol {hall}", _matrices(gemmi.symops_from_hall(hall)))]
        except (RuntimeError, ValueError):
            pass  # the other names may still serve
    name = re.sub(r"[()_]", "", group_name(block))
    code = block.value("_space_group_it_coordinate_system_code").upper()
    groups = settings_called(f"{name}:{code}" if code in ("1", "2", "H", "R") else name)
    number = block.value("_space_group_it_number", "_symmetry_int_tables_number")
    groups = groups or settings_called(name) or settings_called(number)
    return [Setting(group.xhm(), _matrices(group.operations())) for group in groups]


@lru_cache(maxsize=64)
def settings_called(name: str) -> list[gemmi.SpaceGroup]:
    """Every origin and choice of axes that a name or number leaves open."""
    table = gemmi.spacegroup_table()
    if name.isdigit():
        return [group for group in table if group.number == int(name)]
    found = gemmi.find_spacegroup_by_name(name) if name else None
    if found and ":" in name:
        return [found]
    compact = name.replace(" ", "").lower()
    return [
        group
        for group in table
        if (found and group.hm == found.hm)
        # A short monoclinic name does not say which axis is unique.
        or "".join(part for part in group.hm.lower().split() if part != "1") == compact != "p"
    ]


def _fits(operators: np.ndarray, cell: np.ndarray) -> bool:
    """Whether the operators keep lengths and angles in this cell."""
    rotations = cell.T @ operators[:, :3, :3] @ np.linalg.inv(cell.T)
    return bool(np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=0.02))


def _is_group(operators: np.ndarray) -> bool:
    def keys(matrices: np.ndarray) -> set[bytes]:
        codes = np.rint(matrices[..., :3, :] * 24).astype(np.int16).reshape(-1, 3, 4)
        codes[:, :, 3] %= 24
        return {code.tobytes() for code in codes}

    # A proper subset that is closed under so many of its members would be a freak.
    some = operators[:: max(1, len(operators) // 12)]
    return keys(some[:, None] @ operators) <= keys(operators)
