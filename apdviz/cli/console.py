"""Results to stdout, progress to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from apdviz.errors import InputError
from apdviz.units import ENERGY_UNITS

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


def site_lines(record: Record, unit: str) -> list[str]:
    def energy(value: float | None) -> float | None:
        return None if value is None else value * energy_factor(unit)

    heading = ["site", "a", "b", "c", "copies", "occupancy", f"energy ({unit})", "barrier", ""]
    rows = [
        [
            n,
            *(f"{round(x, 3) % 1:.3f}" for x in site["frac"]),
            site["multiplicity"],
            f"{site['occupancy']:.2f}",
            energy(site["energy_kj_mol"]),
            energy(site["barrier_kj_mol"]),
            "sealed" if site["sealed"] else "",
        ]
        for n, site in enumerate(record["sites"], 1)
    ]
    return table([heading, *rows]) + [
        f"Measured {atom['label']} is {atom['distance_A']:.2f} Å from site {atom['nearest_site']}"
        for atom in record["measured_guests"]
        if atom["nearest_site"]
    ]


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
