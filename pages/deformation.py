"""Whether the framework deforms round one guest, by one force field or several."""

import streamlit as st

from apdviz.deformation.force_fields import FORCE_FIELDS
from apdviz.deformation.report import record
from apdviz.deformation.study import check_size
from apdviz.ui import deformation, shell, state, widgets
from apdviz.ui.deformation_run import run_for
from apdviz.ui.text import plain
from apdviz.view.deformed import deformation_scene

shell.ensure_shell()
with st.sidebar:
    chosen = deformation.controls()
check_size(framework := state.framework())
request, starts = deformation.request_and_starts(framework)
run = run_for(request)
seen = run.job.version  # read first: a result that lands in between is then drawn again
running = run.job.running  # read once, or a run that ends now would have its trace drawn twice
results = {name: run.results[name] for name in chosen if name in run.results}

with st.container(horizontal=True, vertical_alignment="center"):
    widgets.title(framework.name, f"one {request.guest} per cell")
    names = [*results, "Start"]
    shown = names[0]
    if results:
        shown = st.segmented_control(
            "Shown", names, default=shown, required=True, label_visibility="collapsed"
        )
    widgets.display_menu()
    if running:
        st.button("Cancel", on_click=run.job.stop.set)
    else:
        ready = len(results) < len(chosen)
        st.button("Run", on_click=run.start, args=(chosen,), type="primary", disabled=not ready)

with st.container():
    if not deformation.installed():
        hint = FORCE_FIELDS["chgnet"].install_hint
        st.info(plain(f"No force field is installed. For CHGNet, run this in a checkout: {hint}"))
    for name, problem in [*run.failures.items(), *[("", run.job.error)] * bool(run.job.error)]:
        st.error(plain(f"{name} {problem}"))
    for name, result in results.items():
        if not result.converged:
            st.warning(f"Not every stage converged with {name}. The table says which.")
    if running:
        deformation.live_trace(run, seen)
if shown in results:
    widgets.readout_row(deformation.readouts(results[shown]))
    st.caption(plain(record(results[shown])["measured_error"]))
    with st.container(key="filling"):
        widgets.still_viewer(deformation_scene(results[shown], state.look()))
else:
    deformation.start_view(framework, starts)
if results:
    deformation.decomposition(list(results.values()))
with st.container():
    if run.force_fields and not running:
        deformation.live_trace(run, seen)

fields, benchmark = st.tabs(["Force fields", "Benchmark"], key="deformation_tab", on_change="rerun")
for tab, draw in ((fields, deformation.force_field_table), (benchmark, deformation.benchmark)):
    if tab.open:
        with tab:
            draw()
