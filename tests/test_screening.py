import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import pandas as pd
import pytest
from distributed import Client

import apdviz
from apdviz.batch import Failure, Runner
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.formats.collections import members
from apdviz.formats.source import Source
from apdviz.formats.tables import read_table
from apdviz.screening.rows import Settings
from apdviz.screening.screen import Screen, screen
from tests.helpers import example_path, predicted

AT_65 = Conditions(GUESTS["CH4"], 298, 65)
FILES = {"=1+1.cif": "Mg-MOF-74", "a/IJENER.cif": "IJENER", "b/IJENER.cif": "IJENER"} | {
    f"{name} {n}.cif": name for name in ("SBMOF-1", "Sc2BDC3", "ZIF-8") for n in (1, 2)
}


@dataclass(frozen=True)
class Inline(Runner):
    """No processes to start, and a record of what was really computed."""

    done: list = field(default_factory=list)

    def run(self, task, items):
        for item in items:
            self.done.extend((item.member.name, each) for each in item.settings.conditions)
            yield item, task(item)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cifs")
    for name, source in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(example_path(source), folder / name)
    (folder / "broken.cif").write_text("not a crystal")
    (folder / "readme.md").write_text("not a structure file")
    return folder


@pytest.fixture(scope="module")
def local(folder, tmp_path_factory):
    job = Screen(folder, Settings((AT_65,)), tmp_path_factory.mktemp("out") / "table.csv")
    return job, screen(job)


def computed(job, **changes):
    runner = Inline(shard=changes.pop("shard", "1/1"))
    return screen(replace(job, runner=runner, **changes)), runner.done


def assert_same_rows(table, expected):
    def comparable(frame):
        return frame.drop(columns=["rank", "collection"]).set_index("file").sort_index()

    pd.testing.assert_frame_equal(
        comparable(table), comparable(expected), rtol=1e-4, atol=1e-4, check_dtype=False
    )


def test_one_ranked_row_per_file_and_a_failed_row_for_a_bad_one(local):
    job, table = local
    assert sorted(table.file) == sorted([*FILES, "broken.cif"])
    assert table.reachable_cm3_cm3.dropna().is_monotonic_decreasing
    assert list(table["rank"][:-1]) == list(range(1, len(FILES) + 1))
    rows = table.set_index("file")
    assert rows.status["broken.cif"] == "failed" and "not a CIF" in rows.message["broken.cif"]
    assert rows.uptake_per_cell["=1+1.cif"] == pytest.approx(
        predicted("Mg-MOF-74", "CH4", 65).uptake, rel=1e-4
    )
    assert rows.reachable_per_cell["a/IJENER.cif"] < 0.01 * rows.uptake_per_cell["a/IJENER.cif"]
    assert pd.read_csv(job.path(".sites")).groupby("file").size().sum() == table.site_classes.sum()


def test_a_name_that_looks_like_a_formula_stays_text(local):
    job, table = local
    for path in (job.output, job.path(".sites")):
        assert "\n'=1+1.cif," in path.read_text("utf-8") and "\n=" not in path.read_text("utf-8")
    assert list(read_table(Source.from_path(job.output)).file) == list(table.file)


def test_rows_are_reused_only_for_the_same_file_and_settings(local, tmp_path):
    job = replace(local[0], collection=tmp_path / "cifs", output=tmp_path / "table.parquet")
    job.collection.mkdir()
    shutil.copy(example_path("SBMOF-1"), job.collection / "a.cif")
    shutil.copy(example_path("IJENER"), job.collection / "b.cif")
    assert len(computed(job)[1]) == 2
    assert computed(job)[1] == []
    shutil.copy(example_path("Sc2BDC3"), job.collection / "b.cif")
    assert computed(job)[1] == [("b.cif", AT_65)]
    no_tail = replace(AT_65, tail=False)
    table, done = computed(job, settings=Settings((AT_65, no_tail)))
    assert done == [("a.cif", no_tail), ("b.cif", no_tail)]
    assert pd.read_parquet(job.output).uptake_per_cell.tolist() == table.uptake_per_cell.tolist()
    activated = replace(job.settings, clean_up=replace(job.settings.clean_up, remove_ions=True))
    assert len(computed(job, settings=activated)[1]) == 2
    computed(job, grids=tmp_path / "grids")
    assert [
        apdviz.read_distribution(path).conditions for path in (tmp_path / "grids").iterdir()
    ] == [AT_65] * 2


