"""The parts of the deformation page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from apdviz.crystal.framework import Framework
from apdviz.deformation import report, scores
from apdviz.deformation.force_fields import FORCE_FIELDS
from apdviz.deformation.molecules import MOLECULES
from apdviz.deformation.placement import (
    binding_sites,
    check_position,
    open_metal_sites,
    parse_position,
)
from apdviz.deformation.settings import PRESETS
from apdviz.deformation.study import Deformation
from apdviz.ui import state, widgets
from apdviz.ui.deformation_run import Request, Run
from apdviz.ui.exports import download
from apdviz.ui.shell import POLL
from apdviz.ui.state import bound
from apdviz.ui.text import plain
from apdviz.view import deformed
from apdviz.view.readouts import Readout

STARTS = ("Search", "Site", "Position")
Starts = list[tuple[str, np.ndarray]]


def installed() -> list[str]:
    return [each.name for each in FORCE_FIELDS.values() if each.installed]


def controls() -> list[str]:
    """Returns the chosen force fields."""
    state.buttons("Guest", "molecule", list(MOLECULES))
    names = installed()
    chosen = st.multiselect(
        "Force fields", names, names[:1], key="force_fields", persist_state="session"
    )
    start = state.buttons("Start from", "start", STARTS)
    if start == "Position":
        st.text_input("Fractional a, b, c", **bound("position"))
    state.buttons("Force tolerance", "preset", list(PRESETS), help="0.05 eV/Å, or on to 0.02.")
    return chosen


def request_and_starts(framework: Framework) -> tuple[Request, Starts]:
    session, molecule = st.session_state, MOLECULES[st.session_state.molecule]
    starts: Starts = []
    position = None
    if session.start == "Position":
        check_position(framework, position := parse_position(session.position))
        starts = [("measured", position)]
    elif session.start == "Site":
        starts = state.workspace().remember(
            (framework, molecule, "starts"),
            lambda: (
                [("site", frac) for frac in binding_sites(framework, molecule)]
                + [("first", frac) for frac in open_metal_sites(framework)]
            ),
        )
        number = session.pop("picked", session.start_site)
        session.start_site = number if number <= len(starts) else 1
        position = starts[session.start_site - 1][1] if starts else None
    where = None if position is None else tuple(position.tolist())
    return Request(framework, molecule.name, where, session.preset), starts


def start_view(framework: Framework, starts: Starts) -> None:
    if st.session_state.start == "Site" and starts:
        where = ", ".join(f"{x:.3f}" for x in starts[st.session_state.start_site - 1][1])
        st.caption(f"Click a marker to start there. Site {st.session_state.start_site}: {where}.")
    scene = deformed.starts_scene(framework, starts, st.session_state.start_site, state.look())
    widgets.still_viewer(scene)


def live_trace(run: Run, seen: int) -> None:
    """Redraws itself while the run goes on, and the page when it has a new result."""

    @st.fragment(run_every=2 * POLL if run.job.running or run.job.version != seen else None)
    def draw() -> None:
        if run.job.version != seen and st.session_state.pop("trace_drawn", False):
            st.rerun()
        st.session_state.trace_drawn = True
        trace = [point for point in run.trace if point.stage != "single point"]
        if run.job.running:
            now = "{}, step {}".format(*trace[-1]) if trace else "setting up"
            st.caption(plain(f"{run.job.status}: {now}"))
        elif run.job.stop.is_set() and run.force_fields[-1] not in run.results:
            st.caption("Cancelled. Run goes on from the last finished stage.")
        if trace:
            plots = deformed.trace_figures(trace)
            for column, plot, key in zip(st.columns(2), plots, ("energy", "force"), strict=True):
                with column:
                    widgets.chart(plot, f"{key}_trace")

    st.session_state.trace_drawn = False
    draw()


def readouts(result: Deformation) -> list[Readout]:
    facts, energies = report.record(result), result.energies

    def card(label: str, value: float | None, detail: str, explanation: str) -> Readout:
        text = "–" if value is None else f"{value:z.3f} eV".replace("-", "−")
        return Readout(label, text, detail, explanation)

    return [
        card("Adsorption, flexible", energies.adsorption, result.force_field, "E_ads, Eq. 1."),
        card("Adsorption, rigid", energies.static, "only the guest moves", "E_static, Eq. 7."),
        card(
            "Interaction",
            energies.interaction,
            report.BINDING[energies.chemisorbed],
            "Chemisorbed below −0.5 eV.",
        ),
        card(
            "Framework deformation",
            energies.framework_deformation,
            report.DEFORMATION[energies.significant],
            "Significant above 0.05 eV.",
        ),
        Readout(
            "Largest displacement",
            f"{facts['largest_displacement_A']:.2f} Å",
            f"empty cell {result.volume_change:+.1%} on relaxing",
            "Of any framework atom, from the relaxed empty framework.",
        ),
    ]


def decomposition(results: list[Deformation]) -> None:
    records, span = [report.record(result) for result in results], deformed.energy_span(results)
    for column, result, facts in zip(st.columns(len(results)), results, records, strict=True):
        with column:
            widgets.chart(deformed.waterfall(result, span), f"waterfall_{result.force_field}")
            if len(results) > 1:
                st.caption(plain(facts["measured_error"]))
    heading, *rows = report.comparison_rows(records)
    st.dataframe(pd.DataFrame(rows, columns=[" ", *heading[1:]]), hide_index=True, height="content")
    widgets.notes([note for result in results for note in result.notes])
    name = f"{results[0].framework.name}_{results[0].guest}.zip"
    download("Structures and energies", partial(report.structures_zip, results), name)


def force_field_table() -> None:
    rows = [
        {"force field": each.name, "installed": each.installed, "to install": each.install_hint}
        for each in FORCE_FIELDS.values()
    ]
    st.table(pd.DataFrame(rows).map(lambda cell: plain(str(cell))), hide_index=True)
    st.caption("Run those in a checkout. MACE files and other calculators go through the command.")


def benchmark() -> None:
    overview, stored = scores.overview(), scores.stored_results()
    for column, term in zip(st.columns(3), scores.TERMS.values(), strict=True):
        with column:
            widgets.chart(deformed.error_bars(overview, term), f"errors_{term}")
    st.dataframe(overview.round(3), hide_index=True, placeholder="–", height="content")
    st.caption(
        "Errors are in eV, against the paper's DFT, which derives from ODAC23. Rows with different "
        "numbers of systems are not directly comparable, and our charges are EQeq, not DDEC."
    )
    runs = {
        f"{name}, {preset}": x for (name, preset), x in stored.groupby(["force_field", "preset"])
    }
    rows = runs[st.segmented_control("Run", list(runs), default=next(iter(runs)), required=True)]
    for column, key in zip(st.columns(3), scores.TERMS, strict=True):
        with column:
            widgets.chart(deformed.dft_parity(scores.scored(rows), key), f"parity_{key}")
    left, right = st.columns([3, 2])
    left.dataframe(scores.error_table(rows).round(3), hide_index=True)
    right.dataframe(scores.confusion(rows))
    if "failure" in rows and len(failed := rows.dropna(subset="failure")):
        st.dataframe(failed[["row", "formula", "guest", "failure"]], hide_index=True)
