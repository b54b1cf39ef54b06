"""Commands about frameworks that deform."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from apdviz.cli import options as o
from apdviz.cli.console import complain, emit, progress_bar, table
from apdviz.deformation.settings import DEFAULT_PRESET
from apdviz.errors import InputError

if TYPE_CHECKING:
    from apdviz.deformation.relax import Progress

FIELDS = (
    "chgnet, uff4mof, mace-mp-0, mace-mpa-0, m3gnet, a MACE .model file, or any ASE calculator as "
    """'module:Calculator {"argument": 1}'."""
)
Preset = Annotated[Literal["paper", "tight"], Option(help="Forces to 0.05 eV/Å, or on to 0.02.")]
AdsorptionOnly = Annotated[
    bool, Option("--adsorption-only", help="The calculator's energy is E_ads itself.")
]
Work = Annotated[Path, Option(help="The folder for finished stages, from which a run resumes.")]


def deform(
    file: o.StructureFile,
    guest: Annotated[str, Option("--guest", "-g", help="CO2, H2O, CH4 or Xe.")] = "CO2",
    force_fields: Annotated[
        list[str] | None,
        Option("--forcefield", "-f", help=f"{FIELDS} May be repeated. [default: chgnet]"),
    ] = None,
    position: Annotated[
        str | None, Option(metavar="a,b,c", help="Fractional. [default: search the sites]")
    ] = None,
    preset: Preset = DEFAULT_PRESET,
    adsorption_only: AdsorptionOnly = False,
    output: Annotated[Path | None, Option("--output", "-o", help="A .zip of structures.")] = None,
    work: Work = Path("runs/deform"),
    block: o.Block = None,
    remove_bound_solvent: o.Activate = False,
    remove_ions: o.RemoveIons = False,
    as_written: o.AsWritten = False,
    as_json: o.Json = False,
) -> None:
    """Relax one guest in the flexible framework, and split its adsorption energy."""
    from apdviz.deformation import report, study
    from apdviz.deformation.force_fields import as_force_field
    from apdviz.deformation.placement import parse_position
    from apdviz.storage import atomic_write
    from apdviz.workflow import read_structure

    if output and output.suffix.lower() != ".zip":
        raise InputError(f"The structures are written as a zip, so {output.name} must end in .zip.")
    fields = [as_force_field(each, adsorption_only) for each in force_fields or ["chgnet"]]
    for field in fields:
        field.check_installed()
    framework = read_structure(file, block, remove_bound_solvent, remove_ions, as_written)
    start = None if position is None else parse_position(position)
    settings: dict = {"position": start, "protocol": preset, "work": work, "progress": _log}
    with redirect_stdout(sys.stderr):  # some calculators print, and stdout is for the result
        results = [study.deform(framework, guest, field, **settings) for field in fields]
    if output:
        with atomic_write(output) as stream:
            stream.write(report.structures_zip(results))
    records = [report.record(result) for result in results]
    notes = list(dict.fromkeys(note for each in records for note in each["notes"]))
    lines = [
        f"{results[0].guest} in {framework.name}, one per cell",
        *table(report.comparison_rows(records)),
        *(each["measured_error"] for each in records),
    ]
    emit(records[0] | {"others": records[1:], "notes": notes}, as_json, lines)


def _log(progress: "Progress") -> None:
    if progress.step % 50 == 10:
        complain("{}: step {}, {:.3f} eV, largest force {:.3f} eV/Å".format(*progress))


def deform_benchmark(
    database: Annotated[Path, Argument(help="The paper's deform_dataset.db.")],
    force_field: Annotated[str, Option("--forcefield", "-f", help=FIELDS)] = "chgnet",
    smallest: Annotated[int | None, Option(min=1, help="Only this many systems.")] = None,
    preset: Preset = DEFAULT_PRESET,
    adsorption_only: AdsorptionOnly = False,
    output: Annotated[Path | None, Option("--output", "-o", help=".csv or .parquet.")] = None,
    work: Work = Path("runs/deform"),
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score a force field against the paper's DFT energies."""
    import pandas as pd

    from apdviz.batch import Runner
    from apdviz.deformation import benchmark, scores
    from apdviz.formats.tables import table_bytes, table_format
    from apdviz.storage import atomic_write

    if output:
        table_format(output.name)
    systems, found = benchmark.read_systems(database)[:smallest], []
    settings = (force_field, preset, adsorption_only, work.resolve())
    with progress_bar("Systems") as progress:
        for row in benchmark.run_benchmark(systems, *settings, Runner(workers, scheduler)):
            found.append(row)
            progress(len(found), len(systems))
    rows = pd.DataFrame(found).sort_values("row")
    if output:
        with atomic_write(output) as stream:
            stream.write(table_bytes(rows, output.name))
    for row in found:
        if "failure" in row or row["unconverged"]:
            problem = row.get("failure") or f"unconverged: {row['unconverged']}"
            complain(f"Row {row['row']}, {row['formula']}: {problem}")
    if scores.scored(rows).empty:
        raise InputError("The force field failed on every system.")
    print("Mean absolute errors against DFT, in eV")
    print(scores.error_table(rows).to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    print(scores.confusion(rows).to_string())
    print(", ".join(f"{name} {value:.3g}" for name, value in scores.statistics(rows).items()))
