"""Binding sites: the maxima of a map, in classes that symmetry makes equivalent."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from apdviz.analysis.peaks import Peaks, find_peaks
from apdviz.crystal.cell import images, pairs_within, wrap
from apdviz.crystal.framework import Framework
from apdviz.crystal.symmetry import LOOSE, Symmetry, find_symmetry
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.forcefield.host import energies_at
from apdviz.forcefield.pockets import escape_at, is_sealed
from apdviz.grid.periodic import Grid
from apdviz.grid.smooth import smooth
from apdviz.units import KJ_MOL_PER_KELVIN

FLAT_TOP = 1.2  # Å; the widest plateau that counts as one site


@dataclass(frozen=True)
class SiteRules:
    smoothing: float = 0.12  # Å
    cutoff: float = 0.1  # the least height, as a share of the top site's
    prominence: float = 0.1  # how far a peak must rise above the pass to a higher one
    radius: float = 0.45  # Å; of peaks closer than this, the highest stays
    match_distance: float = 1.0  # Å

    def __post_init__(self) -> None:
        if not (
            0 <= self.smoothing <= 2
            and 0.001 <= self.cutoff <= 1
            and 0 <= self.prominence <= 10
            and 0 <= self.radius <= 5
            and 0 < self.match_distance <= 5
        ):
            raise InputError(
                "Site rules need a smoothing of 0 to 2 Å, a cutoff of 0.001 to 1, "
                "a prominence of 0 to 10, and distances of up to 5 Å."
            )


DEFAULT_RULES = SiteRules()
PAPER_RULES = SiteRules(prominence=0.0)


@dataclass(frozen=True, eq=False)
class Site:
    """One symmetry class. Its figures are those of its highest copy."""

    copies: np.ndarray  # (multiplicity, 3) fractional, highest first
    occupancy: float  # height over that of the top site
    energy: float | None  # kJ/mol with the empty framework; None if the guest is unknown
    barrier: float | None = None  # kJ/mol to climb from here to an endless channel
    sealed: bool = False

    @property
    def frac(self) -> np.ndarray:
        return self.copies[0]

    @property
    def multiplicity(self) -> int:
        return len(self.copies)


def find_sites(distribution: Distribution, rules: SiteRules = DEFAULT_RULES) -> list[Site]:
    """Highest first."""
    framework = distribution.framework
    # An imported histogram is searched as it came, and its sites are shifted afterwards.
    bins = distribution.own_bins
    grid = smooth(Grid(framework.cell, bins.values), rules.smoothing)
    # Low enough to see every pass that could count against a peak at the cutoff.
    peaks = find_peaks(grid, 0.9 * rules.cutoff / (1 + rules.prominence) * grid.values.max())
    peaks = _only(peaks, peaks.height >= rules.cutoff * peaks.height[0])
    peaks = _merged(framework.cell, peaks, rules.radius)
    shift = bins.shift / grid.shape
    peaks = peaks._replace(frac=wrap(peaks.frac + shift))
    symmetry, sites = find_symmetry(framework), []

    def density(frac: np.ndarray) -> float:
        return float(grid.sample(frac[None] - shift)[0])

    for members in _classes(framework, peaks, rules.prominence):
        copies = peaks.frac[members]
        if rules.prominence:
            copies = _flat_tops_joined(grid.cell, symmetry, copies, density, rules.prominence)
        sites.append(Site(copies, float(peaks.height[members[0]] / peaks.height[0]), None))
    return _with_energies(sites, distribution)


def _with_energies(sites: list[Site], distribution: Distribution) -> list[Site]:
    """Less those where the host repels the guest."""
    if (guest := distribution.guest) is None:
        return sites
    frac = np.array([site.frac for site in sites])
    energies = energies_at(distribution.framework, guest, frac, distribution.tail)
    sites = [
        replace(site, energy=float(energy) * KJ_MOL_PER_KELVIN)
        for site, energy in zip(sites, energies, strict=True)
    ]
    if distribution.escape is not None and distribution.conditions is not None:
        levels = escape_at(distribution.escape, frac)
        barriers = np.maximum(levels - energies, 0) * KJ_MOL_PER_KELVIN
        sealed = is_sealed(levels, distribution.conditions)
        sites = [
            replace(site, barrier=float(barriers[n]), sealed=bool(sealed[n]))
            for n, site in enumerate(sites)
        ]
    return [site for site, energy in zip(sites, energies, strict=True) if energy <= 0]


def _flat_tops_joined(
    cell: np.ndarray, symmetry: Symmetry, copies: np.ndarray, density: Callable, prominence: float
) -> np.ndarray:
    """Peaks that ring a symmetry element with hardly a dip between them are one site, on it."""

    def close_images(frac: np.ndarray) -> np.ndarray:
        offsets = (symmetry.orbit(frac) - frac + 0.5) % 1 - 0.5
        return offsets[np.linalg.norm(offsets @ cell, axis=1) < FLAT_TOP]

    ring = close_images(copies[0])
    centre = copies[0] + ring.mean(axis=0)
    on_element = np.linalg.norm(close_images(centre) @ cell, axis=1).max() < 0.1
    flat = (1 + prominence) * density(centre) >= density(copies[0])
    if not (len(ring) > 1 and on_element and flat):
        return copies
    centres = np.array([frac + close_images(frac).mean(axis=0) for frac in copies])
    return wrap(centres[_highest_within(cell, centres, LOOSE)])


def _only(peaks: Peaks, keep: np.ndarray) -> Peaks:
    return Peaks(*(column[keep] for column in peaks))


def _merged(cell: np.ndarray, peaks: Peaks, radius: float) -> Peaks:
    """Of close peaks the highest stays, with the prominence of them all.

    Refining can put a shoulder above the peak that it leans on.
    """
    near = pairs_within(cell, peaks.frac, peaks.frac, radius)
    saddle = peaks.saddle.copy()
    np.minimum.at(saddle, near.first, peaks.saddle[near.second])
    saddle[0] = 0
    return _only(peaks._replace(saddle=saddle), _highest_within(cell, peaks.frac, radius))


def _highest_within(cell: np.ndarray, frac: np.ndarray, radius: float) -> np.ndarray:
    near = pairs_within(cell, frac, frac, radius)
    keep = np.ones(len(frac), bool)
    keep[near.second[near.first < near.second]] = False
    return keep


def _classes(framework: Framework, peaks: Peaks, prominence: float) -> list[np.ndarray]:
    """Only a prominent peak founds a class, but any peak may be a copy of it.

    On a ring of equal peaks with shallow passes, only one is prominent, and by chance.
    """
    symmetry, cell = find_symmetry(framework), framework.cell
    copies = images(cell, peaks.frac, LOOSE)
    tree = cKDTree(copies.frac @ cell)
    taken, classes = np.zeros(len(peaks.frac), bool), []
    for leader in np.flatnonzero(peaks.height >= (1 + prominence) * peaks.saddle):
        if not taken[leader]:
            distance, nearest = tree.query(wrap(symmetry.orbit(peaks.frac[leader])) @ cell)
            others = np.unique(copies.original[nearest[distance < LOOSE]])
            members = np.concatenate([[leader], others[~taken[others] & (others != leader)]])
            taken[members] = True
            classes.append(members)
    return classes


def nearest_atoms(
    framework: Framework, frac: np.ndarray, count: int = 6
) -> list[tuple[str, float]]:
    """Element and distance (Å) of the framework atoms closest to a position."""
    near = pairs_within(framework.cell, frac[None], framework.frac, 8.0)
    symbols, closest = framework.symbols, np.argsort(near.distance)[:count]
    return [(symbols[near.second[n]], float(near.distance[n])) for n in closest]
