"""Running a network. Only DeepAPD loads PyTorch, which takes over a second."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from apdviz.crystal.framework import Framework
from apdviz.errors import InputError, OutOfRangeError
from apdviz.forcefield.landscape import Landscape
from apdviz.networks.field import Field, FieldSize
from apdviz.networks.header import not_weights, read_header
from apdviz.networks.medium import Medium, capped_gas
from apdviz.networks.probes import Probes
from apdviz.networks.scope import is_too_deep, trained_state
from apdviz.threads import serial_blas, thread_count, thread_map

SIDE_BY_SIDE = 1_000_000  # the most probes in memory, if each thread makes a pass of its own


def _network(weights: Path) -> Any:
    return _read_once(weights, weights.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _read_once(weights: Path, _modified: int) -> Any:
    if (header := read_header(weights)).network == "deepapd":
        from apdviz.networks.weights import read_network

        return read_network(weights).eval().requires_grad_(False)
    try:
        return Field(load_file(weights), FieldSize(**header.size))
    except (KeyError, TypeError) as error:
        raise not_weights(weights) from error


@contextmanager
def _deepapd(weights: Path) -> Iterator[Any]:
    import torch

    with torch.inference_mode():
        yield _network(weights)


def predict_counts(probes: Probes, weights: Path, shifts: Sequence[float] = (0.0,)) -> list:
    """DeepAPD-Field: the molecules at each probe, for each shift in ln(fugacity)."""
    if is_too_deep(probes, max(shifts)):
        raise OutOfRangeError(
            "This framework binds the guest more strongly than any that DeepAPD-Field is "
            "trained for."
        )
    field, medium = _network(weights), Medium(probes)

    def counts(shift: float) -> np.ndarray:
        return np.exp(field.log_counts(medium, probes.log_ideal + np.float32(shift)), dtype=float)

    with serial_blas():
        if len(probes.log_ideal) * thread_count() > SIDE_BY_SIDE:
            return list(map(counts, shifts))
        return thread_map(counts, shifts)


def predict_shape(landscape: Landscape, weights: Path, batch: int | None = None) -> np.ndarray:
    """DeepAPD: the map on the landscape's grid, in any scale."""
    header, framework = read_header(weights), landscape.framework
    state = trained_state(landscape.conditions, header.states)
    with _deepapd(weights) as network:
        if header.size["constrained"]:
            probes = Probes.of(landscape)
            logs = network.predict(framework, probes.frac, state, capped_gas(probes), batch)
            shares = np.exp(logs - logs.max())
            return probes.refine(landscape, shares / shares.sum())
        # As published: a probe in every voxel.
        shape = landscape.energy.shape
        frac = np.indices(shape, np.float32).reshape(3, -1).T / np.array(shape, np.float32)
        logs = network.predict(framework, frac, state, np.empty((len(frac), 0)), batch)
    values = np.exp(logs - logs.max()).reshape(shape)
    return values * (landscape.weight > 0) if landscape.conditions.block_pockets else values


def embed_points(framework: Framework, frac: np.ndarray, weights: Path | None) -> np.ndarray:
    """DeepAPD's description (points, width) of the surroundings of fractional positions."""
    if weights is None or read_header(weights).network != "deepapd":
        raise InputError("Only DeepAPD has embeddings. Choose deepapd, or weights of that network.")
    with _deepapd(weights) as network:
        batches = [each.cpu().numpy() for each in network.embed(framework, frac)]
        return np.concatenate([np.empty((0, network.size.width), np.float32), *batches])
