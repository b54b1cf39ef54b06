"""The tab's settings. Widgets write them into the session state, and everything reads them here."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import streamlit as st

from apdviz.analysis.sites import DEFAULT_RULES, SiteRules
from apdviz.crystal.cleanup import CleanUp
from apdviz.crystal.framework import Framework
from apdviz.deformation.settings import DEFAULT_PRESET
from apdviz.forcefield.guests import GUESTS, Conditions, Guest
from apdviz.ui.workspace import FIRST_EXAMPLE, Material, Workspace
from apdviz.units import ENERGY_UNITS
from apdviz.view.scene import ATOM_STYLES, LAYOUTS, LEVEL_RULES, Look

CUSTOM = "Custom"
SLICE_AXES = {"a": (1, 0, 0), "b": (0, 1, 0), "c": (0, 0, 1)}


class Span(NamedTuple):
    low: float
    high: float


# The settings that a saved comparison carries: each with its default, and what it may be.
VIEW: dict[str, tuple[Any, tuple]] = {
    "layout": (LAYOUTS[0], LAYOUTS),
    "level_rule": (LEVEL_RULES[0], LEVEL_RULES),
    "level": (50, Span(5, 95)),
    "atoms": (ATOM_STYLES[0], ATOM_STYLES),
    "whole_linkers": (True, (True, False)),
    "markers": (True, (True, False)),
    "by_energy": (False, (True, False)),
    "opacity": (1.0, Span(0.1, 1.0)),
    "energy_unit": ("kJ/mol", tuple(ENERGY_UNITS)),
    **{f"repeat_{axis}": (1, Span(1, 4)) for axis in "abc"},
    "slice_axis": ("auto", ("auto", *SLICE_AXES, "hkl")),
    **{index: (1, Span(-12, 12)) for index in "hkl"},
    "slice_offset": (0.0, Span(-10.0, 10.0)),
    "slice_log": (False, (True, False)),
    "show_plane": (True, (True, False)),
    "selected": (0, Span(0, 10**6)),
    "smoothing": (DEFAULT_RULES.smoothing, Span(0.0, 0.6)),
    "cutoff": (DEFAULT_RULES.cutoff, Span(0.01, 0.9)),
    "prominence": (DEFAULT_RULES.prominence, Span(0.0, 1.0)),
    "match_distance": (DEFAULT_RULES.match_distance, Span(0.2, 3.0)),
}
DEFAULTS = (
    {key: default for key, (default, _) in VIEW.items()}
    | {
        "material": FIRST_EXAMPLE,
        "guest": "CH4",
        "epsilon": 148.0,
        "sigma": 3.73,
        "temperature": 298.0,
        "pressure": 1.0,
        "tail": True,
        "block_pockets": False,
        "first": "DeepAPD-Field",
        "second": "GCMC",
        "other_gas": False,
        "other_guest": "CH4",
        "other_pressure": 65.0,
        "uptake_unit": "mmol/g",
        "excess": False,
        "log_pressure": False,
        "mixture_first": "Xe",
        "mixture_second": "Kr",
        "mixture_share": 20,
        "molecule": "CO2",
        "start": "Search",
        "start_site": 1,
        "position": "0.5, 0.5, 0.5",
        "preset": DEFAULT_PRESET,
        "presenting": False,
        "upload_round": 0,
    }
    | vars(CleanUp())
)


def prepare() -> None:
    for key, default in DEFAULTS.items():
        st.session_state.setdefault(key, default)
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace()


def bound(key: str) -> dict[str, Any]:
    """Arguments that tie a widget to a setting, across page switches.

    The value is passed as well: a widget in a closed menu misses changes to the session state.
    """
    allowed = VIEW[key][1] if key in VIEW else ()
    limits = (
        {"min_value": allowed.low, "max_value": allowed.high} if isinstance(allowed, Span) else {}
    )
    return {"key": key, "value": st.session_state[key], "persist_state": "session"} | limits


def buttons(label: str, key: str, options: Sequence[str] = (), **more: Any) -> str:
    """A row of buttons for one setting."""
    tie = bound(key)
    return st.segmented_control(
        label, options or VIEW[key][1], default=tie.pop("value"), required=True, **tie, **more
    )


def menu(label: str, key: str, options: Iterable[str], **more: Any) -> str:
    """A drop-down list for one setting, which falls back on its default if its value is gone."""
    options = list(options)
    if st.session_state[key] not in options:
        st.session_state[key] = DEFAULTS[key]
    tie = bound(key)
    return st.selectbox(label, options, options.index(tie.pop("value")), **tie, **more)


def workspace() -> Workspace:
    return st.session_state.workspace


def material() -> Material:
    return workspace().materials[st.session_state.material]


def clean_up() -> CleanUp:
    return CleanUp(*(st.session_state[field.name] for field in fields(CleanUp)))


def framework() -> Framework:
    return material().framework(clean_up())


def conditions() -> Conditions:
    state = st.session_state
    guest = (
        Guest.custom(state.epsilon, state.sigma) if state.guest == CUSTOM else GUESTS[state.guest]
    )
    return Conditions(guest, state.temperature, state.pressure, state.tail, state.block_pockets)


def show_conditions(shown: Conditions) -> None:
    """Only from a callback, before the widgets are drawn."""
    st.session_state.update(
        guest=shown.guest.name if shown.guest in GUESTS.values() else CUSTOM,
        epsilon=float(shown.guest.epsilon),
        sigma=float(shown.guest.sigma),
        temperature=float(shown.temperature),
        pressure=float(shown.pressure),
        tail=bool(shown.tail),
        block_pockets=bool(shown.block_pockets),
    )


def rules() -> SiteRules:
    return SiteRules(
        **{f.name: st.session_state[f.name] for f in fields(SiteRules) if f.name in VIEW}
    )


def look() -> Look:
    state = st.session_state
    settings = {field.name: state[field.name] for field in fields(Look) if field.name in VIEW}
    repeats = (state.repeat_a, state.repeat_b, state.repeat_c)
    return replace(Look(**settings), level=state.level / 100, repeats=repeats)


def view_settings() -> dict[str, Any]:
    return {key: st.session_state[key] for key in VIEW}


def restore_settings(saved: dict[str, Any]) -> None:
    for key, (default, allowed) in VIEW.items():
        value = saved.get(key, default)
        if type(value) is type(default) and (
            allowed.low <= value <= allowed.high if isinstance(allowed, Span) else value in allowed
        ):
            st.session_state[key] = value
