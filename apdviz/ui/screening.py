"""The parts of the screening page."""

from dataclasses import fields
from pathlib import Path

import pandas as pd
import streamlit as st

from apdviz.crystal.cleanup import CleanUp
from apdviz.errors import InputError
from apdviz.forcefield.guests import GUESTS, Conditions, Guest
from apdviz.formats.collections import members
from apdviz.formats.source import Source
from apdviz.formats.tables import read_table
from apdviz.ui import state
from apdviz.ui.text import plain
from apdviz.ui.uploads import open_structure

SWITCHES = [field.name for field in fields(CleanUp)]
NEEDED = {"file", "status", "guest", "temperature_K", "pressure_bar", "epsilon_K", "sigma_A"}
NEEDED |= {"tail", "block_pockets", "collection", *SWITCHES}


def table_control() -> pd.DataFrame | None:
    """The last table dropped, which is kept through page switches."""
    if file := st.sidebar.file_uploader("Screening table (CSV or Parquet)", key="table_file"):
        table = state.workspace().remember(
            file.file_id,
            lambda: read_table(Source.from_bytes(file.name, file.getvalue())),
            5 * file.size,
        )
        if (missing := NEEDED - set(table)) or table.empty:
            raise InputError(
                f"{file.name} is not a screening table: it lacks {min(missing, default='rows')}."
            )
        st.session_state.screening_table = table
    return st.session_state.get("screening_table")


def position(name: str, names: list) -> int:
    return names.index(name) if name in names else 0


def open_button(row: pd.Series) -> None:
    st.button(plain(f"Open {row.file} in the viewer"), on_click=_open, args=(row,), type="primary")


def _open(row: pd.Series) -> None:
    try:
        found = next(members(Path(str(row.collection)), lambda name: name == row.file), None)
        if found is None:
            raise InputError(f"{row.file} is no longer in {row.collection}.")
        guest = GUESTS.get(row.guest) or Guest.custom(float(row.epsilon_K), float(row.sigma_A))
        numbers = float(row.temperature_K), float(row.pressure_bar)
        state.show_conditions(Conditions(guest, *numbers, row["tail"], row.block_pockets))
        st.session_state.update({name: bool(row[name]) for name in SWITCHES})
        open_structure(found.source())
        st.session_state.update(go_to="compare", messages=[], selected=0)
    except ValueError as error:
        st.session_state.messages = [("error", str(error))]
