"""One or two maps as shown: their names, and one numbered list of their sites."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from apdviz.analysis.compare import Comparison, compare, on_one_grid
from apdviz.analysis.sites import Site, SiteRules
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.grid.periodic import Grid
from apdviz.grid.resample import rebin
from apdviz.units import ENERGY_UNITS


@dataclass(frozen=True, eq=False)
class Row:
    number: int  # from 1
    status: str  # a key of `palette.MARKS`
    sites: tuple[Site | None, ...]  # in each map
    distance: float | None = None  # Å between the two

    @property
    def site(self) -> Site:
        return next(site for site in self.sites if site is not None)

    def site_on(self, side: int | None) -> Site:
        """In that map, if it has this site."""
        return (side is not None and self.sites[side]) or self.site


@dataclass(frozen=True, eq=False)
class Pairing:
    maps: tuple[Distribution, ...]
    titles: tuple[str, ...]
    sites: tuple[list[Site], ...]
    rules: SiteRules

    @property
    def framework(self) -> Framework:
        return self.maps[0].framework

    @cached_property
    def comparison(self) -> Comparison | None:
        if len(self.maps) == 1:
            return None
        return compare(self.maps[0], self.maps[1], self.rules, (self.sites[0], self.sites[1]))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Short, and different from each other."""
        short = ["ML" if each.method.startswith("DeepAPD-") else each.method for each in self.maps]
        guests = [each.guest.name if each.guest else "" for each in self.maps]
        for names in (short, guests):
            if all(names) and len(set(names)) == len(names):
                return tuple(names)
        return ("Left", "Right")

    def status_text(self, status: str) -> str:
        only = {"first": 0, "second": 1}.get(status)
        return status if only is None else f"{self.names[only]} only"

    @cached_property
    def rows(self) -> list[Row]:
        """Highest first."""
        if (found := self.comparison) is None:
            return [Row(n, "site", (site,)) for n, site in enumerate(self.sites[0], 1)]
        entries: list[tuple] = [("matched", (m.first, m.second), m.distance) for m in found.matched]
        entries += [("first", (site, None), None) for site in found.only_first]
        entries += [("second", (None, site), None) for site in found.only_second]
        # In the first map's order, so that numbers hold still while GCMC sharpens.
        entries.sort(key=lambda e: (e[1][0] is None, -(e[1][0] or e[1][1]).occupancy))
        return [Row(n, *entry) for n, entry in enumerate(entries, 1)]

    @cached_property
    def difference(self) -> Grid:
        """First minus second, as probability per voxel of the coarser grid."""
        shape = on_one_grid(*self.maps)[0].shape
        a, b = (rebin(each.grid.values, shape) for each in self.maps)
        return Grid(self.framework.cell, (a / a.sum() - b / b.sum()).astype(np.float32))

    def table(self, energy_unit: str = "kJ/mol") -> list[dict[str, Any]]:
        def energy(value: float | None) -> float | None:
            return None if value is None else value * ENERGY_UNITS[energy_unit]

        records = []
        for row in self.rows:
            named = list(zip(self.names, row.sites, strict=True))
            records.append(
                {"site": row.number, "status": self.status_text(row.status)}
                | {f"occupancy, {name}": site and site.occupancy for name, site in named}
                | {f"{energy_unit}, {name}": site and energy(site.energy) for name, site in named}
                | {"apart (Å)": row.distance, "copies": row.site.multiplicity}
                | dict(zip("abc", (row.site.frac.round(4) % 1).tolist(), strict=True))
                | {f"barrier ({energy_unit})": energy(row.site.barrier), "sealed": row.site.sealed}
            )
        return records
