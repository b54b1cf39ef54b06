"""Run as a program: types `host.cif` with lammps-interface, which prints, prompts and exits."""

import sys
from pathlib import Path

from lammps_interface.InputHandler import Options
from lammps_interface.lammps_main import LammpsSimulation
from lammps_interface.structure_data import from_CIF


def main() -> None:
    sys.setrecursionlimit(10_000)  # it walks a whole net by recursion
    sys.argv[1:] = ["--force_field", "UFF4MOF", "host.cif"]
    simulation = LammpsSimulation(Options())
    cell, graph = from_CIF("host.cif")
    simulation.set_cell(cell)
    simulation.set_graph(graph)
    # In a ring of three it lists torsions that end where they begin, which LAMMPS refuses.
    for *_, bond in graph.edges(data=True):
        if "dihedrals" in bond:
            bond["dihedrals"] = {(a, d): x for (a, d), x in bond["dihedrals"].items() if a != d}
    # Its own next steps would take an interpenetrating net for a guest, and make a supercell.
    simulation.assign_force_fields()
    simulation.write_lammps_files(str(Path.cwd()))


if __name__ == "__main__":
    main()
