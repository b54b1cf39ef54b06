"""Two maps of one framework: their similarity, and which binding sites they share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apdviz.analysis.sites import DEFAULT_RULES, Site, SiteRules, find_sites
from apdviz.crystal.cell import pairs_within
from apdviz.crystal.framework import Framework, check_same_crystal
from apdviz.crystal.symmetry import find_symmetry
from apdviz.distribution import Distribution
from apdviz.grid.blocks import TINY
from apdviz.grid.resample import rebin
from apdviz.grid.similarity import tanimoto


class Match(NamedTuple):
    first: Site
    second: Site
    distance: float  # Å


@dataclass(frozen=True, eq=False)
class Comparison:
    tanimoto: float
    entropies: tuple[float, float]  # relative, both on the coarser grid
    matched: list[Match]
    only_first: list[Site]
    only_second: list[Site]


def relative_entropy(values: np.ndarray) -> float:
    """0 for a single voxel, 1 for a flat map. It depends on the grid's spacing."""
    total = weighted = 0.0
    for plane in values:  # one at a time, to spare memory
        total += plane.sum(dtype=np.float64)
        weighted += (plane * np.log(np.maximum(plane, TINY))).sum(dtype=np.float64)
    return float((np.log(total) - weighted / total) / np.log(values.size))


def on_one_grid(first: Distribution, second: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """The finer map averaged down onto the coarser one's own bins."""
    check_same_crystal(first.framework, second.framework)
    bins = [first.own_bins, second.own_bins]
    shape = tuple(np.minimum(bins[0].values.shape, bins[1].values.shape).tolist())
    target = min(bins, key=lambda each: (each.values.size, not each.shift.any()))
    centre = target.shift / target.values.shape
    a, b = (rebin(x.values, shape, (centre - x.shift / x.values.shape) * shape) for x in bins)
    return a, b


def match_sites(
    framework: Framework, first: list[Site], second: list[Site], reach: float
) -> list[Match]:
    """Pair classes one to one, the closest first. In the order of `first`."""
    if not first or not second:
        return []
    symmetry = find_symmetry(framework)
    spread = [np.vstack([site.copies, symmetry.orbit(site.frac)]) for site in first]
    near = pairs_within(
        framework.cell, np.vstack(spread), np.vstack([site.copies for site in second]), reach
    )
    a = np.repeat(np.arange(len(first)), [len(points) for points in spread])[near.first]
    b = np.repeat(np.arange(len(second)), [site.multiplicity for site in second])[near.second]
    matches: dict[int, Match] = {}
    taken = set()
    for n in np.argsort(near.distance):
        if a[n] not in matches and b[n] not in taken:
            matches[a[n]] = Match(first[a[n]], second[b[n]], float(near.distance[n]))
            taken.add(b[n])
    return [matches[n] for n in sorted(matches)]


def compare(
    first: Distribution,
    second: Distribution,
    rules: SiteRules = DEFAULT_RULES,
    sites: tuple[list[Site], list[Site]] | None = None,
) -> Comparison:
    """`sites` saves finding them again."""
    a, b = on_one_grid(first, second)
    sites = sites or (find_sites(first, rules), find_sites(second, rules))
    matched = match_sites(first.framework, *sites, rules.match_distance)
    return Comparison(
        tanimoto(a, b),
        (relative_entropy(a), relative_entropy(b)),
        matched,
        [site for site in sites[0] if all(site is not match.first for match in matched)],
        [site for site in sites[1] if all(site is not match.second for match in matched)],
    )
