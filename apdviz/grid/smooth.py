"""Periodic Gaussian smoothing."""

import numpy as np
from numba import njit
from scipy import fft

from apdviz.grid.periodic import Grid, wavenumbers_squared
from apdviz.threads import in_slabs, spans, thread_map, threads_for


def smooth(grid: Grid, width: float) -> Grid:
    """Convolve with a Gaussian of standard deviation `width` Å, round in any cell."""
    if width == 0:
        return grid
    workers = threads_for(grid.values.size)
    spectrum = fft.rfftn(grid.values, workers=workers)

    def damp(planes: slice) -> None:
        damping = wavenumbers_squared(grid.cell, grid.shape, planes)
        damping *= -0.5 * width**2
        spectrum[planes] *= np.exp(damping, out=damping)

    # A few planes at a time, which stay in a processor's cache.
    thread_map(damp, spans(len(spectrum), min(len(spectrum), 1 + spectrum.size // 150_000)))
    # In two steps, since `irfftn` would copy the spectrum.
    spectrum = fft.ifftn(spectrum, axes=(0, 1), overwrite_x=True, workers=workers)
    return Grid(grid.cell, fft.irfft(spectrum, grid.shape[2], workers=workers))


def blur(values: np.ndarray, widths: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Convolve along each axis with a Gaussian of `widths` voxels.

    For Boltzmann factors: they span twenty decades, and an FFT's rounding would drown the tails.
    """
    taps = []
    for width in widths:
        weights = np.exp(-0.5 * (np.arange(np.ceil(2.5 * width) + 1) / width) ** 2)
        taps.append((weights / (2 * weights.sum() - 1)).astype(np.float32))
    result = np.empty(values.shape, np.float32) if out is None else out
    in_slabs(lambda *span: _convolve_axes(values, result, *taps, *span), len(values), values.size)
    return result


@njit(nogil=True, cache=True, fastmath=True)
def _convolve_axes(
    values: np.ndarray,
    result: np.ndarray,
    taps1: np.ndarray,
    taps2: np.ndarray,
    taps3: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """The taps run from the centre outward."""
    n1, n2, n3 = values.shape
    planes, margin2, margin3 = values.reshape(n1, n2 * n3), len(taps2) - 1, len(taps3) - 1
    width = n3 + 2 * margin3
    # A plane has periodic margins, so that each pass is one long stretch and vectorises.
    tall, wide = np.empty((n2 + 2 * margin2) * n3, np.float32), np.empty(n2 * width, np.float32)
    summed = np.empty(n2 * width, np.float32)
    for i in range(start, stop):
        middle = tall[margin2 * n3 : (margin2 + n2) * n3]
        _scale(middle, planes[i], taps1[0])
        for t in range(1, len(taps1)):
            _add_pair(middle, planes[(i - t) % n1], planes[(i + t) % n1], taps1[t])
        _wrap_margins(tall, margin2 * n3)
        _convolve_along(summed[: n2 * n3], tall, taps2, n3)
        for j in range(n2):
            row = wide[j * width : (j + 1) * width]
            _scale(row[margin3 : margin3 + n3], summed[j * n3 :], np.float32(1))
            _wrap_margins(row, margin3)
        _convolve_along(summed[: n2 * width - 2 * margin3], wide, taps3, 1)
        for j in range(n2):
            _scale(result[i, j], summed[j * width :], np.float32(1))


@njit(inline="always")
def _wrap_margins(padded: np.ndarray, margin: int) -> None:
    """Outward, so that a margin may be wider than what it repeats."""
    period = np.uint64(len(padded) - 2 * margin)
    for n in range(margin):
        before, after = np.uint64(margin - 1 - n), np.uint64(margin + n)
        padded[before], padded[after + period] = padded[before + period], padded[after]


@njit(inline="always")
def _convolve_along(total: np.ndarray, padded: np.ndarray, taps: np.ndarray, stride: int) -> None:
    centre = (len(taps) - 1) * stride
    _scale(total, padded[centre:], taps[0])
    for t in range(1, len(taps)):
        _add_pair(total, padded[centre - t * stride :], padded[centre + t * stride :], taps[t])


@njit(inline="always")
def _scale(total: np.ndarray, values: np.ndarray, weight: np.float32) -> None:
    for n in range(len(total)):
        total[n] = weight * values[n]


@njit(inline="always")
def _add_pair(total: np.ndarray, first: np.ndarray, second: np.ndarray, weight: float) -> None:
    for n in range(len(total)):
        total[n] += weight * (first[n] + second[n])
