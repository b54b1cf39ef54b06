"""A deformation run in the background: one guest and start, by one force field after another."""

from dataclasses import dataclass, field
from tempfile import TemporaryDirectory

import streamlit as st

from apdviz.crystal.framework import Framework
from apdviz.deformation.relax import Cancelled, Progress
from apdviz.deformation.study import Deformation, deform
from apdviz.errors import InputError
from apdviz.ui.jobs import Job

KEPT = 20  # runs in a tab


@dataclass(frozen=True)
class Request:
    framework: Framework
    guest: str
    position: tuple[float, ...] | None
    preset: str


@dataclass(eq=False)
class Run:
    """Not among the workspace's jobs, so that it goes on while other pages are used."""

    request: Request
    force_fields: list[str] = field(default_factory=list)
    results: dict[str, Deformation] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    trace: list[Progress] = field(default_factory=list)  # of the latest force field
    stages: TemporaryDirectory = field(default_factory=TemporaryDirectory)  # goes with the tab

    def __post_init__(self) -> None:
        self.job = Job(self._work)

    def start(self, force_fields: list[str]) -> None:
        """The cores belong to one run at a time."""
        for other in _runs().values():
            other.job.stop.set()
        self.force_fields, self.failures = force_fields, {}
        self.job.start()

    def _work(self, job: Job) -> None:
        request = self.request
        for name in (name for name in self.force_fields if name not in self.results):
            self.trace, job.status = [], name
            try:
                self.results[name] = deform(
                    request.framework,
                    request.guest,
                    name,
                    position=request.position,
                    protocol=request.preset,
                    work=self.stages.name,
                    progress=self.trace.append,
                    cancel=job.stop,
                )
            except Cancelled:
                return
            except InputError as error:
                self.failures[name] = str(error)
            job.version += 1


def _runs() -> dict[Request, Run]:
    return st.session_state.setdefault("deformation_runs", {})


def run_for(request: Request) -> Run:
    """Not yet started, if it is new."""
    runs = _runs()
    run = runs.pop(request, None) or Run(request)
    for old in [key for key, each in runs.items() if not each.job.running]:
        if not runs[old].force_fields or len(runs) >= KEPT:
            del runs[old]
    runs[request] = run
    return run
