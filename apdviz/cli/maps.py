"""Commands about one framework and its maps."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from apdviz.cli import options as o
from apdviz.cli.console import emit, energy_factor, run_with_progress, table
from apdviz.cli.describe import describe
from apdviz.errors import InputError
from apdviz.resources import ROOT
from apdviz.storage import require_file

if TYPE_CHECKING:
    from apdviz.distribution import Distribution


def app(
    file: Annotated[Path | None, Argument(help="A structure, map or .apd file to open.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="[default: 8501]")] = None,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Open the app."""
    from streamlit.web import cli

    if file:
        require_file(file)
    flags = [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * (not browser)
    files = [str(file.resolve())] if file else []
    # Streamlit finds .streamlit/ beside the script.
    sys.exit(cli.main(["run", str(ROOT / "app.py"), *flags, "--", *files], "streamlit"))


def inspect(
    file: o.StructureFile,
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    pores: Annotated[bool, Option("--pores", help="Also measure the pores.")] = False,
    as_json: o.Json = False,
) -> None:
    """Say what a structure file holds after clean-up."""
    from apdviz.analysis.summaries import framework_record, pores_record
    from apdviz.crystal.elements import formula_text
    from apdviz.workflow import read_structure

    framework = read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    record = framework_record(framework) | (pores_record(framework) if pores else {})
    lines = [
        f"{framework.name}: {formula_text(framework.formula)} per cell, {record['space_group']}",
        "Cell: {:.3f}, {:.3f}, {:.3f} Å; {:.2f}, {:.2f}, {:.2f}°".format(
            *record["lengths_A"], *record["angles_deg"]
        ),
        f"Volume {framework.volume:,.1f} Å³, density {framework.density:.3f} g/cm³",
    ]
    if pores:
        lines.append(
            "Void fraction {void_fraction:.2f}, largest cavity {largest_cavity_A:.1f} Å, "
            "limiting diameter {limiting_diameter_A:.1f} Å".format(**record)
        )
    emit(record, as_json, lines)


def predict(
    file: o.StructureFile,
    guest: o.GuestName = "CH4",
    temperature: o.Temperature = 298,
    pressure: o.Pressure = 1,
    model: o.Model = "field",
    spacing: Annotated[float, Option(help="Å; for deepapd and boltzmann.")] = 0.15,
    output: o.MapOutput = None,
    tail: o.Tail = True,
    block_pockets: o.BlockPockets = False,
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    energy_unit: o.EnergyUnit = "kJ/mol",
    as_json: o.Json = False,
) -> None:
    """Predict where a gas sits, and how much of it."""
    from apdviz import workflow

    _check_first(file, output, energy_unit)
    framework = workflow.read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    state = (o.parse_guest(guest), temperature, pressure)
    result = workflow.predict(
        framework, *state, model=model, tail=tail, block_pockets=block_pockets, spacing=spacing
    )
    _deliver(result, output, energy_unit, as_json)


def simulate(
    file: o.StructureFile,
    guest: o.GuestName = "CH4",
    temperature: o.Temperature = 298,
    pressure: o.Pressure = 1,
    seed: o.Seed = 0,
    chains: Annotated[int | None, Option(help="[default: one per core, at least 2]")] = None,
    time_limit: o.TimeLimit = 60,
    output: o.MapOutput = None,
    tail: o.Tail = True,
    block_pockets: o.BlockPockets = False,
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    energy_unit: o.EnergyUnit = "kJ/mol",
    as_json: o.Json = False,
) -> None:
    """Run GCMC until it converges. Ctrl-C stops it early and keeps the result."""
    from apdviz import workflow
    from apdviz.forcefield.guests import Conditions

    _check_first(file, output, energy_unit)
    conditions = Conditions(o.parse_guest(guest), temperature, pressure, tail, block_pockets)
    framework = workflow.read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    simulation = workflow.start_simulation(framework, conditions, seed, chains)
    run_with_progress(simulation, time_limit)
    _deliver(simulation.distribution(), output, energy_unit, as_json)


def _check_first(file: Path, output: Path | None, energy_unit: str) -> None:
    """What would otherwise fail only after the work is done."""
    from apdviz.formats.maps import writer_for

    energy_factor(energy_unit)
    o.check_output(output, file)
    if output:
        writer_for(output)


def _deliver(result: "Distribution", output: Path | None, unit: str, as_json: bool) -> None:
    from apdviz.analysis.summaries import distribution_record
    from apdviz.workflow import find_sites, write_distribution

    if output:
        write_distribution(result, output)
    record = distribution_record(result, find_sites(result))
    emit(record, as_json, describe(result, record, unit))


def sites(
    grid: o.MapFile,
    structure: o.Structure = None,
    guest: o.MapGuest = None,
    smoothing: o.Smoothing = 0.12,
    cutoff: o.Cutoff = 0.1,
    prominence: o.Prominence = 0.1,
    energy_unit: o.EnergyUnit = "kJ/mol",
    as_json: o.Json = False,
) -> None:
    """List the binding sites of a map, one per symmetry class."""
    from apdviz.analysis.sites import SiteRules
    from apdviz.analysis.summaries import distribution_record
    from apdviz.workflow import find_sites, read_distribution

    rules = SiteRules(smoothing, cutoff, prominence)
    result = read_distribution(grid, structure, o.optional_guest(guest))
    record = distribution_record(result, find_sites(result, rules=rules))
    emit(record, as_json, describe(result, record, energy_unit))


def similar(
    grid: o.MapFile,
    structure: o.Structure = None,
    guest: o.MapGuest = None,
    count: Annotated[int, Option(min=1, help="For each site.")] = 3,
    as_json: o.Json = False,
) -> None:
    """List the reference sites most like those of a map. JSON has DeepAPD's embeddings too."""
    from apdviz.training import atlas
    from apdviz.workflow import find_sites, read_distribution

    result = read_distribution(grid, structure, o.optional_guest(guest))
    if result.guest is None:
        raise InputError("The map does not name its guest. Give --guest.")
    if not (found := find_sites(result)):
        raise InputError("The map has no binding sites.")
    own = atlas.site_table(result.framework, result.guest, found)
    like = atlas.most_similar(own, atlas.reference_sites(result.guest), count)
    columns = ["own_site", "framework", "site", "similarity", "energy", "walls"]
    record = {"embeddings": atlas.vectors(own).tolist(), "similar": like.to_dict("records")}
    emit(record, as_json, table([columns, *like[columns].to_numpy().tolist()]))


def compare(
    first: o.MapFile,
    second: Annotated[
        Path | None, Argument(metavar="[GRID]", help="Not needed for a saved comparison.")
    ] = None,
    structure: o.Structure = None,
    guest: o.MapGuest = None,
    smoothing: o.Smoothing = 0.12,
    cutoff: o.Cutoff = 0.1,
    prominence: o.Prominence = 0.1,
    match_distance: Annotated[float, Option(help="Å.")] = 1.0,
    as_json: o.Json = False,
) -> None:
    """Score two maps of one framework against each other, and match their sites."""
    from apdviz import workflow
    from apdviz.analysis.sites import SiteRules
    from apdviz.analysis.summaries import comparison_record

    rules = SiteRules(smoothing, cutoff, prominence, match_distance=match_distance)
    pair = workflow.read_pair(first, second, structure, o.optional_guest(guest))
    notes = list(dict.fromkeys(pair[0].notes + pair[1].notes))
    record = comparison_record(workflow.compare(*pair, rules=rules)) | {"notes": notes}
    lines = [
        "Tanimoto {tanimoto:.4f}",
        "Relative entropy {relative_entropies[0]:.3f} and {relative_entropies[1]:.3f}",
        "Site classes: {matched} matched, {only_first} only in the first, "
        "{only_second} only in the second",
    ]
    emit(record, as_json, [line.format(**record) for line in lines])
