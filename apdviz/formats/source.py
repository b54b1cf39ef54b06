"""A file's name and bytes, whether from disk or from an upload."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath

from apdviz.errors import InputError

MAX_BYTES = 1_000_000_000  # after unpacking


@dataclass(frozen=True)
class Source:
    name: str  # without a folder, and without .gz
    data: bytes

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "Source":
        name = PurePath(name).name
        if name.lower().endswith(".gz"):
            name = name[:-3]
            _check_size(name, int.from_bytes(data[-4:], "little") if data[:2] == b"\x1f\x8b" else 0)
            try:
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"{name}.gz is cut off or is not a gzip file.") from error
        _check_size(name, len(data))
        if not data or data.isspace():
            raise InputError(f"{name} is empty.")
        return cls(name, data)

    @classmethod
    def from_path(cls, path: str | os.PathLike) -> "Source":
        path = Path(path)
        try:
            _check_size(path.name, path.stat().st_size)
            return cls.from_bytes(path.name, path.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    @property
    def text(self) -> str:
        """With Unix line ends. Accents only occur in free text, so a wrong guess costs nothing."""
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", errors="replace").read()


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is cut off, or holds over the limit of {MAX_BYTES // 10**6:,} MB."
        )
