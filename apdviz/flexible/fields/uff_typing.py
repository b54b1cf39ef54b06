"""Run as a program: types `host.cif` with lammps-interface, which prints, prompts and exits."""

import sys
from pathlib import Path

from lammps_interface.InputHandler import Options
from lammps_interface.lammps_main import LammpsSimulation
from lammps_interface.structure_data import from_CIF


def main() -> None:
    sys.argv[1:] = ["--force_field", "UFF4MOF", "host.cif"]
    simulation = LammpsSimulation(Options())
    cell, graph = from_CIF("host.cif")
    simulation.set_cell(cell)
    simulation.set_graph(graph)
    # Its own next steps would take an interpenetrating net for a guest, and make a supercell.
    simulation.assign_force_fields()
    simulation.write_lammps_files(str(Path.cwd()))


if __name__ == "__main__":
    main()
