"""Labelling a corpus. Each framework's labels are one file, so a run resumes where it stopped."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from apdviz.batch import Failure, Runner
from apdviz.crystal.framework import Framework
from apdviz.formats.collections import Member
from apdviz.formats.structures import read_listing
from apdviz.training.corpus import Corpus, Entry
from apdviz.training.labels import make_labels, save_labels
from apdviz.training.targets import make_targets, save_targets
from apdviz.workflow import read_structure

LARGEST = 12_000.0  # Å³. Larger cells cost more and teach no more: the network sees only so far.
PER_DEVELOPMENT = 16  # training frameworks for each development one
KINDS: dict[str, tuple[Callable, Callable]] = {
    "field": (make_labels, save_labels),
    "deepapd": (make_targets, save_targets),
}


def label_path(folder: Path, entry: Entry) -> Path:
    return folder / entry.split / f"{entry.name}.npz"


def pending(corpus: Corpus, folder: Path, count: int, seed: int, runner: Runner) -> list[Entry]:
    """What is left of `count` training frameworks and their development set."""
    largest = LARGEST if corpus.is_core else float("inf")
    development = corpus.draw("development", seed, largest)[: math.ceil(count / PER_DEVELOPMENT)]
    entries = runner.share(development + corpus.draw("train", seed, largest)[:count])
    return [entry for entry in entries if not label_path(folder, entry).exists()]


def label(
    corpus: Corpus,
    entries: list[Entry],
    folder: Path,
    seed: int,
    runner: Runner,
    network: str = "field",
) -> Iterator[str | None]:
    """Yields once per framework: None, or what went wrong."""
    make, save = KINDS[network]
    task = partial(_label_one, make=make, seed=seed, clean=not corpus.is_core)
    for (entry, _), result in runner.run(task, corpus.read(entries)):
        if isinstance(result, Failure):
            yield f"{entry.name}: {result.message}"
        else:
            save(result, label_path(folder, entry))
            yield None


def _label_one(item: tuple[Entry, Member], make: Callable, seed: int, clean: bool) -> object:
    """CoRE MOF goes in as listed: a flawed crystal is still a valid landscape to learn from."""
    source = item[1].source()
    if clean:
        return make(read_structure(source), seed)
    listing = read_listing(source)
    return make(Framework(listing.cell, listing.numbers, listing.frac, listing.name), seed)
