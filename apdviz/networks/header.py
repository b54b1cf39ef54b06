"""What a weights file says of itself. Reading this needs no PyTorch, so refusals are quick."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from apdviz.errors import InputError

FORMAT_VERSION = 1


class Header(NamedTuple):
    network: str  # "field" or "deepapd"
    size: dict[str, Any]

    @property
    def states(self) -> tuple[str, ...]:
        """Those that a DeepAPD is trained for."""
        return tuple(self.size.get("states", ()))


def read_header(path: Path) -> Header:
    try:
        with safe_open(path, "np") as stored:
            config = json.loads(stored.metadata()["apdviz"])
        version, header = config["format"], Header(config["network"], dict(config["size"]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise not_weights(path) from error
    if version > FORMAT_VERSION or header.network not in ("field", "deepapd"):
        raise InputError(f"{path} was trained by a newer apdviz. Upgrade to use it.")
    return header


def not_weights(path: Path) -> InputError:
    return InputError(f"{path} does not hold weights made by `apdviz train`.")
