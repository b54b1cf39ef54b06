"""Reading isotherms: CSV as spreadsheets save it, and the Adsorption Information Format."""

import csv
import io
import re
from dataclasses import dataclass

import numpy as np
from gemmi import cif

from apdviz.adsorption.amounts import unit_factors
from apdviz.crystal.framework import Framework
from apdviz.errors import InputError
from apdviz.formats.source import Source

BAR_PER_UNIT = {
    "bar": 1.0, "mbar": 1e-3, "pa": 1e-5, "hpa": 1e-3, "kpa": 1e-2, "mpa": 10.0, "atm": 1.01325,
    "torr": 1.01325 / 760, "mmhg": 1.01325 / 760, "psi": 0.0689476, "psia": 0.0689476,
}  # fmt: skip
# Patterns over a heading with its spaces, brackets and "STP" taken out.
AMOUNT_UNITS = {
    r"mmol(/g|g-1|perg)|(?<!m)mol(/kg|kg-1)": "mmol/g",
    r"(cm3|cc|ml)(/cm3|/cc|/ml|cm-3)|v/v": "cm³(STP)/cm³",
    r"(cm3|cc|ml)(/g|g-1|perg)": "cm³(STP)/g",
    r"molec\w*(/|per)(unit)?(cell|uc)": "molecules/cell",
}
_DERIVED = re.compile(r"err|uncert|std|±|sealed|reachable|satur|\bp0|des", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Measured:
    name: str
    pressures: np.ndarray  # bar
    amounts: np.ndarray
    unit: str  # a key of `unit_factors`
    notes: tuple[str, ...] = ()

    def in_unit(self, unit: str, framework: Framework) -> np.ndarray:
        factors = unit_factors(framework)
        return self.amounts * factors[unit] / factors[self.unit]


def read_measured(source: Source) -> Measured:
    try:
        return _read_aif(source) if source.suffix == ".aif" else _read_csv(source)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error


def _pressure_factor(heading: str) -> float | None:
    words = re.findall(r"[a-z]+", heading.lower().replace("pascal", "pa"))
    return next((BAR_PER_UNIT[word] for word in words if word in BAR_PER_UNIT), None)


def _amount_unit(heading: str) -> str | None:
    # U+FFFD is a superscript 3 that was not saved as UTF-8.
    text = heading.lower().translate(str.maketrans("³\ufffd⁻−¹", "33--1", "()[]{}^_·*. "))
    text = text.replace("stp", "").replace("milli", "m").replace("gram", "g")
    return next((unit for pattern, unit in AMOUNT_UNITS.items() if re.search(pattern, text)), None)


def _read_csv(source: Source) -> Measured:
    text = source.text.replace("\0", "")
    for delimiter in "\t;|,":
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"This is not a table ({error}).") from error
        for line, row in enumerate(rows[:100]):
            headings = [(n, cell) for n, cell in enumerate(row) if not _DERIVED.search(cell)]
            amounts = [(n, unit) for n, cell in headings if (unit := _amount_unit(cell))]
            pressures = [
                (n, factor)
                for n, cell in headings
                if (factor := _pressure_factor(cell)) and not _amount_unit(cell)
            ]
            if amounts and pressures:
                columns = (pressures[0][0], amounts[0][0])
                table = _numbers(rows, line, columns)
                names = " and ".join(repr(row[n]) for n in columns)
                notes = (f"Read {len(table)} points from the columns {names}.",)
                bar = table[:, 0] * pressures[0][1]
                return Measured(source.stem, bar, table[:, 1], amounts[0][1], notes)
    raise InputError(
        "No heading row names the units. Head the columns like 'pressure (bar)' and "
        "'uptake (mmol/g)'; kPa, Pa, MPa, Torr, atm, cm3/g and cm3/cm3 work too."
    )


def _numbers(rows: list[list[str]], heading: int, columns: tuple[int, int]) -> np.ndarray:
    found = []
    for line, row in enumerate(rows[heading + 1 :], heading + 2):
        cells = [
            re.sub(r"[\s']", "", row[n]).replace("−", "-") if n < len(row) else "" for n in columns
        ]
        if not any(_NUMBER.fullmatch(cell) for cell in cells) or not all(cells):
            continue  # a blank row, a remark, a repeated heading or a point not measured
        if any(cell.strip() for cell in row[len(rows[heading]) :]):
            raise InputError(f"Line {line} has more cells than the heading. Are commas decimal?")
        if bad := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
            raise InputError(f"Line {line} holds {bad[0]!r} where a number should be.")
        found.append(cells)
    if not found:
        raise InputError("There are no rows of numbers under the heading.")
    decimal = _decimal_mark([cell for cells in found for cell in cells])
    grouping = "," if decimal == "." else "."
    table = np.array(
        [[c.replace(grouping, "").replace(decimal, ".") for c in r] for r in found], float
    )
    return _checked(table)


def _decimal_mark(cells: list[str]) -> str:
    """The one mark under which every cell is a well-formed number."""
    fitting = [
        mark
        for mark, grouping in ((".", ","), (",", "."))
        if all(
            re.fullmatch(
                rf"[-+]?(\d*|[1-9]\d?\d?(\{grouping}\d{{3}})+)(\{mark}\d*)?([eE].*)?", cell
            )
            for cell in cells
        )
    ]
    if len(fitting) == 1 or (fitting and not any("," in cell for cell in cells)):
        return fitting[0]
    example = next(cell for cell in cells if "," in cell or cell.count(".") > 1)
    raise InputError(f"Cannot tell what the marks in {example!r} mean. Use one decimal mark only.")


def _checked(table: np.ndarray) -> np.ndarray:
    if not np.isfinite(table).all() or (table[:, 0] < 0).any():
        raise InputError("A pressure is negative, or a value is not a number.")
    return table


def _read_aif(source: Source) -> Measured:
    try:
        block = cif.read_string(source.text.encode("ascii", "ignore").decode())[0]
    except (ValueError, RuntimeError, IndexError) as error:
        raise InputError(f"This is not a complete AIF file ({error}).") from error

    def value(tag: str) -> str:
        return cif.as_string(block.find_value(tag) or "?")

    loop = block.find("_adsorp_", ["pressure", "amount"])
    factor, unit = _pressure_factor(value("_units_pressure")), _amount_unit(value("_units_loading"))
    if not len(loop):
        raise InputError("The file has no _adsorp_pressure and _adsorp_amount.")
    if not factor or not unit:
        units = f"{value('_units_pressure')!r} and {value('_units_loading')!r}"
        raise InputError(f"Cannot convert the units {units}. Use bar or Pa, and mmol/g or cm3/g.")
    table = _checked(np.array([[cif.as_number(cell) for cell in row] for row in loop]))
    stated = f"{value('_exptl_adsorptive')} at {value('_exptl_temperature')}"
    notes = (f"The file states {stated} {value('_units_temperature')}.",)
    return Measured(source.stem, table[:, 0] * factor, table[:, 1], unit, notes)
