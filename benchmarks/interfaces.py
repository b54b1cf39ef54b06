"""Seconds and peak memory through Python and the command line, on CoRE MOFs of growing size."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ase.io.cube import read_cube_data

import apdviz
from apdviz.resources import EXAMPLES
from apdviz.training.corpus import Corpus, name_seed

VOLUMES = (1000, 3000, 10_000, 30_000)  # Å³


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak GB of a new process."""
    started = time.perf_counter()
    # Through a small parent, or the peak would start from this process's own.
    probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    probe += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    line = [sys.executable, "-c", probe, sys.executable, "-m", "apdviz", *map(str, arguments)]
    *_, peak = subprocess.check_output(line, stderr=subprocess.DEVNULL, text=True).splitlines()
    return time.perf_counter() - started, int(peak) / 1e6


def drawn(folder: Path, seed: int) -> list[Path]:
    """For each volume, a random usable structure within 10 % of it."""
    corpus, paths = Corpus(None, Path("runs")), []
    for volume in VOLUMES:
        near = [entry for entry in corpus.entries if abs(entry.volume / volume - 1) < 0.1]
        for entry, member in corpus.read(sorted(near, key=lambda e: name_seed(e.name, seed))[:8]):
            try:
                apdviz.predict(member.source())
            except apdviz.InputError:
                continue
            (folder / entry.file).write_bytes(member.data)
            paths.append(folder / entry.file)
            break
    return paths


def time_structure(path: Path) -> None:
    result = apdviz.predict(path, pressure=65)
    cold, peak = command("predict", path, "-p", 65)
    times = (
        timed(lambda: apdviz.predict(path, pressure=65)),
        timed(lambda: apdviz.find_sites(result)),
        timed(lambda: apdviz.simulate(path, pressure=65)),
        timed(lambda: apdviz.isotherm(path)),
        cold,
        peak,
    )
    cells = " | ".join(f"{value:.2f}" for value in times)
    print(f"| {path.stem} | {result.framework.volume:,.0f} | {cells} |", flush=True)


def time_cube(folder: Path) -> None:
    framework = apdviz.read_structure(EXAMPLES / "MOF-5.cif").repeated((2, 2, 1))
    result, path = apdviz.predict(framework, model="boltzmann"), folder / "large.cube"
    apdviz.write_distribution(result, path)
    apdviz.read_distribution(path)
    writing = timed(lambda: apdviz.write_distribution(result, path))
    ours, theirs = (
        timed(lambda: apdviz.read_distribution(path)),
        timed(lambda: read_cube_data(path)),
    )
    size = path.stat().st_size / 1e6
    print(f"A {size:.0f} MB cube: write {writing:.2f} s, read {ours:.2f} s; ASE {theirs:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    apdviz.simulate(EXAMPLES / "Mg-MOF-74.cif")
    print("| Framework | Å³ | predict | sites | simulate | isotherm | cold command | its GB |")
    with tempfile.TemporaryDirectory() as scratch:
        for structure in drawn(Path(scratch), seed):
            time_structure(structure)
        time_cube(Path(scratch))
    print(f"--help: {command('--help')[0]:.2f} s")
