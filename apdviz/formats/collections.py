"""Many structure files at once: a folder, an archive, or a list of paths."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from apdviz.errors import InputError
from apdviz.formats.source import Source
from apdviz.formats.structures import MAX_BYTES, is_structure_name


@dataclass(frozen=True)
class Member:
    name: str  # its path within the collection
    data: bytes = b""
    problem: str = ""  # why it could not be read

    def source(self) -> Source:
        if self.problem:
            raise InputError(self.problem)
        return Source.from_bytes(self.name, self.data)


def members(collection: Path, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Member]:
    """In a fixed order, reading one at a time. Archives are never unpacked to disk."""
    with _naming_faults(collection):
        for name, size, read in _entries(collection):
            if wanted(name):
                yield _read(name, size, read)


def count_members(collection: Path) -> int:
    with _naming_faults(collection):
        return sum(1 for _ in _entries(collection))


@contextmanager
def _naming_faults(collection: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or cut off"
        raise InputError(f"Cannot read {collection}: {reason}.") from error


def _read(name: str, size: Callable[[], int], read: Callable[[], bytes]) -> Member:
    try:
        if size() > MAX_BYTES:
            return Member(name, problem=f"{name} holds over the limit of {MAX_BYTES // 10**6} MB.")
        return Member(name, read())
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        return Member(name, problem=f"Cannot read {name}: {getattr(error, 'strerror', error)}.")


def _is_structure(name: str) -> bool:
    """Not the hidden twins that macOS packs into archives."""
    base = PurePosixPath(name).name
    return is_structure_name(base) and not base.startswith(".")


def _entries(collection: Path) -> Iterator[tuple[str, Callable[[], int], Callable[[], bytes]]]:
    name = collection.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(collection) as bundle:
            for info in bundle.infolist():
                if not info.is_dir() and _is_structure(info.filename):
                    yield info.filename, partial(int, info.file_size), partial(bundle.read, info)
    elif name.endswith((".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")):
        with tarfile.open(collection) as tar:
            for entry in tar:
                if entry.isfile() and _is_structure(entry.name):
                    yield entry.name, partial(int, entry.size), tar.extractfile(entry).read  # type: ignore[union-attr]
    else:
        for listed, path in _paths(collection):
            yield listed, lambda path=path: path.stat().st_size, path.read_bytes  # type: ignore[misc]


def _paths(collection: Path) -> list[tuple[str, Path]]:
    if collection.is_dir():
        found = ((path.relative_to(collection).as_posix(), path) for path in collection.rglob("*"))
        return sorted(
            (name, path) for name, path in found if _is_structure(name) and not path.is_dir()
        )
    if _is_structure(collection.name):
        return [(collection.name, collection)]
    lines = (line.strip().strip('"') for line in Source.from_path(collection).text.split("\n"))
    listed = dict.fromkeys(line for line in lines if line and not line.startswith("#"))
    return [(line, collection.parent / Path(line).expanduser()) for line in listed]
