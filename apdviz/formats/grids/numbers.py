"""Millions of numbers to and from text, several times faster than NumPy does it."""

from typing import BinaryIO

import numpy as np
from numba import njit

from apdviz.errors import InputError

POWERS = 10.0 ** np.arange(-300, 301)
FIELD = 13  # bytes of " 1.23456E-07", right-aligned


def parse_numbers(data: bytes, start: int, count: int) -> tuple[np.ndarray, int]:
    """`count` numbers from byte `start` on, and the position after the last."""
    if count > (len(data) - start + 1) // 2:
        raise InputError(f"The file is cut off: it is too short to hold {count:,} values.")
    values = np.empty(count, np.float32)
    found, end = _parse(np.frombuffer(data, np.uint8), start, values, POWERS)
    if found < count and end >= len(data):
        raise InputError(f"The file is cut off: it holds {found:,} of {count:,} values.")
    if found < count or not np.isfinite(values).all():
        line = data.count(b"\n", 0, end) + 1
        raise InputError(
            f"The values hold something that is not a finite number, by line {line:,}."
        )
    return values, end


@njit(nogil=True, cache=True)
def _parse(text: np.ndarray, at: int, values: np.ndarray, powers: np.ndarray) -> tuple[int, int]:
    zero, plus, minus, point, space = 48, 43, 45, 46, 32

    # A closure, since numba counts references to an array each time that it is passed.
    def byte_at(position: int) -> int:
        return np.int64(text[np.uint64(position)] if position < len(text) else space)  # type: ignore[return-value]

    for n in range(len(values)):
        while at < len(text) and text[at] <= space:
            at += 1
        sign = -1.0 if byte_at(at) == minus else 1.0
        at += (byte_at(at) == plus) | (byte_at(at) == minus)
        mantissa, digits, exponent, past_point = 0.0, 0, 0, 0
        while True:
            byte = byte_at(at)
            if zero <= byte <= zero + 9:
                mantissa, digits = 10 * mantissa + (byte - zero), digits + 1
                exponent -= past_point
            elif byte == point and not past_point:
                past_point = 1
            else:
                break
            at += 1
        # Fortran writes D for E, and drops the letter before a three-digit exponent.
        lettered = 100 <= (byte | 32) <= 101
        if lettered or byte in (plus, minus):
            at += lettered
            direction = -1 if byte_at(at) == minus else 1
            at += (byte_at(at) == plus) | (byte_at(at) == minus)
            power, first = 0, at
            while zero <= byte_at(at) <= zero + 9:
                power, at = min(10 * power + text[at] - zero, 1000), at + 1
            exponent += direction * power
            digits *= at > first
        if not digits or byte_at(at) > space:
            return n, at
        values[n] = sign * mantissa * powers[min(max(exponent, -300), 300) + 300]
    return len(values), at


def write_numbers(stream: BinaryIO, rows: np.ndarray, per_line: int) -> None:
    """Values that are not negative, to six digits. Each row starts a new line."""
    step = max(1, 2**20 // rows.shape[1])
    for start in range(0, len(rows), step):
        chunk = np.ascontiguousarray(rows[start : start + step], float)
        stream.write(_format(chunk, per_line, POWERS).data)


@njit(nogil=True, cache=True)
def _format(rows: np.ndarray, per_line: int, powers: np.ndarray) -> np.ndarray:
    length = rows.shape[1]
    text = np.full(len(rows) * (FIELD * length + -(-length // per_line)), ord(" "), np.uint8)
    at = 0
    for row, column in np.ndindex(rows.shape):
        digits = exponent = 0
        if rows[row, column] > 1e-99:
            exponent = int(np.floor(np.log10(rows[row, column]) + 2.1e-7))  # 9.999996 rounds up
            digits = min(round(rows[row, column] * powers[305 - exponent]), 999_999)
        for place in (8, 7, 6, 5, 4, 2):
            text[at + place], digits = 48 + digits % 10, digits // 10
        text[at + 3], text[at + 9] = ord("."), ord("E")
        text[at + 10] = ord("-") if exponent < 0 else ord("+")
        text[at + 11], text[at + 12] = 48 + abs(exponent) // 10, 48 + abs(exponent) % 10
        at += FIELD
        if (column + 1) % per_line == 0 or column + 1 == length:
            text[at] = ord("\n")
            at += 1
    return text
