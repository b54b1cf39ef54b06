"""Drawing structures, timing, and printing tables."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import apdviz
from apdviz.formats.collections import Member
from apdviz.training.corpus import Corpus, Entry, name_seed

WORK = Path("runs")


def seed() -> int:
    return int(sys.argv[1])


def timed(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    action()
    return clock() - started


def by_turns(actions: Sequence[Callable[[], object]], rounds: int) -> np.ndarray:
    """The median seconds of each. They take turns, since a machine's speed drifts."""
    return np.median([[timed(action) for action in actions] for _ in range(rounds)], axis=0)


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak GB of a new process."""
    # Through a small parent, or the peak would start from this process's own.
    probe = "import resource as r, subprocess as s, sys, time; t = time.time(); "
    probe += "s.run(sys.argv[1:], check=True); "
    probe += "print(time.time() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1e6)"
    line = [sys.executable, "-c", probe, sys.executable, "-m", "apdviz", *map(str, arguments)]
    *_, last = subprocess.check_output(line, stderr=subprocess.DEVNULL, text=True).splitlines()
    seconds, peak = map(float, last.split())
    return seconds, peak


def row(*cells: object) -> None:
    shown = (format(c, ",.0f" if c >= 100 else ".3g") if isinstance(c, float) else c for c in cells)
    print("| " + " | ".join(map(str, shown)) + " |", flush=True)


def saved(entry: Entry, member: Member) -> Path:
    (path := WORK / "benchmark" / entry.file).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(member.data)
    return path


def drawn(volumes: Sequence[float]) -> list[Path]:
    """For each volume, a random CoRE MOF within 15 % of it that can be read and holds xenon."""
    corpus = Corpus(None, WORK)
    shuffled = sorted(corpus.entries, key=lambda entry: name_seed(entry.name, seed()))
    near = [[e for e in shuffled if abs(e.volume / volume - 1) < 0.15][:60] for volume in volumes]
    members, chosen = dict(corpus.read([entry for some in near for entry in some])), {}
    for candidates in near:
        for entry in (entry for entry in candidates if entry not in chosen):
            try:
                apdviz.predict(members[entry].source(), "Xe", model="boltzmann", spacing=0.4)
            except apdviz.InputError:
                continue
            chosen[entry] = saved(entry, members[entry])
            break
    return list(chosen.values())


def largest() -> Path:
    corpus = Corpus(None, WORK)
    return saved(*corpus.read([max(corpus.entries, key=lambda entry: entry.volume)])[0])
