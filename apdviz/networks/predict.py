"""Running a network, with PyTorch loaded only then."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.errors import InputError, OutOfRangeError
from apdviz.forcefield.landscape import Landscape
from apdviz.networks.header import read_header
from apdviz.networks.probes import Probes
from apdviz.networks.scope import is_too_deep, trained_state


@contextmanager
def _loaded(weights: Path) -> Iterator[Any]:
    import torch  # takes over a second, so not before it is sure to be needed

    from apdviz.networks.weights import cached_network

    with torch.inference_mode():
        yield cached_network(weights)


def predict_counts(probes: Probes, weights: Path) -> np.ndarray:
    """DeepAPD-Field: the molecules at each probe."""
    if is_too_deep(probes):
        raise OutOfRangeError(
            "This framework binds the guest more strongly than any that DeepAPD-Field is "
            "trained for."
        )
    with _loaded(weights) as network:
        return network(probes).double().exp().cpu().numpy()


def predict_shape(landscape: Landscape, weights: Path, batch: int | None = None) -> np.ndarray:
    """DeepAPD: the map on the landscape's grid, in any scale."""
    header, framework = read_header(weights), landscape.framework
    state = trained_state(landscape.conditions, header.states)
    with _loaded(weights) as network:
        if header.size["constrained"]:
            from apdviz.networks.medium import capped_gas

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
    with _loaded(weights) as network:
        batches = [each.cpu().numpy() for each in network.embed(framework, frac)]
        return np.concatenate([np.empty((0, network.size.width), np.float32), *batches])
