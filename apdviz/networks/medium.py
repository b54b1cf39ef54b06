"""The fixed physics between probes: crowding, far attraction, and radial convolutions by FFT."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from apdviz.crystal.cell import volume, widths
from apdviz.forcefield.pair import CUTOFF, tail_integral
from apdviz.grid.periodic import wavenumbers_squared
from apdviz.networks.probes import Probes

CROWDING_RADIUS = 0.6  # σ; a ball this small holds at most one guest
FAR = 1.7  # σ; beyond this, guests are taken to attract one another as a mean field
TABLE_STEP = 0.02  # of kσ, in the tables of kernels
TABLE_K = np.arange(0, 60, TABLE_STEP)
SHELL_BLUR = 0.08  # σ
GAS_SHELLS = np.array([0.4, 0.75, 1.05, 1.4])  # σ
FFT_VOXELS = 400_000  # transformed at a time, so that they stay in a processor's cache


class Medium:
    """The fixed convolutions of one probe grid. Probes are the last axis of every tensor."""

    def __init__(self, probes: Probes, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        self.shape = probes.open.shape
        self.index = tensor(np.flatnonzero(probes.open))
        self.log_voxel = float(np.log(volume(probes.cell) / probes.open.size / probes.sigma**3))
        self.coldness = float(probes.epsilon / probes.temperature)
        k = np.sqrt(np.maximum(wavenumbers_squared(probes.cell, self.shape), 0)) * probes.sigma
        self.k_shape = k.shape
        self.k_index = tensor(np.minimum(np.rint(k / TABLE_STEP), len(TABLE_K) - 1).ravel()).long()
        far = _far_attraction(k, probes) * self.coldness
        self.far = tensor(far.astype(np.float32))
        self.crowding = torch.fft.rfftn(tensor(_crowding_kernel(probes))).real

    def convolve(self, values: Tensor, kernel: Tensor) -> Tensor:
        return _Convolve.apply(values, kernel, self)

    def convolve_radially(self, channels: Tensor, tables: Tensor) -> Tensor:
        """Each channel with its own kernel, given at `TABLE_K`."""
        group = max(1, FFT_VOXELS // int(np.prod(self.shape)))
        return torch.cat(
            [
                self.convolve(some, table.index_select(1, self.k_index).unflatten(1, self.k_shape))
                for some, table in zip(channels.split(group), tables.split(group), strict=True)
            ]
        )

    def spectrum(self, values: Tensor) -> Tensor:
        dense = values.new_zeros(*values.shape[:-1], int(np.prod(self.shape)))
        dense.index_copy_(-1, self.index, values)
        return torch.fft.rfftn(dense.unflatten(-1, self.shape), dim=(-3, -2, -1))

    def at_probes(self, spectrum: Tensor, kernel: Tensor) -> Tensor:
        dense = torch.fft.irfftn(spectrum * kernel, self.shape, dim=(-3, -2, -1))
        return dense.flatten(-3).index_select(-1, self.index)

    def saturate(self, log_count: Tensor) -> tuple[Tensor, Tensor]:
        """Let no small ball hold more than one guest. Also gives the ln of the factor taken off."""
        # Double precision: deep sites ask for millions of guests, right beside shallow ones.
        nearby = self.convolve(log_count.double().exp(), self.crowding)
        crowding = nearby.clamp(min=0).log1p().float()
        return log_count - crowding, crowding


class _Convolve(torch.autograd.Function):
    """An even kernel makes a convolution its own transpose, which autograd cannot know."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, kernel: Tensor, medium: Medium) -> Tensor:
        spectrum = medium.spectrum(values)
        ctx.saved = (spectrum, kernel, medium)
        return medium.at_probes(spectrum, kernel)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        spectrum, kernel, medium = ctx.saved
        incoming = medium.spectrum(grads[0])
        kernel_grad = None
        if ctx.needs_input_grad[1]:
            kernel_grad = (incoming * spectrum.conj()).real / np.prod(medium.shape)
            # A real FFT keeps one of each pair of mirrored coefficients.
            kernel_grad[..., 1 : (medium.shape[2] + 1) // 2] *= 2
        return medium.at_probes(incoming, kernel), kernel_grad, None


def _crowding_kernel(probes: Probes) -> np.ndarray:
    """Flat on top, so that a lone site fills to exactly one. Built in real space to stay >= 0."""
    shape = np.array(probes.open.shape)
    radius = CROWDING_RADIUS * probes.sigma
    reach = np.ceil(2.1 * radius / widths(probes.cell) * shape).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    squared = (((offsets / shape) @ probes.cell) ** 2).sum(axis=1)
    index = np.ravel_multi_index(offsets.T, probes.open.shape, mode="wrap")
    return np.bincount(index, np.exp(-((squared / radius**2) ** 2)), shape.prod()).reshape(shape)


def _far_attraction(k: np.ndarray, probes: Probes) -> np.ndarray:
    """The transform of the pair potential beyond `FAR`, in ε σ³. It carries cutoff and tail."""
    edges = np.linspace(FAR - 0.3, max(CUTOFF / probes.sigma, FAR), 49)
    r = (edges[1:] + edges[:-1]) / 2
    onset = np.clip((r - FAR) / 0.6 + 0.5, 0, 1)
    shells = 4 * (r**-12 - r**-6) * onset * 4 * np.pi * r**2 * np.diff(edges)
    table_k = np.arange(0, 12, 0.05)
    far = np.interp(k, table_k, np.sinc(table_k[:, None] * r / np.pi) @ shells, right=0)
    if probes.tail:
        far[0, 0, 0] += tail_integral(1.0, probes.sigma) / probes.sigma**3
    return far


def shell_tables(radii: np.ndarray) -> Tensor:
    """The transforms, at `TABLE_K`, of soft shells of those radii in σ."""
    shells = np.sinc(radii[:, None] * TABLE_K / np.pi) * np.exp(-0.5 * (SHELL_BLUR * TABLE_K) ** 2)
    return torch.tensor(shells).float()


def capped_gas(probes: Probes) -> np.ndarray:
    """The ideal gas, cut until no small ball holds two guests. A row for each probe:

    ln of its density per Å³, ln of the cut, and its mean per σ³ on each of `GAS_SHELLS`.
    """
    medium = Medium(probes, torch.device("cpu"))
    log_count, crowding = medium.saturate(torch.as_tensor(probes.log_ideal))
    log_density = log_count - medium.log_voxel
    around = medium.convolve_radially(
        log_density.exp().expand(len(GAS_SHELLS), -1), shell_tables(GAS_SHELLS)
    )
    return torch.stack([log_density - 3 * np.log(probes.sigma), crowding, *around], dim=1).numpy()
