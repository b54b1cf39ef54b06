"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys

import typer

from apdviz.cli import deformation, maps, materials, models
from apdviz.cli.console import complain
from apdviz.errors import InputError

app = typer.Typer(
    help="Where a gas sits in a metal-organic framework: ML beside GCMC.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(maps.app, maps.inspect, maps.predict, maps.simulate, maps.sites, maps.compare, maps.similar),
    *(materials.isotherm, materials.mixture, materials.screen),
    *(deformation.deform, deformation.deform_benchmark),
    *(models.label, models.train, models.evaluate, models.atlas),
):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="apdviz")
    except InputError as error:
        complain(f"Error: {error}")
        sys.exit(2)
