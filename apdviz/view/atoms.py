"""Which atoms and bonds to draw, so that linkers stay whole at the cell's faces."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from apdviz.crystal.bonds import bond_ranges, find_bonds, ligands
from apdviz.crystal.elements import IS_METAL
from apdviz.crystal.framework import Framework

Repeats = tuple[int, int, int]


class Model(NamedTuple):
    numbers: np.ndarray  # (atoms,)
    cart: np.ndarray  # (atoms, 3)
    bonds: np.ndarray  # (bonds, 2) indices
    atom: np.ndarray  # (atoms,) the framework's atom that each is a copy of


def cell_shifts(repeats: Repeats) -> np.ndarray:
    return np.indices(repeats).reshape(3, -1).T


@lru_cache(maxsize=8)
def build_model(framework: Framework, repeats: Repeats = (1, 1, 1), whole: bool = True) -> Model:
    numbers, frac = framework.numbers, framework.frac
    bonds = find_bonds(framework.cell, numbers, frac)
    rows, seconds = bond_ranges(bonds, len(frac)), bonds.second.tolist()
    hops = np.rint(frac[bonds.first] + bonds.offset - frac[bonds.second]).astype(int).tolist()
    parts = ligands(numbers, frac, bonds)
    in_linker = (~parts.periodic[parts.part] & ~IS_METAL[numbers]).tolist()

    def neighbours(node: tuple) -> list[tuple]:
        atom, a, b, c = node
        return [(seconds[r], a + hops[r][0], b + hops[r][1], c + hops[r][2]) for r in rows[atom]]

    nodes = [(atom, *shift) for shift in cell_shifts(repeats).tolist() for atom in range(len(frac))]
    index, inside = {node: n for n, node in enumerate(nodes)}, len(nodes)
    for n, node in enumerate(nodes if whole else ()):
        # Follow linkers to their ends. From anything else, go one bond out of the cell and stop.
        for other in neighbours(node) if in_linker[node[0]] or n < inside else ():
            if other not in index and (in_linker[node[0]] or not in_linker[other[0]]):
                index[other] = len(nodes)
                nodes.append(other)
    if whole:
        # A metal whose linkers are all drawn in other cells is drawn there, with them.
        nodes = [n for n in nodes if not rows[n[0]] or any(o in index for o in neighbours(n))]
        index = {node: n for n, node in enumerate(nodes)}
    pairs = [
        (n, m)
        for n, node in enumerate(nodes)
        for o in neighbours(node)
        if (m := index.get(o, -1)) > n
    ]
    table = np.array(nodes, int).reshape(-1, 4)
    cart = (frac[table[:, 0]] + table[:, 1:]) @ framework.cell
    return Model(numbers[table[:, 0]], cart, np.array(pairs, int).reshape(-1, 2), table[:, 0])
