"""DeepAPD: PaiNN passes messages between atoms, and one way from atoms to probes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from apdviz.crystal.cell import Neighbours
from apdviz.crystal.elements import SYMBOLS
from apdviz.crystal.framework import Framework
from apdviz.networks.medium import GAS_SHELLS
from apdviz.networks.scope import STATES

CUTOFF = 6.0  # Å
RADIAL_FUNCTIONS = 16
BATCH = 256  # receivers at a time; their edges then stay in a processor's cache
CUDA_BATCH = 16_384


@dataclass(frozen=True)
class DeepAPDSize:
    width: int = 32
    layers: int = 3
    dropout: float = 0.02
    constrained: bool = True  # the readout multiplies the capped ideal gas, and is told it
    states: tuple[str, ...] = tuple(STATES)  # those that it is trained for


class Features(NamedTuple):
    scalar: Tensor  # (nodes, width)
    vector: Tensor  # (nodes, 3, width)


class Edges(NamedTuple):
    ends: Tensor  # (2, edges): sending atom, and receiver
    radial: Tensor  # (edges, RADIAL_FUNCTIONS + 1), falling smoothly to 0 at the cutoff
    direction: Tensor  # (edges, 3, 1)


class Outgoing(NamedTuple):
    """The parts of a message that depend only on the atom that sends it."""

    scalar: Tensor  # (atoms, 1, width)
    along: Tensor  # (atoms, 1, width), to be sent along the edge's direction
    vector: Tensor  # (atoms, 3, width)


class Interaction(MessagePassing):
    """One PaiNN layer: a message, then an update."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.say = _perceptron(width, width, 3 * width)
        self.filters = nn.ModuleList(
            nn.Linear(RADIAL_FUNCTIONS + 1, width, bias=False) for _ in Outgoing._fields
        )
        self.mix = nn.Linear(width, 2 * width, bias=False)
        self.respond = _perceptron(2 * width, width, 3 * width)

    def outgoing(self, atoms: Features) -> Outgoing:
        scalar, along, gate = self.say(atoms.scalar)[:, None].chunk(3, dim=2)
        return Outgoing(scalar.contiguous(), along.contiguous(), gate * atoms.vector)

    def forward(self, sent: Outgoing, edges: Edges, receivers: Features) -> Features:
        heard = self.propagate(
            edges.ends,
            **sent._asdict(),
            radial=edges.radial,
            direction=edges.direction,
            size=(len(sent.scalar), len(receivers.scalar)),
        )
        scalar, vector = receivers.scalar + heard[0][:, 0], receivers.vector + heard[1]
        u, v = self.mix(vector).chunk(2, dim=2)
        norm = (v.square().sum(dim=1) + 1e-6).sqrt()
        plain, by_product, by_vector = self.respond(torch.cat([scalar, norm], 1)).chunk(3, dim=1)
        # The product is squashed: otherwise features grow as a cube in every layer.
        scalar = scalar + plain + by_product * (u * v).sum(dim=1).tanh()
        return Features(scalar, vector + by_vector.tanh()[:, None] * u)

    def message(
        self, scalar_j: Tensor, along_j: Tensor, vector_j: Tensor, radial: Tensor, direction: Tensor
    ) -> tuple[Tensor, Tensor]:
        scalar, along, vector = (each(radial)[:, None] for each in self.filters)
        return scalar_j * scalar, torch.addcmul(vector_j * vector, along_j * along, direction)

    def aggregate(self, inputs: tuple, index: Tensor, dim_size: int) -> list[Tensor]:
        """Kept apart, since joining scalars to vectors costs a quarter of the time."""
        return [x.new_zeros(dim_size, *x.shape[1:]).index_add_(0, index, x) for x in inputs]


