"""The sections that show a pairing: view, slices, sites, and the tabs under them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from apdviz.analysis.sites import DEFAULT_RULES, PAPER_RULES, SiteRules, nearest_atoms
from apdviz.analysis.summaries import measured_records
from apdviz.crystal.cell import lengths, wrap
from apdviz.crystal.framework import Framework
from apdviz.ui import state, widgets
from apdviz.ui.exports import export_buttons
from apdviz.ui.pyvista_scene import pyvista_scene
from apdviz.ui.state import bound
from apdviz.ui.text import NO_SITES, plain
from apdviz.units import ENERGY_UNITS
from apdviz.view import site_plots
from apdviz.view.pairing import Pairing, Row
from apdviz.view.planes import Plane
from apdviz.view.readouts import Readout, readouts
from apdviz.view.slices import slice_figure

TABS = ("Export", "Parity", "Line profile", "Convergence", "PyVista scene")


def heading(name: str, detail: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.title(name, detail)
        if not st.session_state.presenting:
            state.buttons("Layout", "layout", label_visibility="collapsed")
            widgets.display_menu()
        st.toggle("Present", **bound("presenting"))


def first_screen(
    framework: Framework,
    pairing: Pairing | None,
    waiting: list[str],
    leading: Sequence[Readout] = (),
) -> Plane | None:
    """Readouts and the 3D view, with an empty panel for each title in `waiting`."""
    if picked := st.session_state.pop("picked", None):
        _select(picked)
    plane = _plane(pairing) if pairing else None
    widgets.readout_row(
        [*leading, *readouts(pairing, st.session_state.energy_unit)] if pairing else []
    )
    look = replace(state.look(), waiting=tuple(waiting))
    widgets.viewer(framework, pairing, look, plane if st.session_state.show_plane else None)
    return plane


def details(pairing: Pairing, plane: Plane) -> None:
    _slices(pairing, plane)
    _sites(pairing)
    if st.session_state.presenting:
        return
    export, parity, profile, convergence, scene = st.tabs(TABS, key="tab", on_change="rerun")
    for tab, draw in (
        (export, lambda: export_buttons(pairing, plane)),
        (parity, lambda: _parity(pairing)),
        (profile, lambda: _profile(pairing)),
        (convergence, lambda: _convergence(pairing)),
        (scene, lambda: pyvista_scene(pairing, state.look())),
    ):
        if tab.open:
            with tab:
                draw()


def _select(number: int) -> None:
    st.session_state.update(selected=number, slice_offset=0.0)


def _selected(pairing: Pairing) -> Row | None:
    """The top site, until one is picked."""
    number = st.session_state.selected
    return (
        pairing.rows[number - 1 if number <= len(pairing.rows) and number else 0]
        if pairing.rows
        else None
    )


def _plane(pairing: Pairing) -> Plane:
    settings, cell = st.session_state, pairing.framework.cell
    # Across the shortest cell vector, the slice shows the most.
    across = tuple(np.eye(3, dtype=int)[lengths(cell).round(2).argmin()].tolist())
    own = (settings.h, settings.k, settings.l)
    hkl = (
        own
        if settings.slice_axis == "hkl" and any(own)
        else state.SLICE_AXES.get(settings.slice_axis, across)
    )
    copies = row.site.copies if (row := _selected(pairing)) else np.full((1, 3), 0.5)
    central = copies[np.linalg.norm((copies - 0.5) @ cell, axis=1).round(1).argmin()]
    normal = Plane(cell, hkl, central).axes[2]
    return Plane(cell, hkl, wrap(central + settings.slice_offset * normal @ np.linalg.inv(cell)))


def _slices(pairing: Pairing, plane: Plane) -> None:
    row = _selected(pairing)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        through = f" through site {row.number}" if row else ""
        st.subheader(f"Slice ({' '.join(map(str, plane.hkl))}){through}", anchor=False)
        state.buttons("Across", "slice_axis")
        for index in "hkl" if st.session_state.slice_axis == "hkl" else ():
            st.number_input(index, width=70, **bound(index))
        st.slider("Offset (Å)", step=0.1, format="%.1f", width=200, **bound("slice_offset"))
        st.toggle("Log scale", **bound("slice_log"))
    figure = slice_figure(pairing, plane, st.session_state.slice_log, st.session_state.selected)
    widgets.chart(figure, "slices")


def _use_rules(rules: SiteRules) -> None:
    st.session_state.update({key: value for key, value in vars(rules).items() if key in state.VIEW})


def _rules_menu() -> None:
    with st.popover("Site rules"):
        st.slider("Smoothing (Å)", step=0.02, **bound("smoothing"))
        st.slider("Cutoff, as a share of the top site", step=0.01, **bound("cutoff"))
        st.slider("Prominence above the saddle", step=0.05, **bound("prominence"))
        st.slider("Match distance (Å)", step=0.1, **bound("match_distance"))
        with st.container(horizontal=True):
            st.button("The paper's values", on_click=_use_rules, args=(PAPER_RULES,))
            st.button("Defaults", on_click=_use_rules, args=(DEFAULT_RULES,))


def _sites(pairing: Pairing) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Binding sites", anchor=False)
        _rules_menu()
    if (row := _selected(pairing)) is None:
        st.info(NO_SITES)
        return
    table, key = pd.DataFrame(pairing.table(st.session_state.energy_unit)), f"sites_{row.number}"

    def take_row() -> None:
        chosen = st.session_state[key].selection
        for index in [cell[0] for cell in chosen.cells][:1]:
            _select(index + 1)

    tint = np.where(table.site == row.number, "background-color: #009e7330", "")
    styled = table.style.apply(lambda _: tint).format(precision=2, na_rep="–")
    styled = styled.format(precision=3, subset=list("abc"))
    st.dataframe(
        styled,
        hide_index=True,
        key=key,
        on_select=take_row,
        selection_mode="single-cell",
        placeholder="–",
    )
    st.markdown(plain(_describe(pairing, row)))
    if measured := measured_records(pairing.framework, [each.site for each in pairing.rows]):
        st.markdown("**Guest atoms that the file located**")
        st.dataframe(pd.DataFrame(measured).drop(columns="frac"), hide_index=True)


def _describe(pairing: Pairing, row: Row) -> str:
    unit, parts = st.session_state.energy_unit, []
    for name, site in zip(pairing.names, row.sites, strict=True):
        energy = f", {site.energy * ENERGY_UNITS[unit]:.3g} {unit}" if site and site.energy else ""
        parts.append(
            f"{name}: " + (f"occupancy {site.occupancy:.2f}{energy}" if site else "absent")
        )
    if row.distance is not None:
        parts.append(f"{row.distance:.2f} Å apart")
    atoms = ", ".join(
        f"{symbol} {gap:.2f}" for symbol, gap in nearest_atoms(pairing.framework, row.site.frac)
    )
    return f"Site {row.number}. {'; '.join(parts)}. Nearest atoms (Å): {atoms}."


def _parity(pairing: Pairing) -> None:
    plots = [
        site_plots.parity_figure(pairing, unit) for unit in (None, st.session_state.energy_unit)
    ]
    if not any(plots):
        st.info("No sites are matched.")
    for column, plot, key in zip(st.columns(2), plots, ("occupancy", "energy"), strict=True):
        with column:
            if plot:
                widgets.chart(plot, f"{key}_parity")


def _profile(pairing: Pairing) -> None:
    if numbers := [row.number for row in pairing.rows]:
        with st.container(horizontal=True):
            start = st.selectbox("From site", numbers, width=140)
            end = st.selectbox("To site", numbers, min(1, len(numbers) - 1), width=140)
        widgets.chart(
            site_plots.profile_figure(pairing, pairing.rows[start - 1], pairing.rows[end - 1]),
            "profile",
        )


def _convergence(pairing: Pairing) -> None:
    runs = [(n, each, each.sampling) for n, each in enumerate(pairing.maps) if each.sampling]
    if not runs:
        st.info("Neither map is from GCMC.")
    for n, each, sampling in runs:
        facts = [f"{pairing.titles[n]}. {sampling.chains} chains, {sampling.moves:,} moves"]
        if each.heat_of_adsorption is not None:
            unit = st.session_state.energy_unit
            facts.append(
                f"Heat of adsorption {each.heat_of_adsorption * ENERGY_UNITS[unit]:.3g} {unit}"
            )
        if sampling.replica_tanimoto is not None:
            facts.append(
                f"Tanimoto between unsmoothed replica cells {sampling.replica_tanimoto:.2f} "
                "(the paper's criterion is 0.75)"
            )
        st.markdown(plain(". ".join(facts) + "."))
        for k, (column, plot) in enumerate(
            zip(st.columns(2), site_plots.convergence_figures(sampling), strict=True)
        ):
            with column:
                widgets.chart(plot, f"convergence_{n}_{k}")
