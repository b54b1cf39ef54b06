"""One file's rows of a screening table. This is what runs on the workers."""

import hashlib
import io
from dataclasses import dataclass, field
from typing import Any

from apdviz import __version__
from apdviz.adsorption.amounts import gravimetric, volumetric
from apdviz.analysis.sites import find_sites
from apdviz.analysis.summaries import site_record
from apdviz.crystal.cleanup import CleanUp
from apdviz.crystal.elements import formula_text
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.forcefield.guests import Conditions
from apdviz.formats.collections import Member
from apdviz.formats.maps import WRITERS
from apdviz.workflow import predict_at, read_structure, start_simulation, weights_bytes

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    conditions: tuple[Conditions, ...]
    model: str = "field"
    clean_up: CleanUp = field(default_factory=CleanUp)

    def fingerprint(self) -> str:
        """Of everything but the file and the conditions that a row depends on."""
        weights = weights_bytes(self.model)
        return hashlib.sha256(repr((__version__, self.clean_up)).encode() + weights).hexdigest()


@dataclass(frozen=True)
class Task:
    member: Member
    settings: Settings  # with only the conditions still to do
    grids: bool = False


@dataclass(frozen=True)
class Outcome:
    row: Row
    sites: list[Row] = field(default_factory=list)
    grid: bytes | None = None  # an .apd file


def failed(message: str) -> Outcome:
    return Outcome({"status": "failed", "message": message})


def _read(task: Task) -> Framework:
    return read_structure(task.member.source(), **vars(task.settings.clean_up))


def predict_rows(task: Task) -> list[Outcome]:
    try:
        framework = _read(task)
    except InputError as error:
        return [failed(str(error))] * len(task.settings.conditions)
    outcomes = []
    for conditions in task.settings.conditions:
        try:
            outcomes.append(_outcome(predict_at(framework, conditions, task.settings.model), task))
        except InputError as error:
            outcomes.append(failed(str(error)))
    return outcomes


def _outcome(result: Distribution, task: Task) -> Outcome:
    framework, sites = result.framework, find_sites(result)
    row: Row = {"status": "ok", "message": " ".join(result.notes)}
    for name, amount in (("reachable", result.reachable_uptake), ("uptake", result.uptake)):
        assert amount is not None
        row[f"{name}_cm3_cm3"] = volumetric(amount, framework)
        row[f"{name}_mmol_g"] = gravimetric(amount, framework)
        row[f"{name}_per_cell"] = amount
    row |= {
        "sealed_per_cell": result.sealed_uptake,
        "site_classes": len(sites),
        "top_site_kj_mol": sites[0].energy if sites else None,
        "formula": formula_text(framework.formula),
        "volume_A3": framework.volume,
        "density_g_cm3": framework.density,
    }
    if not task.grids:
        return Outcome(row, list(map(site_record, sites)))
    WRITERS["apd"](stream := io.BytesIO(), result)
    return Outcome(row, list(map(site_record, sites)), stream.getvalue())


def simulate_rows(task: Task) -> list[Outcome]:
    framework, outcomes = _read(task), []
    for conditions in task.settings.conditions:
        simulation = start_simulation(framework, conditions, chains=2)
        simulation.run()
        result = simulation.distribution()
        row = {
            "gcmc_uptake_per_cell": result.uptake,
            "gcmc_error_per_cell": result.uptake_error,
            "gcmc_reachable_per_cell": result.reachable_uptake,
            "gcmc_converged": simulation.stopped == "converged",
        }
        outcomes.append(Outcome(row))
    return outcomes
