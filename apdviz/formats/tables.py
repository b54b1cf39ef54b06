"""Tables as CSV or Parquet."""

import io
import re
from typing import TYPE_CHECKING, Any

from apdviz.errors import InputError
from apdviz.formats.source import Source

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA = re.compile(r"^(?='*[-=+@\t\r])")
_GUARD = re.compile(r"^'(?='*[-=+@\t\r])")


def table_format(name: str) -> str:
    if (suffix := name.lower().rpartition(".")[2]) not in ("csv", "parquet"):
        raise InputError(f"Cannot tell a table's format from {name}. Use .csv or .parquet.")
    return suffix


def table_bytes(rows: "list[dict[str, Any]] | pd.DataFrame", name: str = "table.csv") -> bytes:
    import pandas as pd

    table = pd.DataFrame(rows)
    if table_format(name) == "parquet":
        return table.to_parquet(index=False)
    text = _in_text(table, _FORMULA, "'").to_csv(index=False, float_format="%.6g")
    # Excel reads a file as UTF-8 only behind a byte order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")


def read_table(source: Source) -> "pd.DataFrame":
    import pandas as pd

    is_parquet = table_format(source.name) == "parquet"
    try:
        if is_parquet:
            return pd.read_parquet(io.BytesIO(source.data))
        return _in_text(pd.read_csv(io.StringIO(source.text), dtype={"file": str}), _GUARD, "")
    except (ValueError, OSError) as error:
        raise InputError(f"{source.name} is cut off, or is not a table.") from error


def _in_text(table: "pd.DataFrame", pattern: re.Pattern, replacement: str) -> "pd.DataFrame":
    def change(cell: object) -> object:
        return pattern.sub(replacement, cell) if isinstance(cell, str) else cell

    columns = table.select_dtypes(["object", "string"]).columns
    return table.assign(**{column: table[column].map(change) for column in columns})
