"""Results to stdout, progress to stderr."""

import json
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from apdviz.errors import InputError
from apdviz.units import ENERGY_UNITS

if TYPE_CHECKING:
    from apdviz.gcmc.simulation import Simulation

Record = dict[str, Any]


def _printable(text: str) -> str:
    """A file's name must not steer the terminal, nor fail to encode for it."""
    encoding = sys.stdout.encoding or "utf-8"
    return (
        re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
        .encode(encoding, "replace")
        .decode(encoding)
    )


def complain(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def emit(record: Record, as_json: bool, lines: Sequence[str]) -> None:
    notes = [f"Note: {note}" for note in record.get("notes", ())]
    print(json.dumps(record) if as_json else _printable("\n".join([*lines, *notes])))


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [
        ["-" if c is None else f"{c:.4g}" if isinstance(c, float) else str(c) for c in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def energy_factor(unit: str) -> float:
    if unit not in ENERGY_UNITS:
        raise InputError(f"Unknown energy unit {unit!r}. Choose {', '.join(ENERGY_UNITS)}.")
    return ENERGY_UNITS[unit]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; in a log, a line at every tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, tenths = Console(stderr=True), set()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and (tenth := 10 * done // max(total, 1)) not in tenths:
                tenths.add(tenth)
                complain(f"{title}: {done} of {total}")

        yield update


def run_with_progress(simulation: "Simulation", time_limit: float) -> None:
    cancel = threading.Event()
    previous = signal.signal(signal.SIGINT, lambda *_: cancel.set())
    try:
        simulation.run(time_limit, lambda run: complain(run.status), cancel)
    finally:
        signal.signal(signal.SIGINT, previous)
