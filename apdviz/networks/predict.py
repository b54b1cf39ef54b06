"""Running a network, with PyTorch loaded only then."""

from pathlib import Path

import numpy as np

from apdviz.errors import OutOfRangeError
from apdviz.networks.probes import Probes
from apdviz.networks.scope import is_too_deep


def predict_counts(probes: Probes, weights: Path) -> np.ndarray:
    """The molecules at each probe."""
    if is_too_deep(probes):
        raise OutOfRangeError(
            "This framework binds the guest more strongly than any that DeepAPD-Field is "
            "trained for."
        )
    import torch  # takes over a second, so not before it is sure to be needed

    from apdviz.networks.weights import cached_network

    with torch.inference_mode():
        return cached_network(weights)(probes).double().exp().cpu().numpy()
