"""DeepAPD-Field in PyTorch: its parameters, and the gradients of its convolutions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from apdviz.networks.field import SHELL_RADII, Field, FieldSize
from apdviz.networks.medium import Medium
from apdviz.networks.probes import Probes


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


class TrainableField(nn.Module):
    def __init__(self, size: FieldSize) -> None:
        super().__init__()
        self.size = size
        self.embed = nn.Linear(4, size.width)
        self.layers = nn.ModuleList(_Layer(size) for _ in range(size.layers))

    def forward(self, probes: Probes) -> Tensor:
        """Ln of the molecules at each probe."""
        medium = TorchMedium(probes, self.embed.weight.device)
        field = Field(dict(self.named_parameters()), self.size)
        return field.log_counts(medium, medium.array(probes.log_ideal))


class TorchMedium(Medium):
    xp = torch

    def __init__(self, probes: Probes, device: torch.device) -> None:
        self.device = device
        super().__init__(probes)

    def array(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def add_to(self, total: Tensor, values: Tensor) -> Tensor:
        return total + values

    def cast(self, values: Tensor, dtype: torch.dtype) -> Tensor:
        return values.to(dtype)

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list:
        return [task() for task in tasks]  # PyTorch has threads of its own

    def chunks(self) -> list[slice]:
        return [slice(None)]

    def at_wavenumbers(self, tables: Tensor) -> Tensor:
        return tables.index_select(1, self.k_index.flatten()).unflatten(1, self.k_index.shape)

    def convolve(self, values: Tensor, kernels: Tensor) -> Tensor:
        return _Convolve.apply(values, kernels, self)

    def spectrum(self, values: Tensor) -> Tensor:
        dense = values.new_zeros(len(values), int(np.prod(self.shape)))
        dense.index_copy_(1, self.index, values)
        return torch.fft.rfftn(dense.unflatten(1, self.shape), dim=(1, 2, 3))

    def at_probes(self, spectrum: Tensor, kernels: Tensor) -> Tensor:
        dense = torch.fft.irfftn(spectrum * kernels, self.shape, dim=(1, 2, 3))
        return dense.flatten(1).index_select(1, self.index)


class _Convolve(torch.autograd.Function):
    """An even kernel makes a convolution its own transpose, which autograd cannot know."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, kernels: Tensor, medium: TorchMedium) -> Tensor:
        spectrum = medium.spectrum(values)
        ctx.saved = (spectrum, kernels, medium)
        return medium.at_probes(spectrum, kernels)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        spectrum, kernels, medium = ctx.saved
        incoming = medium.spectrum(grads[0])
        kernel_grad = None
        if ctx.needs_input_grad[1]:
            kernel_grad = (incoming * spectrum.conj()).real / np.prod(medium.shape)
            # A real FFT keeps one of each pair of mirrored coefficients.
            kernel_grad[..., 1 : (medium.shape[2] + 1) // 2] *= 2
        return medium.at_probes(incoming, kernels), kernel_grad, None
