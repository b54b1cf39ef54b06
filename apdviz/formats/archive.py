"""The `.apd` file: whole maps with their frameworks, as a zip of arrays and JSON."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any, BinaryIO

import numpy as np

from apdviz.crystal.framework import Framework, MeasuredAtom
from apdviz.distribution import Bins, Distribution, Sampling
from apdviz.errors import InputError
from apdviz.forcefield.guests import Conditions, Guest
from apdviz.formats.source import Source
from apdviz.grid.periodic import Grid

FORMAT_VERSION = 1
MAX_UNPACKED = 4_000_000_000  # bytes
_SCALARS = ("method", "uptake", "uptake_error", "sealed_share", "heat_of_adsorption", "seconds")


@dataclass(frozen=True, eq=False)
class Archive:
    maps: list[Distribution]
    settings: dict[str, Any] = field(default_factory=dict)  # site rules and the state of the view


def write_archive(stream: BinaryIO, archive: Archive) -> None:
    record = {
        "format": FORMAT_VERSION,
        "settings": archive.settings,
        "maps": [_record(distribution) for distribution in archive.maps],
    }
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr("apdviz.json", json.dumps(record))
        for n, each in enumerate(archive.maps):
            for key in ("grid", "escape", "bins"):
                if (part := getattr(each, key)) is not None:
                    with bundle.open(f"{n}/{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, part.values, allow_pickle=False)


def _record(distribution: Distribution) -> dict[str, Any]:
    framework = distribution.framework
    return {key: getattr(distribution, key) for key in _SCALARS} | {
        "conditions": distribution.conditions and asdict(distribution.conditions),
        "sampling": distribution.sampling and asdict(distribution.sampling),
        "assumed_guest": distribution.assumed_guest and asdict(distribution.assumed_guest),
        "notes": distribution.notes,
        "bin_shift": distribution.bins and distribution.bins.shift.tolist(),
        "framework": {
            "cell": framework.cell.tolist(),
            "numbers": framework.numbers.tolist(),
            "frac": framework.frac.tolist(),
            "name": framework.name,
            "notes": framework.notes,
            "measured": [asdict(atom) for atom in framework.measured],
        }
        | ({} if framework.charges is None else {"charges": framework.charges.tolist()}),
    }


def read_archive(source: Source) -> Archive:
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as bundle:
            if sum(member.file_size for member in bundle.infolist()) > MAX_UNPACKED:
                raise InputError(f"It unpacks to over the limit of {MAX_UNPACKED // 10**9} GB.")
            record = json.loads(bundle.read("apdviz.json"))
            if record["format"] > FORMAT_VERSION:
                raise InputError("It was saved by a newer apdviz. Upgrade to open it.")
            frameworks: dict[str, Framework] = {}
            maps = [_map(bundle, n, each, frameworks) for n, each in enumerate(record["maps"])]
            if not maps:
                raise InputError("It holds no map.")
            return Archive(maps, dict(record["settings"]))
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ArithmeticError,
        EOFError,
        LookupError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError("This .apd file is cut off or damaged.") from error


def _map(
    bundle: zipfile.ZipFile, n: int, record: dict[str, Any], frameworks: dict[str, Framework]
) -> Distribution:
    def array(key: str) -> np.ndarray:
        with bundle.open(f"{n}/{key}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
        if values.ndim != 3 or not values.size or not np.isfinite(values).all():
            raise ValueError(key)
        return np.ascontiguousarray(values, np.float32)

    stored = record["framework"]
    measured = tuple(MeasuredAtom(**a | {"frac": tuple(a["frac"])}) for a in stored["measured"])
    framework = Framework(**stored | {"notes": tuple(stored["notes"]), "measured": measured})
    # Maps of one framework share it again.
    framework = frameworks.setdefault(json.dumps(stored), framework)
    state = record["conditions"]
    sampling, has_escape = record["sampling"], f"{n}/escape.npy" in bundle.namelist()
    return Distribution(
        Grid(framework.cell, array("grid")),
        framework,
        state and Conditions(Guest(**state.pop("guest")), **state),
        sampling=sampling
        and Sampling(**sampling | {"history": tuple(map(tuple, sampling["history"]))}),
        assumed_guest=record["assumed_guest"] and Guest(**record["assumed_guest"]),
        notes=tuple(record["notes"]),
        escape=Grid(framework.cell, array("escape")) if has_escape else None,
        bins=record["bin_shift"] and Bins(array("bins"), np.array(record["bin_shift"])),
        **{key: record[key] for key in _SCALARS},
    )