class DeepAPD(nn.Module):
    def __init__(self, size: DeepAPDSize) -> None:
        super().__init__()
        self.size, width = size, size.width
        self.elements = nn.Embedding(len(SYMBOLS), width)
        self.atom_layers = nn.ModuleList(Interaction(width) for _ in range(size.layers))
        self.probe_layers = nn.ModuleList(Interaction(width) for _ in range(size.layers))
        self.readouts = nn.ModuleDict({state: _readout(size) for state in STATES})
        for parameter in self.parameters():
            (nn.init.xavier_uniform_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)
        for readout in self.readouts.values() if size.constrained else ():
            nn.init.zeros_(readout.get_parameter("6.weight"))  # start from the physics alone

    def embed(
        self, framework: Framework, frac: np.ndarray, batch: int | None = None
    ) -> Iterator[Tensor]:
        """The embeddings (probes, width) at fractional positions, batch by batch."""
        device = self.elements.weight.device
        batch = batch or (CUDA_BATCH if device.type == "cuda" else BATCH)
        neighbours = Neighbours(framework.cell, framework.frac, CUTOFF)
        outgoing = self._from_atoms(framework, neighbours, batch)
        for start in range(0, len(frac), batch):
            positions = frac[start : start + batch]
            edges = _edges(neighbours, positions, device)
            probes = _without_vectors(torch.zeros(len(positions), self.size.width, device=device))
            for layer, sent in zip(self.probe_layers, outgoing, strict=True):
                probes = layer(sent, edges, probes)
            yield probes.scalar

    def _from_atoms(
        self, framework: Framework, neighbours: Neighbours, batch: int
    ) -> list[Outgoing]:
        """What the atoms send to probes after each layer. No probe can alter it."""
        device = self.elements.weight.device
        atoms = _without_vectors(self.elements(torch.as_tensor(framework.numbers, device=device)))
        parts = [slice(n, n + batch) for n in range(0, max(len(framework.frac), 1), batch)]
        edges = [_edges(neighbours, framework.frac[part], device) for part in parts]
        outgoing = []
        layer: Interaction
        for layer, to_probes in zip(self.atom_layers, self.probe_layers, strict=True):  # type: ignore[assignment]
            sent = layer.outgoing(atoms)
            updated = [
                layer(sent, own, Features(atoms.scalar[part], atoms.vector[part]))
                for part, own in zip(parts, edges, strict=True)
            ]
            atoms = Features(*map(torch.cat, zip(*updated, strict=True)))
            outgoing.append(to_probes.outgoing(atoms))  # type: ignore[operator]
        return outgoing

    def predict(
        self,
        framework: Framework,
        frac: np.ndarray,
        state: str,
        gas: np.ndarray,
        batch: int | None = None,
    ) -> np.ndarray:
        """`log_density` at each position, with only one batch of embeddings held at a time."""
        logs, done = np.empty(len(frac), np.float32), 0
        for embeddings in self.embed(framework, frac, batch):
            part, done = np.s_[done : done + len(embeddings)], done + len(embeddings)
            own = torch.as_tensor(gas[part], device=embeddings.device)
            logs[part] = self.log_density(embeddings, state, own).cpu().numpy()
        return logs

    def log_density(self, embeddings: Tensor, state: str, gas: Tensor) -> Tensor:
        """Up to a constant. `gas`, from `medium.capped_gas`, counts only if constrained."""
        if not self.size.constrained:
            return _log_softplus(self.readouts[state](embeddings)[:, 0])
        log_capped, crowding, around = gas[:, :1], gas[:, 1:2], gas[:, 2:].clamp(min=0)
        told = [nn.functional.softplus(log_capped + 7) / 2 - 1, crowding.log1p()]
        inputs = torch.cat([embeddings, *told, 2 * (8 * around).log1p() - 1], dim=1)
        return (log_capped + _log_softplus(self.readouts[state](inputs)))[:, 0]


def _edges(neighbours: Neighbours, frac: np.ndarray, device: torch.device) -> Edges:
    pairs = neighbours.of(frac)
    # Not an atom with itself, nor a probe right on an atom, which has no direction.
    apart = pairs.distance > 1e-4
    index = torch.as_tensor(np.array([pairs.second[apart], pairs.first[apart]]), device=device)
    offset = torch.as_tensor(pairs.offset[apart] @ neighbours.cell, dtype=torch.float32).to(device)
    distance = offset.norm(dim=1, keepdim=True)
    phase = distance * (torch.pi / CUTOFF)
    waves = torch.sin(phase * torch.arange(1, RADIAL_FUNCTIONS + 1, device=device))
    radial = torch.cat([waves / distance.clamp(min=0.5), torch.ones_like(distance) / 2], dim=1)
    return Edges(index, radial * (phase.cos() + 1) / 2, (offset / distance)[:, :, None])


def _without_vectors(scalar: Tensor) -> Features:
    return Features(scalar, scalar.new_zeros(len(scalar), 3, scalar.shape[1]))


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def _readout(size: DeepAPDSize) -> nn.Module:
    return nn.Sequential(
        *(
            nn.Linear(size.width + (2 + len(GAS_SHELLS)) * size.constrained, size.width),
            nn.ELU(),
            nn.Dropout(size.dropout),
        ),
        *(nn.Linear(size.width, size.width), nn.ELU(), nn.Dropout(size.dropout)),
        nn.Linear(size.width, 1),
    )


def _log_softplus(values: Tensor) -> Tensor:
    """Below −15 it is the identity, which the plain formula would lose to underflow."""
    safe = values.clamp(min=-15)
    return nn.functional.softplus(safe).log() + (values - safe)
