"""CHGNet as an ASE calculator. Its own makes a second backward pass, for the stress."""

import warnings
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from typing import Any

import numpy as np
import torch
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.stress import full_3x3_to_voigt_6_stress
from chgnet.model import CHGNet
from pymatgen.core import Structure

from apdviz.errors import InputError
from apdviz.networks.weights import best_device

HEAVIEST = 94  # the last element that it knows


@cache
def _model() -> CHGNet:
    with redirect_stdout(StringIO()):
        model = CHGNet.load(model_name="0.3.0", use_device=best_device().type)
    model.graph_converter.set_isolated_atom_response("ignore")  # as xenon gas is
    return model.eval().requires_grad_(False)


class CHGNetCalculator(Calculator):
    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def calculate(self, atoms: Atoms, *_: Any) -> None:
        super().calculate(atoms)
        if atoms.numbers.max() > HEAVIEST:
            raise InputError("CHGNet knows no element beyond plutonium.")
        model, cell = _model(), atoms.cell.array
        structure = Structure(cell, atoms.numbers, atoms.get_scaled_positions())
        graph = model.graph_converter(structure).to(best_device().type)
        inputs = graph.atom_frac_coord.requires_grad_(), graph.lattice.requires_grad_()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            output = model([graph], task="e", return_site_energies=True)
        sites = output["site_energies"][0]
        gradients = torch.autograd.grad(sites.sum(), inputs, materialize_grads=True)
        by_frac, by_cell = (each.double().cpu().numpy() for each in gradients)
        # Summed in double precision: in single, a total is good only to 0.1 meV.
        energy = float(sites.detach().double().sum())
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": -by_frac @ np.linalg.inv(cell).T,
            "stress": full_3x3_to_voigt_6_stress(cell.T @ by_cell / atoms.get_volume()),
        }
