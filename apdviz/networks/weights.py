"""Weights on disk: one safetensors file, with the network's size in its metadata."""

import json
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from apdviz.errors import InputError
from apdviz.networks.field import FieldNetwork, FieldSize
from apdviz.storage import atomic_write

FORMAT_VERSION = 1


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def save_network(network: FieldNetwork, path: Path, training: dict) -> None:
    """`training` records how the weights came about."""
    config = {"format": FORMAT_VERSION, "network": "field", "size": asdict(network.size)}
    metadata = {"apdviz": json.dumps(config | {"training": training})}
    with atomic_write(path) as stream:
        stream.write(save(network.state_dict(), metadata))


def read_network(path: Path) -> FieldNetwork:
    try:
        with safe_open(path, "pt") as stored:
            config = json.loads(stored.metadata()["apdviz"])
            if config["format"] > FORMAT_VERSION:
                raise InputError(f"{path} was trained by a newer apdviz. Upgrade to use it.")
            network = FieldNetwork(FieldSize(**config["size"]))
            network.load_state_dict({key: stored.get_tensor(key) for key in stored.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} does not hold weights made by `apdviz train`.") from error
    return network.to(best_device())


def cached_network(path: Path) -> FieldNetwork:
    """Shared between callers, for prediction only."""
    return _read_once(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _read_once(path: Path, _modified: int) -> FieldNetwork:
    return read_network(path).eval().requires_grad_(False)
