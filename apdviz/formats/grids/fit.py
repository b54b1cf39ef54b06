"""Putting an imported grid on a framework: one cell, our convention, and nothing on the atoms."""

import itertools

import numpy as np

from apdviz.crystal.cell import angles, lengths, pairs_within, same_shape
from apdviz.crystal.elements import H
from apdviz.crystal.expansion import expand
from apdviz.crystal.framework import Framework, check_same_crystal
from apdviz.distribution import Bins, Distribution
from apdviz.errors import InputError
from apdviz.formats.grids.raw import RawGrid
from apdviz.formats.grids.stamp import Stamp
from apdviz.grid.periodic import Grid
from apdviz.grid.resample import rebin, recentre
from apdviz.grid.similarity import tanimoto

ON_ATOM = 1.2  # Å from a nucleus other than hydrogen, where no guest atom can be
MOST_ON_ATOMS = 0.01  # of the density
SHORTEST_CELL = 2.4  # Å


def fit_grid(raw: RawGrid, name: str, framework: Framework | None) -> Distribution:
    if not raw.values.max() > 0 or raw.values.min() < -1e-3 * raw.values.max():
        raise InputError("The map is empty or has negative values, so it is no distribution.")
    repeats = _repeats_of(framework, raw.cell) if framework else _repeats_of_atoms(raw)
    own = _own_framework(raw, repeats, name)
    if framework and own:
        check_same_crystal(framework, own)
    if (framework := framework or own) is None:
        raise InputError("This file holds no atoms. Give its structure as well (--structure).")
    bins, notes = _fold(raw, repeats)
    values = recentre(bins.values, bins.shift)
    grid = Grid(framework.cell, values / np.float32(values.sum(dtype=np.float64)))
    _check_atoms_are_clear(grid, framework)
    if not raw.writer:
        notes += ("The file's writer is unknown, so values are taken to sit on the grid's points.",)
    elif bins.shift.any():
        notes += (f"{raw.writer} puts values at voxel centres; they were shifted accordingly.",)
    stamp = raw.stamp or Stamp(raw.writer or "Imported", None, raw.molecules, None, ())
    uptake, error = (amount and amount / int(repeats.prod()) for amount in stamp[2:4])
    return Distribution(
        grid,
        framework,
        stamp.conditions,
        stamp.method,
        uptake,
        error,
        notes=tuple(dict.fromkeys((*framework.notes, *stamp.notes, *notes))),
        bins=bins if bins.shift.any() else None,
    )


def _repeats_of(framework: Framework, cell: np.ndarray) -> np.ndarray:
    if np.isfinite(cell).all():
        repeats = np.maximum(np.rint(lengths(cell) / lengths(framework.cell)), 1).astype(int)
        if same_shape(cell / repeats[:, None], framework.cell):
            return repeats
    theirs, ours = (
        ", ".join(f"{value:.2f}" for value in (*lengths(each), *angles(each)))
        for each in (cell, framework.cell)
    )
    raise InputError(
        f"The map's cell ({theirs}) is neither the cell of {framework.name} ({ours}) "
        "nor a supercell of it."
    )


def _repeats_of_atoms(raw: RawGrid) -> np.ndarray:
    """How often the file's own atoms repeat. Only fastmc and RASPA3 write supercells."""
    repeats = np.ones(3, int)
    if raw.atoms is None or not len(raw.atoms[0]) or raw.writer not in ("fastmc", "RASPA3"):
        return repeats
    numbers, frac = raw.atoms
    if not np.isfinite(frac).all() or lengths(raw.cell).max() > 1000:
        raise InputError("The file's atoms or cell are not usable numbers.")
    elements, counts = np.unique(numbers, return_counts=True)
    sample = np.linspace(0, len(frac) - 1, 60).astype(int)
    sample = np.union1d(sample, np.flatnonzero(numbers == elements[counts.argmin()])[:60])
    for axis, length in enumerate(lengths(raw.cell)):
        for n in range(min(int(length / SHORTEST_CELL), raw.values.shape[axis] // 2), 1, -1):
            if not (counts % n).any():
                gaps = frac[sample, None] + np.eye(3)[axis] / n - frac
                distance = np.linalg.norm((gaps - np.rint(gaps)) @ raw.cell, axis=2)
                if ((distance < 0.02) & (numbers[sample, None] == numbers)).any(axis=1).all():
                    repeats[axis] = n
                    break
    return repeats


def _own_framework(raw: RawGrid, repeats: np.ndarray, name: str) -> Framework | None:
    if raw.atoms is None or not len(raw.atoms[0]):
        return None
    numbers, frac = raw.atoms
    if not (np.isfinite(frac).all() and ((numbers >= 1) & (numbers <= 118)).all()):
        raise InputError("The file's atoms have unusable positions or atomic numbers.")
    cell = raw.cell / repeats[:, None]
    if repeats.prod() > 1:
        inside = np.unique(np.rint(frac * repeats * 1e3) % 1e3, axis=0, return_index=True)[1]
        numbers, frac = numbers[np.sort(inside)], frac[np.sort(inside)] * repeats
        parent, frac = expand(cell, frac, numbers, np.eye(4)[None])
        numbers = numbers[parent]
    return Framework(cell, numbers, frac, name)


def _fold(raw: RawGrid, repeats: np.ndarray) -> tuple[Bins, tuple[str, ...]]:
    whole = np.floor(raw.shift + 1e-4)
    shift = (raw.shift - whole).round(4).clip(0)
    values = np.maximum(raw.values, 0)
    if whole.any():
        values = np.roll(values, (whole % values.shape).astype(int), axis=(0, 1, 2))
    if repeats.prod() == 1:
        return Bins(values, shift), ()
    shape = np.maximum(np.rint(values.shape / repeats), 2).astype(int)
    even = shape * repeats
    note = f"Folded a {' × '.join(map(str, repeats))} supercell into one cell"
    if (even != values.shape).any():
        values = rebin(values, tuple(even.tolist()), shift * (1 - even / values.shape))
        note += ", resampling it since its points do not divide evenly"
    cells = values.reshape(np.column_stack([repeats, shape]).ravel()).transpose(0, 2, 4, 1, 3, 5)
    replicas = cells.reshape(-1, *shape)
    if raw.writer != "RASPA2":  # which writes one average into every replica
        similarity = np.mean([tanimoto(*p) for p in itertools.combinations(replicas[:16], 2)])
        note += f"; the mean Tanimoto between replicas is {similarity:.2f}"
    return Bins(replicas.mean(axis=0), shift), (note + ".",)


def _check_atoms_are_clear(grid: Grid, framework: Framework) -> None:
    """By points spread evenly through the probability."""
    cumulative = np.cumsum(grid.values.sum(axis=2), dtype=np.float64)
    levels = (np.arange(2000) + 0.5) / 2000 * cumulative[-1]
    rows = np.searchsorted(cumulative, levels)
    along = np.cumsum(grid.values.reshape(-1, grid.shape[2])[rows], axis=1, dtype=np.float64)
    columns = (along < (levels - cumulative[rows] + along[:, -1])[:, None]).sum(axis=1)
    frac = np.column_stack([*np.divmod(rows, grid.shape[1]), columns]) / grid.shape
    near = pairs_within(grid.cell, frac, framework.frac[framework.numbers != H], ON_ATOM)
    if (share := len(np.unique(near.first)) / len(frac)) > MOST_ON_ATOMS:
        raise InputError(
            f"{share:.0%} of the density lies on the atoms of {framework.name}. The map belongs to "
            "another structure or origin, or is no adsorbate distribution."
        )
