"""Scoring models against GCMC on held-out frameworks. Resumable, one file per framework."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from apdviz.adsorption.amounts import volumetric
from apdviz.analysis.compare import compare
from apdviz.analysis.sites import Site, find_sites
from apdviz.batch import Failure, Runner
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import InputError, NoPoresError, OutOfRangeError
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.forcefield.landscape import build_landscape
from apdviz.grid.similarity import noise_free_tanimoto
from apdviz.networks.scope import STATES
from apdviz.storage import atomic_write
from apdviz.training.corpus import Corpus
from apdviz.training.references import Reference, reference_for, states_for
from apdviz.workflow import predict_at, read_structure, weights_bytes

LARGEST = 30_000.0  # Å³
Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    folder: Path
    models: tuple[str, ...] = ("field", "deepapd", "boltzmann")
    split: str = "test"
    count: int = 200
    reruns: int = 40  # of those, how many also get default GCMC scored: the noise floor
    seed: int = 0


@dataclass(frozen=True)
class _Case:
    framework: Framework
    plan: Plan
    rerun: bool
    scores: Path


def draw_frameworks(corpus: Corpus, plan: Plan, skipped: list[str]) -> Iterator[Framework]:
    """In seeded order, passing over only what cannot be read or has no pores for CH4 or Xe."""
    for _, member in corpus.read(corpus.draw(plan.split, plan.seed, LARGEST)):
        try:
            framework = read_structure(member.source())
            for guest in ("CH4", "Xe"):
                build_landscape(framework, Conditions(GUESTS[guest]))
        except InputError as error:
            skipped.append("no pores" if isinstance(error, NoPoresError) else "refused")
            continue
        yield framework


def evaluate(corpus: Corpus, plan: Plan, runner: Runner, skipped: list[str]) -> Iterator[list[Row]]:
    """Yields the rows of each framework."""
    weights = map(weights_bytes, plan.models)
    digest = hashlib.sha256(repr(plan.models).encode() + b"".join(weights)).hexdigest()[:12]
    scores = plan.folder / f"scores-{digest}-{plan.seed}"
    drawn = enumerate(islice(draw_frameworks(corpus, plan, skipped), plan.count))
    cases = (
        _Case(
            each,
            plan,
            n < plan.reruns,
            scores / f"{each.name} {each.fingerprint} {n < plan.reruns}.json",
        )
        for n, each in drawn
    )
    for case, result in runner.run(_score_framework, runner.share(cases)):
        if isinstance(result, Failure):
            raise InputError(f"{case.framework.name}: {result.message}")
        yield result


def _score_framework(case: _Case) -> list[Row]:
    if case.scores.exists():
        return json.loads(case.scores.read_text())
    framework, plan, rows = case.framework, case.plan, []
    for state, conditions in states_for(framework, plan.seed).items():
        path = plan.folder / f"references-{plan.seed}" / f"{framework.name} {state}.apd"
        reference = reference_for(
            framework, conditions, path, plan.seed, case.rerun and state in STATES
        )
        sites = find_sites(reference.smoothed)
        heading = {"framework": framework.name, "state": state, "conditions": str(conditions)}
        if reference.rerun:
            rows.append(heading | {"model": "gcmc"} | _score(reference.rerun, reference, sites))
        for model in plan.models:
            try:
                scored = _score(predict_at(framework, conditions, model), reference, sites)
            except OutOfRangeError:
                scored = {"refused": True}
            rows.append(heading | {"model": Path(model).stem} | scored)
    with atomic_write(case.scores) as stream:
        stream.write(json.dumps(rows).encode())
    return rows


def _score(result: Distribution, reference: Reference, true_sites: list[Site]) -> Row:
    truth = reference.smoothed
    found = compare(result, truth, sites=(find_sites(result), true_sites))
    assert truth.sampling is not None
    return {
        "refused": False,
        "volume_A3": truth.framework.volume,
        "tanimoto": noise_free_tanimoto(result.grid.values, *reference.halves),
        "uptake": result.uptake,
        "reference_uptake": truth.uptake,
        "reference_converged": truth.sampling.converged,
        "cm3_cm3_per_molecule": volumetric(1.0, truth.framework),
        "entropy": found.entropies[0],
        "reference_entropy": found.entropies[1],
        "matched": len(found.matched),
        "only_model": len(found.only_first),
        "only_reference": len(found.only_second),
        "top_site_found": (
            any(match.second is true_sites[0] for match in found.matched) if true_sites else None
        ),
        "pairs": [
            [m.distance, m.first.occupancy, m.second.occupancy, m.first.energy, m.second.energy]
            for m in found.matched
        ],
    }
