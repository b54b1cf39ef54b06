"""The title line in which our cubes and CHGCARs say what they are."""

import json
from dataclasses import astuple
from typing import NamedTuple

from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.forcefield.guests import Conditions, Guest

FORMAT_VERSION = 1
LONGEST = 250  # characters; other programs read titles into buffers of a fixed size


class Stamp(NamedTuple):
    method: str
    conditions: Conditions | None
    uptake: float | None
    uptake_error: float | None
    notes: tuple[str, ...]


def stamp_line(distribution: Distribution) -> str:
    """ASCII. Notes that do not fit are cut down to their openings."""
    conditions = distribution.conditions and astuple(distribution.conditions)
    facts = [FORMAT_VERSION, distribution.method, conditions]
    facts += [distribution.uptake, distribution.uptake_error]
    for length in (LONGEST, 60, 40, 24, 12):
        notes = [n if len(n) <= length else n[:length] + "..." for n in distribution.notes]
        line = "apdviz " + json.dumps([*facts, notes], separators=(",", ":"))
        if len(line) <= LONGEST:
            break
    return line


def read_stamp(line: str) -> Stamp | None:
    if not line.startswith("apdviz ["):
        return None
    try:
        version, *rest = json.loads(line[7:])
        if version <= FORMAT_VERSION:
            method, state, *amounts, notes = rest
            conditions = state and Conditions(Guest(*state[0]), *state[1:])
            uptake, error = (None if amount is None else float(amount) for amount in amounts)
            return Stamp(str(method), conditions, uptake, error, tuple(map(str, notes)))
    except (ValueError, TypeError, LookupError) as problem:
        raise InputError("The title line that apdviz wrote into this file is damaged.") from problem
    raise InputError("It was saved by a newer apdviz. Upgrade to open it.")