def test_the_best_are_checked_with_gcmc(local):
    table, done = computed(local[0], check_top=1)
    assert done == [(table.file[0], AT_65)]
    assert table.gcmc_uptake_per_cell[0] == pytest.approx(table.uptake_per_cell[0], rel=0.05)
    assert table.gcmc_uptake_per_cell[1:].isna().all()


def test_shards_of_an_archive_add_up_to_the_whole(local, folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "cifs", "zip", folder)
    with zipfile.ZipFile(archive, "a") as bundle:
        bundle.writestr("__MACOSX/._a.cif", b"\0")
    job = replace(local[0], collection=tmp_path / "cifs.zip", output=tmp_path / "table.csv")
    assert_same_rows(pd.concat(computed(job, shard=f"{i}/3")[0] for i in (1, 2, 3)), local[1])
    assert (tmp_path / "table.2of3.csv").exists()


def test_a_shard_with_no_files_writes_an_empty_table(tmp_path):
    shutil.copy(example_path("SBMOF-1"), tmp_path)
    settings = Settings((Conditions(GUESTS["CH4"]),))
    job = Screen(tmp_path, settings, tmp_path / "t.csv", Runner(1, shard="2/2"), check_top=1)
    assert screen(job).empty and job.path().read_text().startswith("file,")


def test_a_list_is_relative_to_its_own_folder(tmp_path):
    shutil.copy(example_path("SBMOF-1"), tmp_path / "a b.cif")
    (tmp_path / "list.txt").write_bytes(b'\xef\xbb\xbf# mine\r\n"a b.cif"\r\n\r\ngone.cif\r\n')
    found, gone = members(tmp_path / "list.txt")
    assert found.data == example_path("SBMOF-1").read_bytes()
    assert "Cannot read gone.cif" in gone.problem


def crash_on_three(n):
    if n == 3:
        os._exit(1)
    return 10 // n


def test_a_crash_or_an_exception_fails_one_task_only():
    results = dict(Runner(2).run(crash_on_three, range(6)))
    assert [n for n, result in sorted(results.items()) if isinstance(result, Failure)] == [0, 3]
    assert [results[n] for n in (1, 2, 4, 5)] == [10, 5, 2, 2]


def wait_for_rows(journal, count, process):
    for _ in range(6000):
        assert process.poll() is None, "the run ended before it could be interrupted"
        try:
            with sqlite3.connect(f"file:{journal}?mode=ro", uri=True) as database:
                if database.execute("SELECT count(*) FROM rows").fetchone()[0] >= count:
                    return
        except sqlite3.OperationalError:
            pass
        time.sleep(0.02)
    raise TimeoutError


def start(stack, *arguments):
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)])
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def test_a_killed_run_resumes(local, folder, tmp_path):
    with ExitStack() as stack:
        process = start(
            stack, "apdviz", "screen", folder, "-p", 65, "-o", tmp_path / "t.csv", "--workers", 1
        )
        wait_for_rows(tmp_path / "t.csv.journal", 3, process)
    table, done = computed(local[0], output=tmp_path / "t.csv")
    assert 0 < len(done) <= len(table) - 3
    assert_same_rows(table, local[1])


def test_dask_with_a_worker_killed_midway_gives_the_same_table(local, folder, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, on_loopback = f"tcp://127.0.0.1:{port}", ("--host", "127.0.0.1", "--no-dashboard")
    with ExitStack() as stack:
        start(
            stack,
            "dask",
            "scheduler",
            "--port",
            port,
            *on_loopback,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        workers = [
            start(stack, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *on_loopback)
            for _ in range(2)
        ]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        run = start(
            stack,
            "apdviz",
            "screen",
            folder,
            "-p",
            65,
            "-o",
            tmp_path / "t.csv",
            "--scheduler",
            address,
        )
        wait_for_rows(tmp_path / "t.csv.journal", 2, run)
        workers[0].send_signal(signal.SIGKILL)
        assert run.wait(180) == 0
    table = read_table(Source.from_path(tmp_path / "t.csv")).fillna({"message": ""})
    assert_same_rows(table, local[1])
