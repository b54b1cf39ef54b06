"""What every density file has in common, before it is fitted to a framework."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from apdviz.errors import InputError
from apdviz.formats.grids.numbers import parse_numbers
from apdviz.formats.grids.stamp import Stamp
from apdviz.grid.periodic import Shape, check_shape

CENTRED = np.full(3, 0.5)
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|$)")


@dataclass(frozen=True, eq=False)
class RawGrid:
    cell: np.ndarray  # Å
    values: np.ndarray
    writer: str  # the program that the file seems to come from
    shift: np.ndarray  # voxels from (i/n1, j/n2, k/n3) to the place of value (i, j, k)
    atoms: tuple[np.ndarray, np.ndarray] | None = None  # atomic numbers, fractional positions
    molecules: float | None = None  # in the whole file, where its units are known
    stamp: Stamp | None = None


class Cursor:
    """Reads a header line by line, and then its values, without decoding the whole file."""

    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def line(self) -> str:
        if self.position >= len(self.data):
            raise InputError("The file is cut off in its header.")
        found = _LINE.match(self.data, self.position)
        assert found is not None
        self.position = found.end()
        return found[1].decode("utf-8-sig", "replace").strip()

    def words(self) -> list[str]:
        """Of the next line that has any."""
        while not (words := self.line().split()):
            pass
        return words

    def numbers(self, count: int, kind: Callable[[str], float] = float) -> np.ndarray:
        words = self.words()
        try:
            return np.array([kind(words[n]) for n in range(count)])
        except (ValueError, IndexError) as error:
            shown = " ".join(words)[:60]
            raise InputError(f"Expected {count} numbers in the header, not {shown!r}.") from error

    def values(self, shape: Shape, first_axis_fastest: bool = False) -> np.ndarray:
        if min(shape) < 2:
            raise InputError(f"A grid of {' × '.join(map(str, shape))} points is no 3D map.")
        check_shape(shape)
        values, self.position = parse_numbers(self.data, self.position, int(np.prod(shape)))
        return np.ascontiguousarray(values.reshape(shape, order="F" if first_axis_fastest else "C"))

    @property
    def at_end(self) -> bool:
        return not self.data[self.position : self.position + 4096].strip()
