"""Our types as plain JSON values, and back."""

from dataclasses import asdict
from typing import Any

from apdviz.forcefield.guests import Conditions, Guest


def conditions_record(conditions: Conditions | None) -> dict[str, Any] | None:
    return asdict(conditions) if conditions else None


def conditions_from(record: dict[str, Any] | None) -> Conditions | None:
    return Conditions(**dict(record, guest=Guest(**record["guest"]))) if record else None
