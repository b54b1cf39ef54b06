"""What one browser tab has open. Tabs share nothing but the examples."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from apdviz import workflow
from apdviz.adsorption.measured import Measured
from apdviz.analysis.sites import Site, SiteRules, find_sites
from apdviz.crystal.cleanup import CleanUp
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.forcefield.guests import Conditions
from apdviz.formats.source import Source
from apdviz.gcmc.simulation import Simulation
from apdviz.resources import EXAMPLES
from apdviz.ui.jobs import Job, simulation_job
from apdviz.view.pairing import Pairing

FIRST_EXAMPLE = "HKUST-1"
MEMORY = 5e8  # bytes of results that a tab keeps; the least recently used go first
KEPT_ANYWAY = 4  # results, however large: what is on screen
RESUMABLE = 2  # simulations whose chains are kept, for continuing
Value = TypeVar("Value")


@dataclass(eq=False)
class Material:
    """A structure as the user gave it, and the maps imported for it."""

    source: Source | Framework
    block: str | None = None
    imported: dict[str, Distribution] = field(default_factory=dict)
    measured: Measured | None = None  # an isotherm
    _cleaned: dict[CleanUp, Framework] = field(default_factory=dict)

    def framework(self, options: CleanUp) -> Framework:
        if options not in self._cleaned:
            self._cleaned[options] = workflow.read_structure(
                self.source, self.block, **vars(options)
            )
        return self._cleaned[options]


class Workspace:
    def __init__(self) -> None:
        examples = sorted(EXAMPLES.glob("*.cif"))
        self.materials = {path.stem: Material(Source.from_path(path)) for path in examples}
        self._results: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._sites: WeakKeyDictionary[Distribution, tuple[SiteRules, list[Site]]] = (
            WeakKeyDictionary()
        )
        self._pairing: Pairing | None = None

    def add(self, name: str, material: Material) -> str:
        """Under a name that is not yet taken, unless the very same file has it."""
        for n in range(1, len(self.materials) + 2):
            unique = name if n == 1 else f"{name} ({n})"
            known = self.materials.setdefault(unique, material)
            if (known.source, known.block) == (material.source, material.block):
                break
        return unique

    def remember(self, key: Hashable, compute: Callable[[], Value], size: int = 0) -> Value:
        if key not in self._results:
            self._results[key] = (compute(), size)
            while len(self._results) > KEPT_ANYWAY and (
                sum(size for _, size in self._results.values()) > MEMORY or len(self._results) > 300
            ):
                if isinstance(dropped := self._results.popitem(last=False)[1][0], Job):
                    dropped.stop.set()
        self._results.move_to_end(key)
        return self._results[key][0]

    def prediction(self, framework: Framework, conditions: Conditions, model: str) -> Distribution:
        return self.remember(
            (framework, conditions, model),
            lambda: workflow.predict_at(framework, conditions, model),
            map_bytes(framework),
        )

    def gcmc(self, framework: Framework, conditions: Conditions) -> Job:
        """Not yet started, if it is new."""
        return self.remember(
            (framework, conditions, "gcmc"),
            lambda: simulation_job(
                lambda: workflow.start_simulation(framework, conditions), Simulation.distribution
            ),
            map_bytes(framework),
        )

    @property
    def jobs(self) -> list[Job]:
        """The least recently used first."""
        return [value for value, _ in self._results.values() if isinstance(value, Job)]

    def run(self, wanted: list[Job]) -> None:
        """Start these, and pause the others: the cores belong to what is on screen."""
        for job in self.jobs:
            if job.running and job not in wanted and not job.stop.is_set():
                job.paused = True
                job.stop.set()
        for job in wanted:
            job.start()
        for job in [job for job in self.jobs if job.simulation][:-RESUMABLE]:
            if not job.running:
                job.simulation = None

    def pairing(self, maps: list[Distribution], titles: list[str], rules: SiteRules) -> Pairing:
        last = self._pairing
        if last is None or (last.maps, last.titles, last.rules) != (
            tuple(maps),
            tuple(titles),
            rules,
        ):
            for each in maps:
                if self._sites.get(each, (None,))[0] != rules:
                    self._sites[each] = (rules, find_sites(each, rules))
            sites = tuple(self._sites[each][1] for each in maps)
            last = self._pairing = Pairing(tuple(maps), tuple(titles), sites, rules)
        return last


def map_bytes(framework: Framework) -> int:
    """About what a map takes, with its copy for contouring."""
    return int(8 * framework.volume / 0.14**3)
