"""The framework itself, and what clean-up did to it."""

from functools import partial

import streamlit as st

from apdviz.analysis.summaries import framework_record, pores_record
from apdviz.crystal.elements import formula_text
from apdviz.formats.site_cif import structure_cif
from apdviz.ui import shell, state, widgets
from apdviz.ui.exports import download
from apdviz.ui.text import plain
from apdviz.view.readouts import structure_readouts

shell.ensure_shell()
framework = state.framework()
with st.container(horizontal=True, vertical_alignment="center"):
    widgets.title(framework.name, f"{formula_text(framework.formula)} per cell")
    download("Cleaned CIF", partial(structure_cif, framework), f"{framework.name}_clean.cif")
    widgets.display_menu()

facts = st.container()
view, changes = st.columns([3, 1])
with view:
    widgets.viewer(framework, None, state.look())
with changes:
    st.subheader("Clean-up", anchor=False)
    for note in framework.notes or ["Nothing needed changing."]:
        st.markdown(plain(note))
with facts, st.spinner("Measuring the pores"):
    widgets.readout_row(structure_readouts(framework_record(framework) | pores_record(framework)))
