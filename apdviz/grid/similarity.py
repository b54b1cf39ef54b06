"""Tanimoto similarity of arrays on one grid. Each is first scaled to sum 1."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath=True)
def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    product = sum_a = sum_b = 0.0
    for n in range(len(a)):
        product += np.float64(a[n]) * b[n]
        sum_a += a[n]
        sum_b += b[n]
    return product / (sum_a * sum_b) if sum_a * sum_b else 0.0


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """The dot product of two arrays scaled to sum 1, in double precision and without a copy."""
    return _overlap(a.ravel(), b.ravel())


def tanimoto_of(ab: float, aa: float, bb: float) -> float:
    return ab / (aa + bb - ab) if ab else 0.0


def tanimoto(a: np.ndarray, b: np.ndarray) -> float:
    return tanimoto_of(overlap(a, b), overlap(a, a), overlap(b, b))


def noise_free_tanimoto(a: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Against the map that two independent raw histograms both sample.

    Their noise is uncorrelated, so it drops out of every product. May pass 1 by chance.
    """
    ab = (overlap(a, first) + overlap(a, second)) / 2
    return tanimoto_of(ab, overlap(a, a), overlap(first, second))
