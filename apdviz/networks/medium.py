"""The fixed physics between probes: crowding, far attraction, and radial convolutions by FFT."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import fft

from apdviz.crystal.cell import volume, widths
from apdviz.forcefield.pair import CUTOFF, tail_integral
from apdviz.grid.periodic import wavenumbers_squared
from apdviz.networks.probes import Probes
from apdviz.threads import spans, thread_count, threads_for, together

CROWDING_RADIUS = 0.6  # σ; a ball this small holds at most one guest
FAR = 1.7  # σ; beyond this, guests are taken to attract one another as a mean field
TABLE_STEP = 0.02  # of kσ, in the tables of kernels
TABLE_K = np.arange(0, 60, TABLE_STEP)
SHELL_BLUR = 0.08  # σ
GAS_SHELLS = np.array([0.4, 0.75, 1.05, 1.4])  # σ
# As many voxels and probes at a time as stay in a processor's cache.
FFT_VOXELS, CHUNK = 250_000, 6_000
WORTH_A_THREAD = 1_500  # probes

Array = Any  # NumPy's, or in training PyTorch's


class Medium:
    """The fixed convolutions of one probe grid. Probes are the last axis of every array.

    This one computes with NumPy, so that a prediction need not wait for PyTorch to load.
    """

    xp: Any = np

    def __init__(self, probes: Probes) -> None:
        self.shape = probes.open.shape
        self.log_voxel = float(np.log(volume(probes.cell) / probes.open.size / probes.sigma**3))
        self.coldness = float(probes.epsilon / probes.temperature)
        k = np.sqrt(np.maximum(wavenumbers_squared(probes.cell, self.shape), 0)) * probes.sigma
        rows = np.minimum(np.rint(k / TABLE_STEP), len(TABLE_K) - 1)
        self.k_index = self.array(rows.astype(np.intp))
        by_line = probes.open.reshape(-1, self.shape[2])
        self._lines = np.flatnonzero(by_line.any(axis=1))
        self._in_lines = np.flatnonzero(by_line[self._lines])
        self.index = self.array(np.flatnonzero(probes.open))
        self.far = (
            self.array(_far_attraction(float(probes.sigma), bool(probes.tail))) * self.coldness
        )
        self.crowding = self.array(fft.rfftn(_crowding_kernel(probes)).real.copy())

    def array(self, values: np.ndarray) -> Array:
        return values

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list:
        return together(*tasks)

    def chunks(self) -> list[slice]:
        """The probes, in parts that can be worked on side by side."""
        count = len(self.index)
        threads = max(1, min(thread_count(), count // WORTH_A_THREAD))
        return spans(count, -(-count // (CHUNK * threads)) * threads)

    def convolve(self, values: Array, kernels: Array) -> Array:
        """Rows of values at the probes, each with its kernel's transform."""
        (n1, n2, n3), count = self.shape, len(values)
        # Only the lines that hold a probe are transformed along the last axis.
        lines = np.zeros((count, len(self._lines), n3), values.dtype)
        for flat, row in zip(lines.reshape(count, -1), values, strict=True):
            flat[self._in_lines] = row
        workers = threads_for(count * n1 * n2 * n3 // 2)
        lines = fft.rfft(lines, workers=workers)
        spectrum = np.zeros((count, n1, n2, lines.shape[2]), lines.dtype)
        spectrum.reshape(count, n1 * n2, -1)[:, self._lines] = lines
        spectrum = fft.fft2(spectrum, axes=(1, 2), overwrite_x=True, workers=workers)
        spectrum *= kernels
        spectrum = fft.ifft2(spectrum, axes=(1, 2), overwrite_x=True, workers=workers)
        lines = spectrum.reshape(count, n1 * n2, -1).take(self._lines, axis=1)
        return fft.irfft(lines, n3, workers=workers).reshape(count, -1).take(self._in_lines, axis=1)

    def convolve_radially(self, channels: Array, tables: Array) -> Array:
        """Each channel with its own kernel, given at `TABLE_K`."""
        groups = max(thread_count(), len(channels) * int(np.prod(self.shape)) // FFT_VOXELS)

        def convolved(group: slice) -> Array:
            return self.convolve(channels[group], self.at_wavenumbers(tables[group]))

        parts = spans(len(channels), min(groups, len(channels)))
        return self.xp.concatenate(self.run([partial(convolved, group) for group in parts]))

    def at_wavenumbers(self, tables: Array) -> Array:
        return tables.take(self.k_index, axis=1, mode="wrap")  # the quickest mode

    def saturate(self, log_count: Array) -> tuple[Array, Array]:
        """Let no small ball hold more than one guest. Also gives the ln of the factor taken off."""
        xp = self.xp
        # Double precision: deep sites ask for millions of guests, right beside shallow ones.
        nearby = self.convolve(xp.exp(self.cast(log_count, xp.float64))[None], self.crowding)[0]
        crowding = xp.log1p(self.cast(nearby, xp.float32).clip(min=0))
        return log_count - crowding, crowding

    def add_to(self, total: Array, values: Array) -> Array:
        """In place where it may be, for the sake of large cells."""
        return np.add(total, values, out=total)

    def cast(self, values: Array, dtype: Any) -> Array:
        return values.astype(dtype)


def _crowding_kernel(probes: Probes) -> np.ndarray:
    """Flat on top, so that a lone site fills to exactly one. Built in real space to stay >= 0."""
    shape = probes.open.shape
    radius, steps = CROWDING_RADIUS * probes.sigma, probes.cell / np.array(shape)[:, None]
    reach = np.ceil(2.1 * radius / widths(probes.cell) * shape).astype(int)
    i, j, k = np.ix_(*(np.arange(-n, n + 1) for n in reach))
    squared = sum((i * a + j * b + k * c) ** 2 for a, b, c in steps.T / radius)
    index = (i % shape[0] * shape[1] + j % shape[1]) * shape[2] + k % shape[2]
    return np.bincount(index.ravel(), np.exp(-(np.ravel(squared) ** 2)), probes.open.size).reshape(
        shape
    )


@lru_cache(maxsize=8)
def _far_attraction(sigma: float, tail: bool) -> np.ndarray:
    """The pair potential beyond `FAR`, with cutoff and tail: its transform at `TABLE_K`, ε σ³."""
    edges = np.linspace(FAR - 0.3, max(CUTOFF / sigma, FAR), 49)
    r = (edges[1:] + edges[:-1]) / 2
    onset = np.clip((r - FAR) / 0.6 + 0.5, 0, 1)
    shells = 4 * (r**-12 - r**-6) * onset * 4 * np.pi * r**2 * np.diff(edges)
    table_k = np.arange(0, 12, 0.05)
    far = np.interp(TABLE_K, table_k, np.sinc(table_k[:, None] * r / np.pi) @ shells, right=0)
    far[0] += tail * tail_integral(1.0, sigma) / sigma**3
    return far[None].astype(np.float32)


def shell_tables(radii: np.ndarray) -> np.ndarray:
    """The transforms, at `TABLE_K`, of soft shells of those radii in σ."""
    shells = np.sinc(radii[:, None] * TABLE_K / np.pi) * np.exp(-0.5 * (SHELL_BLUR * TABLE_K) ** 2)
    return shells.astype(np.float32)


def capped_gas(probes: Probes) -> np.ndarray:
    """The ideal gas, cut until no small ball holds two guests. A row for each probe:

    ln of its density per Å³, ln of the cut, and its mean per σ³ on each of `GAS_SHELLS`.
    """
    medium = Medium(probes)
    log_count, crowding = medium.saturate(probes.log_ideal)
    log_density = log_count - medium.log_voxel
    density = np.tile(np.exp(log_density), (len(GAS_SHELLS), 1))
    around = medium.convolve_radially(density, shell_tables(GAS_SHELLS))
    return np.column_stack([log_density - 3 * float(np.log(probes.sigma)), crowding, *around])
