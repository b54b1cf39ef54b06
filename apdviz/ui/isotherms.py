"""The parts of the isotherm page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from apdviz.adsorption import isotherm as isotherms
from apdviz.adsorption.isotherm import Isotherm
from apdviz.adsorption.measured import Measured, read_measured
from apdviz.crystal.framework import Framework
from apdviz.errors import InputError, OutOfRangeError
from apdviz.forcefield.guests import Conditions
from apdviz.formats.source import Source
from apdviz.ui import state, widgets
from apdviz.ui.jobs import Job
from apdviz.ui.sides import stand_in_message
from apdviz.ui.text import plain
from apdviz.view.surfaces import volume_of

FULL_SHARE = 0.7  # of the guests lie inside the surface at the highest pressure


def predicted_curve(framework: Framework, conditions: Conditions) -> tuple[Isotherm, str]:
    """Without points, and with the reason, where the model is out of its range."""

    def compute() -> tuple[Isotherm, str]:
        empty = isotherms.empty_isotherm(framework, conditions)
        try:
            return isotherms.with_prediction(empty, isotherms.default_pressures(empty)), ""
        except OutOfRangeError as error:
            return empty, stand_in_message(error)

    return state.workspace().remember((framework, conditions, "curve"), compute)


def points_job(predicted: Isotherm) -> Job:
    pressures = isotherms.default_pressures(predicted, isotherms.GCMC_POINTS)

    def work(job: Job) -> None:
        so_far = job.result or predicted
        for result in isotherms.simulate_points(
            so_far, pressures[len(so_far.simulated) :], cancel=job.stop
        ):
            job.publish(result, f"GCMC: {len(result.simulated)} of {len(pressures)} points")
        job.complete = not job.stop.is_set()

    return state.workspace().remember((predicted, "points"), lambda: Job(work))


def filling_view(predicted: Isotherm) -> float | None:
    """The map at a chosen pressure, at one fixed density, so that surfaces grow as sites fill."""
    if not (pressures := [point.pressure for point in predicted.predicted]):
        return None
    workspace, framework = state.workspace(), predicted.framework
    start = min(pressures, key=lambda p: abs(p - st.session_state.pressure))
    pressure = st.select_slider("Pressure (bar)", pressures, start, format_func="{:.3g}".format)
    full, shown = (
        workspace.prediction(framework, replace(predicted.conditions, pressure=p), "field")
        for p in (pressures[-1], pressure)
    )
    level = (
        volume_of(full.grid).level_enclosing(FULL_SHARE)
        * (full.uptake or 0)
        / full.grid.voxel_volume
    )
    title = f"{pressure:.3g} bar, surface at {level:.2g} molecules/Å³"
    pairing = workspace.pairing([shown], [title], state.rules())
    widgets.viewer(framework, pairing, replace(state.look(), fixed_level=level))
    return pressure


def measured_control() -> Measured | None:
    """Kept for each framework, through page switches."""
    material = state.material()
    with st.sidebar:
        file = st.file_uploader(
            "Measured isotherm (CSV or AIF)", key=f"measured {st.session_state.material}"
        )
        try:
            if file:
                material.measured = read_measured(Source.from_bytes(file.name, file.getvalue()))
        except InputError as error:
            st.error(plain(str(error)))
    return material.measured


def table(isotherm: Isotherm, unit: str) -> list[dict[str, Any]]:
    others = ("method", "pressure", "heat", "converged")
    return [
        {
            key: value
            for key, value in row.items()
            if key.startswith(others) or key.endswith(f"({unit})")
        }
        for row in isotherm.rows()
    ]
