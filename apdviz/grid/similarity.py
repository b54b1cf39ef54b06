"""Tanimoto similarity of arrays on one grid. Each is first scaled to sum 1."""

import numpy as np
from numba import njit

from apdviz.threads import in_slabs

STRETCH = 2_048  # values at a time, so that each array is fetched from memory once


def overlaps(*arrays: np.ndarray) -> np.ndarray:
    """The dot products of every pair of arrays scaled to sum 1, in double precision."""
    kind = np.result_type(*arrays)
    flat = tuple(np.ascontiguousarray(array, kind).ravel() for array in arrays)
    # By stretch, so that the result does not depend on the number of threads.
    parts = np.zeros((-(-len(flat[0]) // STRETCH), len(flat), len(flat) + 1))
    in_slabs(lambda *span: _add_products(flat, parts, *span), len(parts), len(flat[0]))
    totals = parts.sum(axis=0)
    sums = np.where(totals[:, -1], totals[:, -1], np.inf)
    return totals[:, :-1] / np.outer(sums, sums)


def tanimoto_of(ab: float, aa: float, bb: float) -> float:
    return float(ab / (aa + bb - ab)) if ab else 0.0


def tanimoto(a: np.ndarray, b: np.ndarray) -> float:
    (aa, ab), (_, bb) = overlaps(a, b)
    return tanimoto_of(ab, aa, bb)


def noise_free_tanimoto(a: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Against the map that two independent raw histograms both sample.

    Their noise is uncorrelated, so it drops out of every product. May pass 1 by chance.
    """
    products = overlaps(a, first, second)
    return tanimoto_of(products[0, 1:].mean(), products[0, 0], products[1, 2])


@njit(nogil=True, cache=True, fastmath=True)
def _add_products(arrays: tuple, parts: np.ndarray, start: int, stop: int) -> None:
    """For each stretch and array: its product with each array, then its sum."""
    for part in range(start, stop):
        for row in range(len(arrays)):
            a = arrays[row][part * STRETCH : (part + 1) * STRETCH]
            for column in range(row + 1):
                b = arrays[column][part * STRETCH : (part + 1) * STRETCH]
                product = total = 0.0
                for n in range(len(a)):
                    product += np.float64(a[n]) * b[n]
                    total += a[n]
                parts[part, row, column] = parts[part, column, row] = product
                parts[part, row, -1] = total
