"""Between the fine grid and the coarse one, which has every third point along each axis."""

import numpy as np
from numba import njit

from apdviz.grid.periodic import BLOCK
from apdviz.threads import in_slabs

TINY = np.float32(1e-36)
REFINEMENTS = 3
_TENT = np.array([1, 2, 3, 2, 1], np.float32) / 3  # from two points before to two after
_BOX = np.array([0, 0, 1, 1, 1], np.float32)


def deposit(fine: np.ndarray) -> np.ndarray:
    """Share each value among the eight nearest coarse points. Keeps sum and centre of mass."""
    return _gather(fine, _TENT)


def block_sums(fine: np.ndarray) -> np.ndarray:
    """Sums over blocks: block (i, j, k) starts at fine point (3i, 3j, 3k)."""
    return _gather(fine, _BOX)


def spread_blocks(coarse: np.ndarray) -> np.ndarray:
    """Each block's value at all of its fine points."""
    return coarse.repeat(BLOCK, 0).repeat(BLOCK, 1).repeat(BLOCK, 2)


def modulate(weight: np.ndarray, factor: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The fine `weight` times the coarse `factor`, interpolated: the transpose of `deposit`."""
    in_slabs(lambda start, stop: _modulate(weight, factor, out, start, stop), len(out), out.size)
    return out


def refine(weight: np.ndarray, target: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with `weight` times a smooth factor, so that it deposits `target`.

    Returns the factor. Interpolating once would blur it; further passes undo that.
    """
    factor, fine = np.ones_like(target), weight
    for _ in range(REFINEMENTS):
        factor *= target / (deposit(fine) + TINY)
        fine = modulate(weight, factor, out)
    return factor


def _gather(fine: np.ndarray, taps: np.ndarray) -> np.ndarray:
    fine = np.ascontiguousarray(fine, np.float32)
    coarse = np.empty([n // BLOCK for n in fine.shape], np.float32)
    in_slabs(lambda *span: _gather_planes(fine, taps, coarse, *span), len(coarse), fine.size)
    return coarse


@njit(inline="always", fastmath=True)
def _mix_rows(rows: np.ndarray, centre: int, taps: np.ndarray, out: np.ndarray) -> None:
    a, b, c = rows[centre - 2], rows[centre - 1], rows[centre]  # negative indices wrap
    d, e = rows[centre + 1], rows[centre + 2]
    ta, tb, tc, td, te = taps[0], taps[1], taps[2], taps[3], taps[4]
    for n in range(len(out)):
        out[n] = ta * a[n] + tb * b[n] + tc * c[n] + td * d[n] + te * e[n]


@njit(nogil=True, cache=True, fastmath=True)
def _gather_planes(
    fine: np.ndarray, taps: np.ndarray, coarse: np.ndarray, start: int, stop: int
) -> None:
    n1, n2, n3 = fine.shape
    plane, row = np.empty(n2 * n3, np.float32), np.empty(n3, np.float32)
    planes, rows = fine.reshape(n1, n2 * n3), plane.reshape(n2, n3)
    for i in range(start, stop):
        _mix_rows(planes, BLOCK * i, taps, plane)
        for j in range(coarse.shape[1]):
            _mix_rows(rows, BLOCK * j, taps, row)
            for k in range(coarse.shape[2]):
                total = np.float32(0)
                for t in range(5):
                    total += taps[t] * row[BLOCK * k + t - 2]
                coarse[i, j, k] = total


@njit(nogil=True, cache=True, fastmath=True)
def _modulate(
    weight: np.ndarray, factor: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    m1, m2, m3 = factor.shape
    lines = np.empty((m2, BLOCK * m3), np.float32)  # interpolated along the first and last axes
    for i in range(start, stop):
        past = np.float32(i % BLOCK / BLOCK)
        here, there = factor[i // BLOCK], factor[(i // BLOCK + 1) % m1]
        for j in range(m2):
            upper = (1 - past) * here[j, 0] + past * there[j, 0]
            for k in range(m3 - 1, -1, -1):
                lower = (np.float32(1) - past) * here[j, k] + past * there[j, k]
                for t in range(BLOCK):
                    lines[j, BLOCK * k + t] = _between(lower, upper, np.float32(t / BLOCK))
                upper = lower
        for j in range(BLOCK * m2):
            past = np.float32(j % BLOCK / BLOCK)
            first, second = lines[j // BLOCK], lines[(j // BLOCK + 1) % m2]
            given, filled = weight[i, j], out[i, j]
            for k in range(len(filled)):
                filled[k] = given[k] * _between(first[k], second[k], past)


@njit(inline="always")
def _between(first: np.float32, second: np.float32, past: np.float32) -> np.float32:
    """Not as first + past · (second − first): they may be twenty decades apart."""
    return (np.float32(1) - past) * np.float32(first) + past * second
