"""A reference set of binding sites with their DeepAPD embeddings, and searches in it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from apdviz.analysis.sites import Site, nearest_atoms
from apdviz.batch import Failure, Runner
from apdviz.crystal.elements import formula_text
from apdviz.crystal.framework import Framework
from apdviz.errors import InputError, NoPoresError
from apdviz.forcefield.guests import GUESTS, Guest
from apdviz.formats.collections import Member
from apdviz.resources import MODELS
from apdviz.workflow import embeddings, find_sites, predict, read_structure

ATLAS = MODELS / "atlas.csv"
LARGEST = 8_000.0  # Å³
MOST_SITES = 4  # for each framework and guest
CONTACT = 4.5  # Å within which atoms are listed as a site's walls
NEIGHBOURS = 5


def site_table(framework: Framework, guest: Guest, sites: list[Site]) -> pd.DataFrame:
    """One row for each site. The columns `e0`, `e1`, … are its embedding."""
    rows = [
        {"framework": framework.name, "guest": guest.name, "site": n}
        | dict(zip("abc", site.frac, strict=True))
        | {"energy": site.energy, "walls": _walls(framework, site)}
        for n, site in enumerate(sites, 1)
    ]
    return pd.DataFrame(rows).join(pd.DataFrame(embeddings(framework, sites)).add_prefix("e"))


def _walls(framework: Framework, site: Site) -> str:
    near = Counter(s for s, gap in nearest_atoms(framework, site.frac, 200) if gap < CONTACT)
    return formula_text(dict(near.most_common()))


def build_atlas(members: list[Member], runner: Runner) -> Iterator[pd.DataFrame | None]:
    """Yields each framework's rows, or None for one that cannot be used."""
    for _, result in runner.run(_sites_of, members):
        yield None if isinstance(result, Failure) else result


def _sites_of(member: Member) -> pd.DataFrame:
    framework, tables = read_structure(member.source()), []
    for guest in GUESTS.values():
        try:
            sites = find_sites(predict(framework, guest))[:MOST_SITES]
        except NoPoresError:
            continue
        tables.append(site_table(framework, guest, sites))
    return pd.concat(tables)


@cache
def reference_sites(guest: Guest) -> pd.DataFrame:
    """For a custom guest, those of the built-in one that is nearest in size."""
    nearest = min(GUESTS.values(), key=lambda each: abs(each.sigma - guest.sigma))
    table = pd.read_csv(ATLAS)
    return table[table.guest == nearest.name].reset_index(drop=True)


def vectors(table: pd.DataFrame) -> np.ndarray:
    return table.filter(regex=r"^e\d+$").to_numpy()


def most_similar(own: pd.DataFrame, reference: pd.DataFrame, count: int = 5) -> pd.DataFrame:
    """For each site of `own`, the nearest in other frameworks by cosine, one from each."""
    reference = reference[~reference.framework.isin(own.framework)]
    centre = vectors(reference).mean(axis=0)  # what all sites share says nothing about any
    first, second = (vectors(table) - centre for table in (own, reference))
    cosines = first @ second.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (first, second)))
    shown = reference[["framework", "site", "a", "b", "c", "energy", "walls"]]
    found = [
        shown.assign(similarity=row, own_site=number)
        .sort_values("similarity", ascending=False)
        .drop_duplicates("framework")
        .head(count)
        for number, row in zip(own.site, cosines, strict=True)
    ]
    return pd.concat(found, ignore_index=True)


def place(own: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """With `x` and `y` on the map, among the nearest reference sites: UMAP's own first guess.

    Going on to optimise it would cost half a minute of compiling.
    """
    gaps, nearest = KDTree(vectors(reference)).query(vectors(own), NEIGHBOURS)
    weights = (gaps + 1e-6) ** -6.0  # steep, or a site could land between two clusters
    places = np.einsum("sn,snd->sd", weights, reference[["x", "y"]].to_numpy()[nearest])
    x, y = places.T / weights.sum(axis=1)
    return own.assign(x=x, y=y)


def umap_class() -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=ImportWarning):
            from umap import UMAP
    except ImportError as error:
        raise InputError('Laying out an atlas needs UMAP: pip install ".[embeddings]"') from error
    return UMAP


def laid_out(table: pd.DataFrame) -> pd.DataFrame:
    """With `x` and `y` from UMAP: one map for each guest."""
    parts = []
    for _, sites in table.groupby("guest"):
        x, y = umap_class()(min_dist=0.3, random_state=0, n_jobs=1).fit_transform(vectors(sites)).T
        parts.append(sites.assign(x=x, y=y))
    return pd.concat(parts).sort_values(["framework", "guest", "site"])
