"""This framework's binding sites among those of others, as DeepAPD sees them."""

import streamlit as st

from apdviz.errors import OutOfRangeError
from apdviz.formats.tables import table_bytes
from apdviz.training import atlas
from apdviz.ui import shell, state, widgets
from apdviz.ui.exports import download
from apdviz.ui.text import NO_SITES, plain
from apdviz.units import ENERGY_UNITS
from apdviz.view.charts import atlas_figure

shell.ensure_shell()
framework, conditions = state.framework(), state.conditions()
widgets.title(framework.name, str(conditions))
try:
    distribution = state.workspace().prediction(framework, conditions, "field")
except OutOfRangeError as error:
    st.warning(plain(f"{error.reason} These are the sites of the Boltzmann map."))
    distribution = state.workspace().prediction(framework, conditions, "boltzmann")
if not (sites := state.workspace().pairing([distribution], [""], state.rules()).sites[0]):
    st.info(NO_SITES)
    st.stop()
with st.spinner("Describing the sites"):
    own = state.workspace().remember(
        (framework, conditions, state.rules(), "embeddings"),
        lambda: atlas.site_table(framework, conditions.guest, sites),
    )
reference, unit = atlas.reference_sites(conditions.guest), st.session_state.energy_unit

plot, listing = st.columns([3, 2])
with listing:
    number = st.selectbox("Site", own.site, format_func=lambda n: f"{n}: {own.walls[n - 1]}")
    site = own[own.site == number]
    st.caption(
        f"Binding energy {site.energy.iloc[0] * ENERGY_UNITS[unit]:.3g} {unit}. Most like it:"
    )
    similar = atlas.most_similar(site, reference, 10)
    shown = similar.assign(**{unit: similar.energy * ENERGY_UNITS[unit]})
    st.dataframe(
        shown[["framework", "site", "similarity", unit, "walls"]].round(2), hide_index=True
    )
    st.caption(
        f"Among {len(reference)} {reference.guest[0]} sites of {reference.framework.nunique()} "
        f"MOFs. Walls are the atoms within {atlas.CONTACT:g} Å."
    )
    download("Embeddings as CSV", lambda: table_bytes(own), f"{framework.name}_embeddings.csv")
with plot:
    widgets.chart(atlas_figure(atlas.place(own, reference), reference, similar, unit), "atlas")
