"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from apdviz.errors import InputError

if TYPE_CHECKING:
    from apdviz.forcefield.guests import Guest

StructureFile = Annotated[Path, Argument(metavar="FILE", help="CIF, POSCAR, extended XYZ or PDB.")]
MapFile = Annotated[Path, Argument(metavar="GRID", help="Cube, CHGCAR, RASPA2 VTK or .apd.")]
Structure = Annotated[Path | None, Option(help="The framework, if the grid holds no atoms.")]
GUEST_HELP = "CH4, Xe, Kr, Ar, or a custom guest as EPSILON,SIGMA in K and Å."
GuestName = Annotated[str, Option("--guest", "-g", help=GUEST_HELP)]
MapGuest = Annotated[str | None, Option("--guest", "-g", help=f"For energies: {GUEST_HELP}")]
Temperature = Annotated[float, Option("--temperature", "-T", help="K.")]
Pressure = Annotated[float, Option("--pressure", "-p", help="Bar.")]
Tail = Annotated[bool, Option(help="Add the analytic term beyond the 12.5 Å cutoff.")]
BlockPockets = Annotated[bool, Option("--block-pockets", help="Keep guests out of sealed pores.")]
Model = Annotated[str, Option(help="field, deepapd, boltzmann, or weights from `apdviz train`.")]
Seed = Annotated[int, Option(min=0, help="Of the random numbers.")]
TimeLimit = Annotated[float, Option(help="Seconds after which GCMC stops unconverged.")]
MapOutput = Annotated[Path | None, Option("--output", "-o", help=".cube, CHGCAR, .vts or .apd.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
EnergyUnit = Annotated[str, Option(help="kJ/mol, kcal/mol or eV. JSON is always in kJ/mol.")]

Block = Annotated[str | None, Option(help="Which structure, in a CIF that holds several.")]
Activate = Annotated[bool, Option("--remove-bound-solvent", help="Open the metal sites.")]
RemoveIons = Annotated[bool, Option("--remove-ions", help="Take out free counter-ions too.")]
AsWritten = Annotated[bool, Option("--as-written", help="No clean-up.")]

Smoothing = Annotated[float, Option(help="Å, before looking for peaks.")]
Cutoff = Annotated[float, Option(help="The least height, as a share of the top site's.")]
Prominence = Annotated[float, Option(help="Rise above the saddle; 0 gives the paper's rule.")]

Workers = Annotated[int | None, Option(help="Local processes. [default: one per core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Shard = Annotated[str, Option(metavar="i/n", help="Do only the i-th of n shares.")]


def parse_guest(text: str) -> "Guest":
    from apdviz.forcefield.guests import Guest, as_guest

    if "," not in text:
        return as_guest(text)
    try:
        epsilon, sigma = map(float, text.split(","))
    except ValueError as error:
        raise InputError(
            f"A custom guest is EPSILON,SIGMA, such as 148,3.73, not {text!r}."
        ) from error
    return Guest.custom(epsilon, sigma)


def optional_guest(text: str | None) -> "Guest | None":
    return parse_guest(text) if text else None


def check_output(output: Path | None, *inputs: Path | None) -> None:
    if output and output.exists() and any(p and p.exists() and output.samefile(p) for p in inputs):
        raise InputError(f"{output} is also an input. Choose another name for the output.")
