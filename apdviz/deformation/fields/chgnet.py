"""CHGNet 0.3.0 as an ASE calculator, with its own weights and results but less arithmetic.

Its own calculator makes a second backward pass for the stress, and multiplies each atom's and
bond's features by a matrix once for every angle that they take part in.
"""

import warnings
from contextlib import redirect_stdout
from functools import cache, reduce
from io import StringIO
from typing import Any

import numpy as np
import torch
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.stress import full_3x3_to_voigt_6_stress
from chgnet.model import CHGNet
from chgnet.model.model import BatchedGraph
from pymatgen.core import Structure
from torch import Tensor
from torch.nn.functional import silu

from apdviz.errors import InputError
from apdviz.networks.weights import best_device

HEAVIEST = 94  # the last element that it knows


@cache
def _model() -> CHGNet:
    with redirect_stdout(StringIO()):
        model = CHGNet.load(model_name="0.3.0", use_device=best_device().type)
    model.graph_converter.set_isolated_atom_response("ignore")  # as xenon gas is
    return model.eval().requires_grad_(False)


def _site_energies(model: CHGNet, graph: Any) -> Tensor:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        batch = BatchedGraph.from_graphs(
            [graph], model.bond_basis_expansion, model.angle_basis_expansion
        )
    atoms, bonds = (
        model.atom_embedding(batch.atomic_numbers - 1),
        model.bond_embedding(batch.bond_bases_ag),
    )
    (centre, neighbour), bond = batch.batched_atom_graph.long().T, batch.directed2undirected.long()
    envelope = model.bond_weights_ag(batch.bond_bases_ag)[bond]
    if has_angles := len(batch.angle_bases) > 0:
        corners = batch.batched_bond_graph.long()
        short, arms = corners[:, 1:].unique(return_inverse=True)  # the bonds that make angles
        angles = model.angle_embedding(batch.angle_bases)
        reach = model.bond_weights_bg(batch.bond_bases_bg[short])
        arm_envelope = reach.index_select(0, arms[:, 0]) * reach.index_select(0, arms[:, 1])

    def at_angles(layer: Any) -> Tensor:
        near = bonds[short]
        parts = [(near, arms[:, 0]), (near, arms[:, 1]), (angles, None), (atoms, corners[:, 0])]
        return _gated(layer.twoBody_bond, parts)

    for n, layer in enumerate(model.atom_conv_layers):
        said = _gated(layer.twoBody_atom, [(atoms, centre), (bonds, bond), (atoms, neighbour)])
        atoms = atoms + layer.mlp_out(torch.zeros_like(atoms).index_add(0, centre, said * envelope))
        if has_angles and n < len(model.bond_conv_layers):
            said = at_angles(model.bond_conv_layers[n]) * arm_envelope
            heard = torch.zeros_like(reach).index_add(0, arms[:, 0], said)
            bonds = bonds.index_add(0, short, model.bond_conv_layers[n].mlp_out(heard))
            if n + 1 < len(model.bond_conv_layers):  # nothing reads the last angles
                angles = angles + at_angles(model.angle_layers[n])
    own = model.composition_model.fc.weight[0, batch.atomic_numbers - 1]
    return model.mlp(model.readout_norm(atoms))[:, 0].double() + own


def _gated(mlp: Any, parts: list[tuple[Tensor, Tensor | None]]) -> Tensor:
    """A gated perceptron of rows picked from tables, with its first layer applied to the tables."""

    def half(perceptron: Any) -> Tensor:
        first, *later = (each for each in perceptron.layers if isinstance(each, torch.nn.Linear))
        terms = [
            table @ matrix.T if rows is None else (table @ matrix.T).index_select(0, rows)
            for (table, rows), matrix in zip(parts, first.weight.chunk(len(parts), 1), strict=True)
        ]
        total = reduce(Tensor.add_, [*terms, first.bias])
        return later[0](silu(total)) if later else total

    return silu(mlp.bn1(half(mlp.mlp_core))) * mlp.bn2(half(mlp.mlp_gate)).sigmoid()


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
        sites = _site_energies(model, graph)
        gradients = torch.autograd.grad(sites.sum(), inputs, materialize_grads=True)
        by_frac, by_cell = (each.double().cpu().numpy() for each in gradients)
        energy = float(sites.detach().sum())
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": -by_frac @ np.linalg.inv(cell).T,
            "stress": full_3x3_to_voigt_6_stress(cell.T @ by_cell / atoms.get_volume()),
        }
