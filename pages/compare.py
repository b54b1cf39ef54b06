"""Two maps of one framework, side by side."""

import streamlit as st

from apdviz.ui import comparison, shell, sides, state, widgets
from apdviz.ui.text import plain

shell.ensure_shell()
with st.sidebar:
    sides.side_controls()
framework, conditions = state.framework(), state.conditions()
comparison.heading(framework.name, str(conditions))

with st.container():
    with st.spinner("Predicting. The first run after installing also compiles, and takes longer."):
        shown = sides.both_sides(framework, conditions)
    for refusal in dict.fromkeys(side.refusal for side in shown if side.refusal):
        st.warning(plain(refusal))
    for problem in dict.fromkeys(side.job.error for side in shown if side.job and side.job.error):
        st.error(plain(problem))

ready = [(side.distribution, side.title) for side in shown if side.distribution]
maps, titles = [each for each, _ in ready], [title for _, title in ready]
pairing = state.workspace().pairing(maps, titles, state.rules()) if maps else None
waiting = [side.title for side in shown if side.distribution is None]
plane = comparison.first_screen(framework, pairing, waiting)

with st.container(key="status"):
    for n, side in enumerate(shown):
        if side.job:
            with st.container(horizontal=True, vertical_alignment="center"):
                shell.job_controls(side.job, str(n))
    widgets.notes([*framework.notes, *(note for each in maps for note in each.notes)])
if pairing and plane:
    comparison.details(pairing, plane)
shell.watch([(side.job, side.seen) for side in shown if side.job])
