"""DeepAPD-Field: probes pass messages to one another, as radial convolutions done by FFT.

Lengths are in units of the guest's σ and energies in kT, so one network serves every guest.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from apdviz.networks.medium import Medium, shell_tables
from apdviz.networks.probes import Probes

SHELL_RADII = np.linspace(0, 2.4, 21)  # σ
CHUNK = 8_192  # probes at a time, so that their features stay in a processor's cache


@dataclass(frozen=True)
class FieldSize:
    width: int = 48
    layers: int = 8
    channels: int = 8


class _Layer(nn.Module):
    def __init__(self, size: FieldSize) -> None:
        super().__init__()
        centres = np.linspace(0, 1.9, size.channels)[:, None]
        shells = np.exp(-0.5 * ((SHELL_RADII - centres) / 0.2) ** 2)
        self.shell_weights = nn.Parameter(torch.tensor(shells / shells.sum(1)[:, None]).float())
        self.gate = nn.Linear(size.width, size.channels)
        self.read = nn.Linear(size.channels + 4, size.width, bias=False)
        self.hidden = nn.Linear(size.width, size.width)
        self.update = nn.Linear(size.width, size.width, bias=False)
        self.step = nn.Linear(size.width, 3)
        nn.init.zeros_(self.step.weight)
        nn.init.zeros_(self.step.bias)

    def forward(
        self, features: Tensor, messages: Tensor, state: Tensor, crowding: Tensor, learned: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each probe on its own: its new features, and the step in its log density."""
        inputs = torch.cat([_squash(4 * messages), state])
        hidden = _apply(self.hidden, features).addmm_(self.read.weight, inputs)
        features = torch.addmm(features, self.update.weight, nn.functional.silu(hidden))
        # Vanishes with the density around, so the Henry limit is exact.
        company = 1 - torch.exp(-8 * (messages.abs().mean(dim=0) + crowding))
        # Emptying a deep site takes a step as large as its crowding.
        plain, by_crowding, undo = _apply(self.step, features)
        return features, company * (plain + by_crowding * crowding / 4 + undo.tanh() * learned / 2)


class FieldNetwork(nn.Module):
    def __init__(self, size: FieldSize) -> None:
        super().__init__()
        self.size = size
        self.embed = nn.Linear(4, size.width)
        self.layers = nn.ModuleList(_Layer(size) for _ in range(size.layers))
        self.shells: Tensor
        self.register_buffer("shells", shell_tables(SHELL_RADII), persistent=False)

    def forward(self, probes: Probes) -> Tensor:
        """Ln of the molecules at each probe."""
        medium = Medium(probes, self.shells.device)
        log_ideal = torch.as_tensor(probes.log_ideal, device=self.shells.device)
        log_count, crowding = medium.saturate(log_ideal)
        coldness = 3 * medium.coldness - 1.5
        size = CHUNK if log_ideal.device.type == "cpu" else len(log_ideal)
        chunks = [slice(start, start + size) for start in range(0, len(log_ideal), size)]
        learned = torch.zeros_like(log_ideal)

        def squashed(log_molecules: Tensor) -> Tensor:
            return nn.functional.softplus(log_molecules - medium.log_voxel + 4) / 3 - 1

        start = [squashed(log_ideal), squashed(log_count), crowding.asinh(), learned + coldness]
        features = list(_apply(self.embed, torch.stack(start)).split(size, dim=1))
        layer: _Layer
        for layer in self.layers:  # type: ignore[assignment]
            density = (log_count - medium.log_voxel).exp()
            gates = torch.cat([_apply(layer.gate, part) for part in features], dim=1)
            messages = medium.convolve_radially(
                gates.sigmoid() * (2 * density), layer.shell_weights @ self.shells
            )
            attraction = -medium.convolve(density, medium.far)
            state = torch.stack([squashed(log_count), crowding.log1p(), learned / 3, attraction])
            steps = []
            for n, c in enumerate(chunks):
                new, step = layer(features[n], messages[:, c], state[:, c], crowding[c], learned[c])
                # In place where it may be: the heap would keep hundreds of freed chunks.
                features[n] = new if torch.is_grad_enabled() else features[n].copy_(new)
                steps.append(step)
            learned = learned + torch.cat(steps)
            log_count, crowding = medium.saturate(log_ideal + learned + attraction)
        return log_count


def _apply(linear: nn.Linear, features: Tensor) -> Tensor:
    return torch.addmm(linear.bias[:, None], linear.weight, features)


def _squash(values: Tensor) -> Tensor:
    """Like asinh, at a fraction of its cost."""
    return values * (1 + values * values).rsqrt().sqrt()
