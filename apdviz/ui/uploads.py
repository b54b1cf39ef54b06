"""Opening what the user drops: structures, maps and saved comparisons."""

import streamlit as st

from apdviz import workflow
from apdviz.distribution import Distribution
from apdviz.errors import InputError, SeveralStructuresError
from apdviz.formats.archive import read_archive
from apdviz.formats.maps import map_format
from apdviz.formats.source import Source
from apdviz.ui.state import clean_up, restore_settings, show_conditions, workspace
from apdviz.ui.workspace import Material


def open_files(files: list[tuple[str, bytes]]) -> None:
    """Structures first, so that maps dropped along with them find their framework."""
    st.session_state.messages = []
    maps: list[str] = []
    for name, data in sorted(files, key=lambda file: map_format(file[0]) is not None):
        try:
            source = Source.from_bytes(name, data)
            if map_format(name) == "apd":
                _open_saved(source)
            elif map_format(name):
                maps.append(_open_map(source))
            else:
                open_structure(source)
        except InputError as error:
            st.session_state.messages.append(("error", str(error)))
    # A map dropped alone goes beside the prediction; two go beside each other.
    st.session_state.update(zip(("second", "first"), reversed(maps), strict=False))


def open_structure(source: Source, block: str | None = None) -> None:
    material = Material(source, block)
    try:
        name = material.framework(clean_up()).name
    except SeveralStructuresError as error:
        st.session_state.undecided = (source, error.names)
        return
    st.session_state.pop("undecided", None)
    st.session_state.material = workspace().add(name, material)


def _open_map(source: Source) -> str:
    """On the structure in view if it fits, and else on its own atoms."""
    name = st.session_state.material
    try:
        distribution = workflow.read_distribution(
            source, workspace().materials[name].framework(clean_up())
        )
    except InputError as misfit:
        if map_format(source.name) == "vtk":
            raise
        distribution = workflow.read_distribution(source)
        name = st.session_state.material = workspace().add(
            source.stem, Material(distribution.framework)
        )
        st.session_state.messages.append(("info", f"{misfit} It is shown with its own atoms."))
    _show_conditions(distribution)
    return _attach(name, source.name, distribution)


def _open_saved(source: Source) -> None:
    try:
        archive = read_archive(source)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
    framework = archive.maps[0].framework
    name = st.session_state.material = workspace().add(framework.name, Material(framework))
    labels = [_attach(name, f"Saved {each.method}", each) for each in archive.maps]
    st.session_state.update(zip(("first", "second"), [*labels, "GCMC"], strict=False))
    _show_conditions(archive.maps[0])
    restore_settings(archive.settings)


def _attach(name: str, label: str, distribution: Distribution) -> str:
    imported = workspace().materials[name].imported
    unique = next(
        text
        for n in range(len(imported) + 1)
        if (text := label + f" ({n + 1})" * bool(n)) not in imported
    )
    imported[unique] = distribution
    return unique


def _show_conditions(distribution: Distribution) -> None:
    if distribution.conditions:
        show_conditions(distribution.conditions)
