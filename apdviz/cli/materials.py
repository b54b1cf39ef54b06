"""Commands for choosing a material: isotherms, mixtures and screening."""

from itertools import product
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from apdviz.cli import options as o
from apdviz.cli.console import complain, emit, progress_bar, run_with_progress, table
from apdviz.cli.describe import describe
from apdviz.errors import InputError

Pressures = Annotated[list[float] | None, Option("--pressure", "-p", help="Bar; may be repeated.")]


def isotherm(
    file: o.StructureFile,
    guest: o.GuestName = "CH4",
    temperature: o.Temperature = 298,
    pressures: Pressures = None,
    gcmc: Annotated[bool, Option("--gcmc", help="Add GCMC points.")] = False,
    model: Annotated[str, Option(help="field, a weights file, or none for GCMC alone.")] = "field",
    measured: Annotated[Path | None, Option(help="A CSV or AIF file to list too.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help=".csv or .aif.")] = None,
    seed: o.Seed = 0,
    time_limit: o.TimeLimit = 60,
    tail: o.Tail = True,
    block_pockets: o.BlockPockets = False,
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    as_json: o.Json = False,
) -> None:
    """Uptake against pressure, with the Henry constant and methane's working capacity."""
    from apdviz.adsorption import isotherm as isotherms
    from apdviz.adsorption.export import isotherm_file
    from apdviz.adsorption.measured import read_measured
    from apdviz.formats.source import Source
    from apdviz.storage import atomic_write
    from apdviz.workflow import read_structure

    o.check_output(output, file, measured)
    if output and output.suffix.lower() not in (".csv", ".aif"):
        raise InputError(f"Cannot tell a format from {output.name}. Use .csv or .aif.")
    overlay = read_measured(Source.from_path(measured)) if measured else None
    framework = read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    result = isotherms.isotherm(
        framework,
        o.parse_guest(guest),
        temperature,
        pressures,
        model=None if model == "none" else model,
        gcmc=gcmc or model == "none",
        tail=tail,
        block_pockets=block_pockets,
        seed=seed,
        time_limit=time_limit,
        progress=lambda so_far: complain(f"GCMC at {so_far.simulated[-1].pressure:g} bar is done"),
    )
    if output:
        with atomic_write(output) as stream:
            stream.write(isotherm_file(result, output.name))
    record = result.record()
    kinds = ("absolute", "error", "excess", "reachable", "sealed")
    columns = ["method", "pressure (bar)", *(f"{kind} (mmol/g)" for kind in kinds), "converged"]
    rows = [[row[column] for column in columns] for row in record["points"]]
    if overlay:
        points = list(zip(overlay.pressures, overlay.in_unit("mmol/g", framework), strict=True))
        record["measured"] = [{"pressure (bar)": p, "uptake (mmol/g)": n} for p, n in points]
        record["notes"] += overlay.notes
        rows += [["measured", *point, *[None] * 5] for point in points]
    lines = [
        *table([columns, *rows]),
        f"Henry constant {result.henry_constant:.4g} mmol/g/bar",
        f"Heat of adsorption at zero loading {result.heat_at_zero_loading:.3g} kJ/mol",
        *(
            f"Working capacity, 65 to 5.8 bar, {capacity:.1f} cm³(STP)/cm³ by {method}"
            for method, capacity in record["working_capacity_cm3_cm3"].items()
        ),
    ]
    emit(record, as_json, lines)


def mixture(
    file: o.StructureFile,
    guests: Annotated[
        list[str] | None,
        Option("--guest", "-g", metavar="GUEST:SHARE", help="Repeated. [default: Xe:20, Kr:80]"),
    ] = None,
    temperature: o.Temperature = 298,
    pressure: o.Pressure = 1,
    seed: o.Seed = 0,
    time_limit: o.TimeLimit = 60,
    output: Annotated[Path | None, Option("--output", "-o", help="An .apd file.")] = None,
    tail: o.Tail = True,
    block_pockets: o.BlockPockets = False,
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    as_json: o.Json = False,
) -> None:
    """GCMC of a gas mixture: one map per species, and the first one's selectivity."""
    from apdviz.adsorption.mixture import mixture_result, partial_conditions, start_mixture
    from apdviz.analysis.summaries import distribution_record
    from apdviz.forcefield.guests import Conditions
    from apdviz.formats.archive import Archive, write_archive
    from apdviz.storage import atomic_write
    from apdviz.workflow import find_sites, read_structure

    if output and output.suffix.lower() != ".apd":
        raise InputError("Only an .apd file holds several maps.")
    parts = [text.rpartition(":") for text in guests or ("Xe:20", "Kr:80")]
    if not all(name and share.replace(".", "", 1).isdecimal() for name, _, share in parts):
        raise InputError("Give each guest with its share, as in --guest Xe:20 --guest Kr:80.")
    composition = [(o.parse_guest(name), float(share)) for name, _, share in parts]
    total = Conditions(composition[0][0], temperature, pressure, tail, block_pockets)
    framework = read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    simulation = start_mixture(framework, partial_conditions(composition, total), seed)
    run_with_progress(simulation, time_limit)
    result = mixture_result(simulation)
    if output:
        with atomic_write(output) as stream:
            write_archive(stream, Archive(result.maps))
    species = [distribution_record(each, find_sites(each)) for each in result.maps]
    record = {
        "selectivity": result.selectivity,
        "selectivity_error": result.selectivity_error,
        "species": species,
        "notes": list(dict.fromkeys(note for each in result.maps for note in each.notes)),
    }
    names = "/".join(guest.name for guest, _ in composition[:2])
    lines = [f"{names} selectivity {result.selectivity:.4g} ± {result.selectivity_error:.2g}"]
    for each, described in zip(result.maps, species, strict=True):
        lines += ["", *describe(each, described)]
    emit(record, as_json, lines)


def screen(
    collection: Annotated[
        Path, Argument(metavar="FOLDER", help="A folder, a zip or tar archive, or a list of paths.")
    ],
    output: Annotated[Path, Option("--output", "-o", help=".csv or .parquet.")],
    guests: Annotated[list[str] | None, Option("--guest", "-g", help="May be repeated.")] = None,
    temperatures: Annotated[
        list[float] | None, Option("--temperature", "-T", help="K; may be repeated.")
    ] = None,
    pressures: Pressures = None,
    model: o.Model = "field",
    rank_by: Annotated[str, Option(help="Reachable uptake per volume or mass.")] = "volume",
    check_top: Annotated[int, Option(metavar="N", help="Run GCMC on the best N.")] = 0,
    grids: Annotated[Path | None, Option(metavar="FOLDER", help="Also save each map.")] = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    shard: o.Shard = "1/1",
    tail: o.Tail = True,
    block_pockets: o.BlockPockets = False,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    as_json: o.Json = False,
) -> None:
    """Rank many structures by predicted uptake. Run it again to resume."""
    from apdviz.batch import Runner
    from apdviz.crystal.cleanup import CleanUp
    from apdviz.forcefield.guests import Conditions
    from apdviz.screening import screen as screening
    from apdviz.screening.rows import Settings

    o.check_output(output, collection)
    states = product(
        map(o.parse_guest, guests or ["CH4"]), temperatures or [298.0], pressures or [1.0]
    )
    conditions = dict.fromkeys(Conditions(*state, tail, block_pockets) for state in states)
    settings = Settings(
        tuple(conditions), model, CleanUp(remove_bound_solvent, remove_ions, as_written)
    )
    runner = Runner(workers, scheduler, shard)
    job = screening.Screen(collection, settings, output, runner, rank_by, check_top, grids)
    with progress_bar("Screening") as progress:
        rows = screening.screen(job, progress)
    ok = rows[rows.status == "ok"]
    record = {"table": str(job.path()), "ok": len(ok), "failed": len(rows) - len(ok)}
    best = ok[ok["rank"] <= 5][[*screening.LEADING, *screening.ALWAYS[:2]]].drop(columns="status")
    summary = "{ok} rows ok and {failed} failed, in {table}".format(**record)
    emit(record, as_json, [*table([list(best.columns), *best.to_numpy()]), summary])
