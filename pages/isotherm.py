"""Uptake against pressure, and the sites filling."""

from dataclasses import replace
from functools import partial

import streamlit as st

from apdviz.adsorption.amounts import unit_factors
from apdviz.adsorption.export import isotherm_file
from apdviz.ui import isotherms, shell, state, widgets
from apdviz.ui.exports import download
from apdviz.ui.state import bound
from apdviz.ui.text import plain
from apdviz.view.charts import isotherm_figure
from apdviz.view.readouts import isotherm_readouts

shell.ensure_shell()
framework = state.framework()
conditions = replace(state.conditions(), pressure=1.0)
measured = isotherms.measured_control()
with st.container(horizontal=True, vertical_alignment="center"):
    widgets.title(framework.name, f"{conditions.guest.name}, {conditions.temperature:g} K")
    unit = state.menu(
        "Unit", "uptake_unit", unit_factors(framework), label_visibility="collapsed", width=170
    )
    excess = st.toggle("Excess", **bound("excess"))
    log = st.toggle("Log pressure", **bound("log_pressure"))

with st.container(), st.spinner("Predicting the curve"):
    predicted, refusal = isotherms.predicted_curve(framework, conditions)
    if refusal:
        st.warning(plain(refusal))
job = isotherms.points_job(predicted)
seen, isotherm = job.version, job.result or predicted

widgets.readout_row(isotherm_readouts(isotherm, state.look().energy_unit))
curve, view = st.columns(2)
with view, st.container(key="filling"):
    pressure = isotherms.filling_view(predicted)
with curve:
    widgets.chart(isotherm_figure(isotherm, unit, excess, log, measured, pressure), "isotherm")
with st.container(horizontal=True, vertical_alignment="center"):
    for suffix in ("csv", "aif") if isotherm.curves else ():
        name = f"{framework.name}_{conditions.guest.name}.{suffix}"
        download(suffix.upper(), partial(isotherm_file, isotherm, name), name)
    shell.job_controls(job, "points")
widgets.notes([*framework.notes, *(measured.notes if measured else ())])
st.dataframe(isotherms.table(isotherm, unit), hide_index=True, placeholder="–")
shell.watch([(job, seen)])
