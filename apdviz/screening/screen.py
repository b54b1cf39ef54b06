"""Screening a collection of structures into one ranked table."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from apdviz.batch import Failure, Runner
from apdviz.errors import InputError
from apdviz.forcefield.guests import Conditions
from apdviz.formats.collections import Member, count_members, members
from apdviz.formats.tables import table_bytes, table_format
from apdviz.networks.scope import check_scope
from apdviz.screening.journal import Journal
from apdviz.screening.rows import Outcome, Settings, Task, failed, predict_rows, simulate_rows
from apdviz.storage import atomic_write
from apdviz.workflow import field_weights

RANKED_BY = {"volume": "reachable_cm3_cm3", "mass": "reachable_mmol_g"}
LEADING = ["file", "status", "rank", "guest", "temperature_K", "pressure_bar"]
ALWAYS = [
    "reachable_cm3_cm3",
    "uptake_cm3_cm3",
    "reachable_mmol_g",
    "uptake_mmol_g",
    "uptake_per_cell",
]
SITE_COLUMNS = ["site", "a", "b", "c", "multiplicity", "occupancy"]
SITE_COLUMNS += ["energy_kj_mol", "barrier_kj_mol", "sealed"]

Progress = Callable[[int, int], None]  # files done, files in all


@dataclass(frozen=True)
class Screen:
    collection: Path
    settings: Settings
    output: Path
    runner: Runner = Runner()
    rank_by: str = "volume"
    check_top: int = 0  # how many of the best in each condition get a GCMC run
    grids: Path | None = None  # a folder for one .apd file per row

    def __post_init__(self) -> None:
        table_format(self.output.name)
        if self.rank_by not in RANKED_BY or self.check_top < 0:
            raise InputError("Rank by volume or by mass, and check zero or more of the best.")
        field_weights(self.settings.model)
        for conditions in self.settings.conditions:
            check_scope(conditions)

    def path(self, part: str = "") -> Path:
        """Shards get files of their own, so that a job array can share one command line."""
        shard = "" if self.runner.shard == "1/1" else "." + self.runner.shard.replace("/", "of")
        return self.output.with_name(f"{self.output.stem}{shard}{part}{self.output.suffix}")


def screen(job: Screen, progress: Progress = lambda done, total: None) -> pd.DataFrame:
    """Write the table and its site table, and return the table."""
    total = sum(1 for _ in job.runner.share(range(count_members(job.collection))))
    if not total and job.runner.shard == "1/1":
        raise InputError(f"{job.collection} holds no structure files.")
    rows, sites = [], []
    with closing(Journal(job.path().with_name(job.path().name + ".journal"))) as journal:
        tasks = (
            Task(member, job.settings, job.grids is not None)
            for member in job.runner.share(members(job.collection))
        )
        for name, conditions, outcome in _outcomes(job, journal, predict_rows, tasks):
            heading = _heading(name, conditions)
            rows.append(
                heading | outcome.row | {"condition": job.settings.conditions.index(conditions)}
            )
            sites += [
                (*heading.values(), n, *site["frac"], *(site[key] for key in SITE_COLUMNS[4:]))
                for n, site in enumerate(outcome.sites, 1)
            ]
            progress(len(rows) // len(job.settings.conditions), total)
        table = _ranked(rows, job)
        table = _with_checks(table, job, journal) if job.check_top else table
    table = _with_settings(table, job)
    site_table = pd.DataFrame(sites, columns=[LEADING[0], *LEADING[3:], *SITE_COLUMNS])
    site_table = site_table.sort_values(list(site_table.columns[:5]))
    for path, content in ((job.path(".sites"), site_table), (job.path(), table)):
        with atomic_write(path) as stream:
            stream.write(table_bytes(content, path.name))
    return table


def _heading(name: str, conditions: Conditions) -> dict:
    values = (name, conditions.guest.name, conditions.temperature, conditions.pressure)
    return dict(zip([LEADING[0], *LEADING[3:]], values, strict=True))


def _outcomes(
    job: Screen, journal: Journal, work: Callable[[Task], list[Outcome]], tasks: Iterable[Task]
) -> Iterator[tuple[str, Conditions, Outcome]]:
    """From the journal where it has them, and from the workers where it has not."""
    fingerprint = job.settings.fingerprint()
    recalled: list[tuple[str, Conditions, Outcome]] = []

    def key(member: Member, conditions: Conditions) -> str:
        described = repr((fingerprint, work.__name__, conditions, member.name, member.problem))
        return hashlib.sha256(described.encode() + member.data).hexdigest()

    def grid_path(member: Member, conditions: Conditions) -> Path:
        readable = re.sub(r"[^\w.-]+", "_", f"{member.name[-80:]} {conditions}")
        return (job.grids or Path()) / f"{readable}_{key(member, conditions)[:8]}.apd"

    def still_to_do() -> Iterator[Task]:
        for task in tasks:
            missing = []
            for conditions in task.settings.conditions:
                known = journal.get(key(task.member, conditions))
                wants_grid = task.grids and known and known.row["status"] == "ok"
                if known and (not wants_grid or grid_path(task.member, conditions).exists()):
                    recalled.append((task.member.name, conditions, known))
                else:
                    missing.append(conditions)
            if missing:
                yield replace(task, settings=replace(task.settings, conditions=tuple(missing)))

    for task, result in job.runner.run(work, still_to_do()):
        while recalled:
            yield recalled.pop()
        for n, conditions in enumerate(task.settings.conditions):
            # A crash may have been the machine's fault, so it is not kept, and is tried again.
            outcome = failed(result.message) if isinstance(result, Failure) else result[n]
            if outcome.grid:
                with atomic_write(grid_path(task.member, conditions)) as stream:
                    stream.write(outcome.grid)
            if not isinstance(result, Failure):
                journal.put(key(task.member, conditions), outcome)
            yield task.member.name, conditions, outcome
    yield from recalled


def _ranked(rows: list[dict], job: Screen) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    others = sorted(set(table.columns) - {*LEADING, *ALWAYS, "message", "condition"})
    table = table.reindex(columns=[*LEADING, *ALWAYS, *others, "message", "condition"])
    score = RANKED_BY[job.rank_by]
    table = table.sort_values(["condition", score, "file"], ascending=[True, False, True])
    table["rank"] = (table.groupby("condition").cumcount() + 1).where(table.status == "ok")
    return table.astype({"rank": "Int64"}).reset_index(drop=True)


def _with_checks(table: pd.DataFrame, job: Screen, journal: Journal) -> pd.DataFrame:
    best = table[table["rank"].fillna(job.check_top + 1) <= job.check_top]
    wanted = {
        name: [job.settings.conditions[n] for n in group]
        for name, group in best.groupby("file").condition
    }
    tasks = (
        Task(member, replace(job.settings, conditions=tuple(wanted[member.name])))
        for member in members(job.collection, wanted.__contains__)
    )
    checks = [
        {"file": name, "condition": job.settings.conditions.index(conditions)}
        | ({"gcmc_message": outcome.row["message"]} if "message" in outcome.row else outcome.row)
        for name, conditions, outcome in _outcomes(job, journal, simulate_rows, tasks)
    ]
    return table.merge(pd.DataFrame(checks), "left", ["file", "condition"]) if checks else table


def _with_settings(table: pd.DataFrame, job: Screen) -> pd.DataFrame:
    """All that the page needs to open a row again."""
    states = [job.settings.conditions[n] for n in table.condition]
    return table.drop(columns="condition").assign(
        epsilon_K=[state.guest.epsilon for state in states],
        sigma_A=[state.guest.sigma for state in states],
        tail=[state.tail for state in states],
        block_pockets=[state.block_pockets for state in states],
        **vars(job.settings.clean_up),
        model=job.settings.model,
        collection=str(job.collection.resolve()),
    )
