"""A table from `apdviz screen`: sort it, plot it, and open any row."""

import streamlit as st

from apdviz.ui import screening, shell, widgets
from apdviz.view.charts import screening_figure

shell.ensure_shell()
widgets.title("Screening")
table = screening.table_control()
if table is None:
    st.markdown("Screen a folder from the command line, then drop its table here.")
    st.code("apdviz screen FOLDER --guest CH4 -T 298 -p 65 -o table.csv", language=None)
    st.stop()

ranked = table[table.status == "ok"]
numeric = list(ranked.select_dtypes("number"))
plot, rows = st.columns([2, 3])
with plot:
    with st.container(horizontal=True):
        x = st.selectbox("x", numeric, screening.position("density_g_cm3", numeric))
        y = st.selectbox("y", numeric, screening.position("reachable_cm3_cm3", numeric))
    if x and y:
        widgets.chart(screening_figure(ranked, x, y), "screening")
with rows:
    st.caption(
        f"{len(ranked):,} rows ok, {len(table) - len(ranked):,} failed. Click a heading to sort."
    )
    chosen = st.dataframe(
        table,
        height=400,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-cell",
        placeholder="–",
    ).selection.cells
    screening.open_button(table.iloc[chosen[0][0] if chosen else 0])
