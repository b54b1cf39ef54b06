"""Two gases at once, by GCMC: where each sits, and the selectivity."""

import streamlit as st

from apdviz.adsorption.mixture import mixture_result, partial_conditions, start_mixture
from apdviz.forcefield.guests import GUESTS
from apdviz.ui import comparison, shell, state, widgets
from apdviz.ui.jobs import simulation_job
from apdviz.ui.state import bound
from apdviz.ui.text import plain
from apdviz.ui.workspace import map_bytes
from apdviz.view.readouts import selectivity_readout

shell.ensure_shell()
with st.sidebar:
    with st.container(horizontal=True):
        first = state.menu("First gas", "mixture_first", GUESTS, width=130)
        second = state.menu("Second gas", "mixture_second", GUESTS, width=130)
    share = st.slider("First gas (%)", 1, 99, **bound("mixture_share"))
framework, total = state.framework(), state.conditions()
species = partial_conditions([(first, share), (second, 100 - share)], total)
gas = f"{share}:{100 - share} {first}/{second}, {total.temperature:g} K, {total.pressure:g} bar"
comparison.heading(framework.name, gas)

job = state.workspace().remember(
    (framework, *species),
    lambda: simulation_job(lambda: start_mixture(framework, species), mixture_result),
    2 * map_bytes(framework),
)
seen, mixture = job.version, job.result
titles = [f"GCMC: {each.guest.name} at {each.pressure:.3g} bar" for each in species]
with st.container():
    if job.error:
        st.error(plain(job.error))
pairing = state.workspace().pairing(mixture.maps, titles, state.rules()) if mixture else None
leading = [selectivity_readout(mixture)] if mixture else []
plane = comparison.first_screen(framework, pairing, [] if mixture else titles, leading)
with st.container(key="status"):
    with st.container(horizontal=True, vertical_alignment="center"):
        shell.job_controls(job, "mixture")
    widgets.notes(mixture.maps[0].notes if mixture else framework.notes)
if pairing and plane:
    comparison.details(pairing, plane)
shell.watch([(job, seen)])
