"""Periodic Gaussian smoothing."""

import numpy as np
from numba import njit
from scipy import fft

from apdviz.grid.periodic import Grid, wavenumbers_squared
from apdviz.threads import thread_count


def smooth(grid: Grid, width: float) -> Grid:
    """Convolve with a Gaussian of standard deviation `width` Å, round in any cell."""
    if width == 0:
        return grid
    workers = thread_count()
    spectrum = fft.rfftn(grid.values, workers=workers)
    damping = wavenumbers_squared(grid.cell, grid.shape)
    damping *= -0.5 * width**2
    spectrum *= np.exp(damping, out=damping)
    del damping
    # In two steps, since `irfftn` would copy the spectrum.
    spectrum = fft.ifftn(spectrum, axes=(0, 1), overwrite_x=True, workers=workers)
    return Grid(grid.cell, fft.irfft(spectrum, grid.shape[2], workers=workers))


def blur(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Convolve along each axis with a Gaussian of `widths` voxels.

    For Boltzmann factors: they span twenty decades, and an FFT's rounding would drown the tails.
    """
    taps = []
    for width in widths:
        reach = int(np.ceil(2.5 * width))
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
        taps.append((weights / weights.sum()).astype(np.float32))
    return _convolve_axes(values, *taps)


@njit(nogil=True, cache=True, fastmath=True)
def _convolve_axes(
    values: np.ndarray, taps1: np.ndarray, taps2: np.ndarray, taps3: np.ndarray
) -> np.ndarray:
    n1, n2, n3 = values.shape
    planes = values.reshape(n1, n2 * n3)
    result = np.zeros((n1, n2 * n3), np.float32)
    first = np.empty(n2 * n3, np.float32)
    second = np.empty(n2 * n3, np.float32)
    # Each pass runs over one long contiguous stretch, so that it vectorises.
    padded = np.empty(max((n2 + len(taps2)) * n3, (n3 + len(taps3)) * n2), np.float32)
    for i in range(n1):
        first[:] = 0
        for t in range(len(taps1)):
            _add_scaled(first, planes[(i + t - len(taps1) // 2) % n1], taps1[t])
        for j in range(n2 + len(taps2)):
            row = (j - len(taps2) // 2) % n2
            for k in range(n3):
                padded[j * n3 + k] = first[row * n3 + k]
        second[:] = 0
        for t in range(len(taps2)):
            _add_scaled(second, padded[t * n3 :], taps2[t])
        for k in range(n3 + len(taps3)):
            column = (k - len(taps3) // 2) % n3
            for j in range(n2):
                padded[k * n2 + j] = second[j * n3 + column]
        first[:] = 0
        for t in range(len(taps3)):
            _add_scaled(first, padded[t * n2 :], taps3[t])
        for j in range(n2):
            for k in range(n3):
                result[i, j * n3 + k] = first[k * n2 + j]
    return result.reshape(n1, n2, n3)


@njit(nogil=True, cache=True, fastmath=True)
def _add_scaled(total: np.ndarray, values: np.ndarray, weight: float) -> None:
    for n in range(len(total)):
        total[n] += weight * values[n]
