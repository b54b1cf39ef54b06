"""Weights on disk: one safetensors file, with the network's kind and size in its metadata."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from apdviz.errors import InputError
from apdviz.networks.field import FieldSize
from apdviz.networks.header import FORMAT_VERSION, not_weights, read_header
from apdviz.networks.trainable_field import TrainableField
from apdviz.storage import atomic_write


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def save_network(network: Any, path: Path, training: dict) -> None:
    """`training` records how the weights came about."""
    kind = "field" if isinstance(network, TrainableField) else "deepapd"
    config = {"format": FORMAT_VERSION, "network": kind, "size": asdict(network.size)}
    metadata = {"apdviz": json.dumps(config | {"training": training})}
    with atomic_write(path) as stream:
        stream.write(save(network.state_dict(), metadata))


def read_network(path: Path) -> Any:
    header = read_header(path)
    network: torch.nn.Module
    try:
        if header.network == "field":
            network = TrainableField(FieldSize(**header.size))
        else:
            from apdviz.networks.deepapd import DeepAPD, DeepAPDSize  # torch-geometric is slow

            network = DeepAPD(replace(DeepAPDSize(**header.size), states=header.states))
        network.load_state_dict(load_file(path))
    except (TypeError, RuntimeError) as error:
        raise not_weights(path) from error
    return network.to(best_device())


def starting_network(kind: type, size: Any, start: Path | None, seed: int) -> Any:
    """A new network of that size, or else the one in `start`."""
    torch.manual_seed(seed)
    network = read_network(start) if start else kind(size).to(best_device())
    if not isinstance(network, kind):
        raise InputError(f"{start} holds the other network. Give --network to match it.")
    return network
