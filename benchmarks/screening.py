"""Throughput, memory and failures of `apdviz screen` on 1,000 random CoRE MOFs."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from apdviz.training.corpus import Corpus, name_seed
from benchmarks.common import WORK, seed

COUNT = 1000


def memory(process: psutil.Popen) -> float:
    """GB, workers included."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(True))) / 1e9
    except psutil.NoSuchProcess:
        return np.nan


if __name__ == "__main__":
    corpus = Corpus(None, WORK)
    entries = sorted(corpus.entries, key=lambda entry: name_seed(entry.name, seed()))[:COUNT]
    with tempfile.TemporaryDirectory() as scratch:
        # Numbered, so that they are screened in the random order.
        for n, (entry, member) in enumerate(corpus.read(entries)):
            Path(scratch, f"{n:04d} {entry.file}").write_bytes(member.data)
        started, samples = time.perf_counter(), []
        line = [
            sys.executable,
            "-m",
            "apdviz",
            "screen",
            scratch,
            "-p",
            "65",
            "-o",
            f"{scratch}/t.csv",
        ]
        run = psutil.Popen(line, stdout=subprocess.DEVNULL)
        while run.poll() is None:
            samples.append(memory(run))
            time.sleep(0.5)
        seconds, table = time.perf_counter() - started, pd.read_csv(f"{scratch}/t.csv")
    print(f"{COUNT / seconds:.2f} files a second; 270,000 would take {270 * seconds / 3600:.0f} h")
    quarters = [f"{np.nanmedian(part):.2f}" for part in np.array_split(samples, 4)]
    print(f"Median GB by quarter: {', '.join(quarters)}; peak {np.nanmax(samples):.2f}")
    causes = "overlap|no pores|lack neighbours|bonded to nothing|do not bond|limit|more strongly|$"
    print(
        table[table.status != "ok"]
        .message.map(lambda text: re.search(causes, text)[0] or text)
        .value_counts()
    )
