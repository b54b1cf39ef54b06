"""DeepAPD-Field: probes pass messages to one another, as radial convolutions done by FFT.

Lengths are in units of the guest's σ and energies in kT, so one network serves every guest.
The code runs on NumPy arrays to predict and on PyTorch tensors to train; the medium says which.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from apdviz.networks.medium import Array, Medium, shell_tables

SHELL_RADII = np.linspace(0, 2.4, 21)  # σ
_SHELLS = shell_tables(SHELL_RADII)


@dataclass(frozen=True)
class FieldSize:
    width: int = 48
    layers: int = 8
    channels: int = 8


@dataclass(frozen=True)
class _Linear:
    weight: Array
    bias: Array

    def __call__(self, features: Array) -> Array:
        result = self.weight @ features
        result += self.bias[:, None]
        return result


class _Layer(NamedTuple):
    gate: _Linear
    shell_weights: Array
    read: Array
    hidden: _Linear
    update: Array
    step: _Linear


class Field:
    def __init__(self, parameters: Mapping[str, Array], size: FieldSize) -> None:
        """Raises KeyError unless the parameters are just those of a network of that size."""
        left, width, channels = dict(parameters), size.width, size.channels

        def take(name: str, *shape: int) -> Array:
            if (found := left.pop(name)).shape != shape:
                raise KeyError(name)
            return found

        def linear(name: str, inputs: int, outputs: int) -> _Linear:
            return _Linear(take(f"{name}.weight", outputs, inputs), take(f"{name}.bias", outputs))

        self.embed = linear("embed", 4, width)
        self.layers = [
            _Layer(
                linear(f"{name}.gate", width, channels),
                take(f"{name}.shell_weights", channels, len(SHELL_RADII)),
                take(f"{name}.read.weight", width, channels + 4),
                linear(f"{name}.hidden", width, width),
                take(f"{name}.update.weight", width, width),
                linear(f"{name}.step", width, 3),
            )
            for name in (f"layers.{n}" for n in range(size.layers))
        ]
        if left:
            raise KeyError(*left)

    def log_counts(self, medium: Medium, log_ideal: Array) -> Array:
        """Ln of the molecules at each probe."""
        xp = medium.xp
        log_count, crowding = first = medium.saturate(log_ideal)
        learned = xp.zeros_like(log_ideal)
        start = [_squashed(medium, log_ideal), _squashed(medium, log_count), xp.asinh(crowding)]
        inputs = xp.stack([*start, learned + (3 * medium.coldness - 1.5)])
        embedded = self.embed(inputs)  # in one block, which goes back to the system whole
        features = [embedded[:, chunk] for chunk in medium.chunks()]
        saturated: Callable[[], tuple] = partial(tuple, first)
        for layer in self.layers:
            features, learned, attraction = _run_layer(layer, medium, features, learned, saturated)
            saturated = partial(medium.saturate, log_ideal + learned + attraction)
        return saturated()[0]


def _run_layer(
    layer: _Layer, medium: Medium, features: Sequence[Array], learned: Array, saturated: Callable
) -> tuple[list[Array], Array, Array]:
    """The new features by chunk, the learned change in ln(density), and the far attraction."""
    xp = medium.xp
    # Saturating is one long task, so the gates, which need only the features, are made beside it.
    (log_count, crowding), *gates = medium.run(
        [saturated, *(partial(_gates, xp, layer, part) for part in features)]
    )
    density = xp.exp(log_count - medium.log_voxel)
    heard = medium.convolve_radially(
        xp.concatenate([xp.concatenate(gates, axis=1) * density, density[None]]),
        xp.concatenate([layer.shell_weights @ medium.array(_SHELLS), -medium.far]),
    )
    messages, attraction = heard[:-1], heard[-1]
    state = xp.stack([_squashed(medium, log_count), xp.log1p(crowding), learned / 3, attraction])
    told = [[x[..., c] for x in (messages, state, crowding, learned)] for c in medium.chunks()]
    # One product for the hidden layer, bias and all, and halved for the tanh.
    parts = [layer.hidden.weight, layer.read, layer.hidden.bias[:, None]]
    half_hidden = xp.concatenate(parts, axis=1) / 2
    updates = [
        partial(_update, medium, layer, half_hidden, own, *given)
        for own, given in zip(features, told, strict=True)
    ]
    updated, steps = zip(*medium.run(updates), strict=True)
    return list(updated), learned + xp.concatenate(steps), attraction


def _squashed(medium: Medium, log_count: Array) -> Array:
    return medium.xp.log1p(medium.xp.exp(log_count + (4 - medium.log_voxel))) / 3 - 1


def _gates(xp: Any, layer: _Layer, features: Array) -> Array:
    """From 0 to 2. They split the density into channels."""
    return 1 + xp.tanh(layer.gate(features) / 2)


def _update(
    medium: Medium,
    layer: _Layer,
    half_hidden: Array,
    features: Array,
    messages: Array,
    state: Array,
    crowding: Array,
    learned: Array,
) -> tuple[Array, Array]:
    """Each probe on its own: its new features, and the step in its log density."""
    xp = medium.xp
    # Like asinh, at a fraction of its cost.
    squashed = 2 * messages / xp.sqrt(xp.sqrt(1 / 16 + messages * messages))
    half = half_hidden @ xp.concatenate([features, squashed, state, xp.ones_like(state[:1])])
    activated = half * (1 + xp.tanh(half))  # SiLU
    updated = medium.add_to(features, layer.update @ activated)
    # Vanishes with the density around, so the Henry limit is exact.
    company = 1 - xp.exp(-8 * (abs(messages).mean(0) + crowding))
    # Emptying a deep site takes a step as large as its crowding.
    plain, by_crowding, undo = layer.step(updated)
    return updated, company * (plain + by_crowding * crowding / 4 + xp.tanh(undo) * learned / 2)
