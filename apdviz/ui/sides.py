"""Choosing what each side of the comparison shows, and getting it."""

from dataclasses import dataclass, replace

import streamlit as st

from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import OutOfRangeError
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.ui import state
from apdviz.ui.jobs import Job
from apdviz.ui.state import bound
from apdviz.workflow import BOLTZMANN, DEEPAPD, FIELD

MODELS = {FIELD: "field", DEEPAPD: "deepapd", BOLTZMANN: "boltzmann"}
SIDES = {"first": "Left", "second": "Right"}


@dataclass(frozen=True)
class Side:
    title: str
    distribution: Distribution | None  # None while GCMC has nothing yet
    job: Job | None = None
    seen: int = 0  # the job's version when `distribution` was taken
    refusal: str = ""  # why GCMC stands in for the model


def stand_in_message(error: OutOfRangeError) -> str:
    return f"{error.reason} GCMC is shown in its place."


def side_controls() -> None:
    options = [FIELD, "GCMC", DEEPAPD, BOLTZMANN, *state.material().imported]
    for key, label in SIDES.items():
        state.menu(label, key, options)
    if st.toggle("Other gas on the right", **bound("other_gas")):
        with st.container(horizontal=True):
            state.menu("Right guest", "other_guest", GUESTS, width=100)
            st.number_input("Right pressure (bar)", format="%g", **bound("other_pressure"))


def both_sides(framework: Framework, conditions: Conditions) -> list[Side]:
    """One only, if GCMC has had to stand in beside itself."""
    other = conditions
    if st.session_state.other_gas:
        guest = GUESTS[st.session_state.other_guest]
        other = replace(conditions, guest=guest, pressure=st.session_state.other_pressure)
    first = side(st.session_state.first, framework, conditions)
    second = side(st.session_state.second, framework, other)
    if first.job and first.job is second.job:
        return [first if first.refusal else second]
    return [first, second]


def side(method: str, framework: Framework, conditions: Conditions) -> Side:
    if method in MODELS:
        try:
            return Side(
                f"{method}: {conditions}",
                state.workspace().prediction(framework, conditions, MODELS[method]),
            )
        except OutOfRangeError as error:
            return replace(side("GCMC", framework, conditions), refusal=stand_in_message(error))
    if method == "GCMC":
        job = state.workspace().gcmc(framework, conditions)
        seen = job.version  # read first: a result that lands in between is then drawn again
        return Side(f"GCMC: {conditions}", job.result, job, seen)
    imported = state.material().imported[method]
    if imported.guest is None:
        guest, unnamed = conditions.guest, imported
        named = state.workspace().remember(
            (unnamed, guest), lambda: replace(unnamed, assumed_guest=guest)
        )
        return Side(f"{method}, taken as {guest.name}", named)
    return Side(f"{method}: {imported.conditions or imported.guest.name}", imported)
