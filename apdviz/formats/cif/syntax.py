"""CIF text to blocks of values. gemmi parses; this mends what hand edits break first."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from gemmi import cif

from apdviz.errors import InputError

# Everything else is skipped unread, so a fault in it costs nothing.
_WANTED = re.compile(
    r"_(cell[._]|symmetry[._]|space_group|chemical_formula[._](sum|moiety)"
    r"|atom_sites[._]fract_tran|atom_site[._](label|type_symbol|fract|cartn))",
    re.IGNORECASE,
)
_TEXT_FIELD = re.compile(r"^;(.*?)^;", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(r"^[ \t]*(?=data_|loop_|_)", re.MULTILINE | re.IGNORECASE)
_COMMENT_LINE = re.compile(r"^[ \t]*(#.*|_loop[ \t]*)$", re.MULTILINE)
_BARE_OPERATOR = re.compile(
    r"^[ \t]*(\d+[ \t]+)?((?:[-+xyz\d/. \t]{1,30},){2}[-+xyz\d/. \t]{1,30})$",
    re.MULTILINE | re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "–": "-", "\x1a": ""}
)


@dataclass(frozen=True)
class Block:
    name: str
    columns: dict[str, list[str]]  # by lower-case tag, dots as underscores; unknown values empty

    def column(self, *tags: str) -> list[str]:
        """The values of the first of these tags that has any."""
        return next((self.columns[tag] for tag in tags if any(self.columns.get(tag, ()))), [])

    def value(self, *tags: str) -> str:
        return "".join(self.column(*tags)[:1]).strip()


def to_numbers(values: list[str]) -> np.ndarray:
    """Without uncertainties in brackets; NaN for what is no number."""
    return np.array([cif.as_number(value) for value in values])


def read_blocks(text: str) -> list[Block]:
    if "\0" in text:
        raise InputError("This is not a CIF, or not plain text. Save it as UTF-8 text.")
    text = unicodedata.normalize("NFKD", text.translate(_TYPOGRAPHY))
    text = _TEXT_FIELD.sub(_as_one_line, text.encode("ascii", "ignore").decode())
    blocks = [Block("", {})]
    for statement in _statements(_COMMENT_LINE.sub("", text)):
        if statement[:5].lower() == "data_":
            blocks.append(Block(statement[5:].partition("\n")[0].strip(), {}))
        elif _WANTED.search(statement):
            _merge(blocks[-1], _parse(statement))
    return blocks


def _as_one_line(field: re.Match) -> str:
    """Embedded refinement files have data_ and loop_ lines of their own."""
    return " '" + " ".join(field[1][:300].replace("'", "").split()) + "' "


def _statements(text: str) -> Iterator[str]:
    """Each data_ line, each tag with its value, and each loop with its rows."""
    loop = ""
    for piece in _STATEMENT.split(text)[1:]:
        if loop and piece[0] != "_":  # a loop with no rows
            loop = ""
        if loop or piece[:5].lower() == "loop_":
            loop += piece
            if any(word[0] != "_" for word in re.sub("#.*", "", piece).split()[1:20]):
                yield loop
                loop = ""
        else:
            yield piece


def _parse(statement: str) -> dict[str, list[str]]:
    if statement[0] == "_":
        statement = _quoted(statement)
    elif "xyz" in statement.lower():
        statement = _BARE_OPERATOR.sub(lambda line: f"{line[1] or ''} '{line[2]}'", statement)
    try:
        block = cif.read_string(f"data_a\n{statement}\n")[0]
    except (ValueError, RuntimeError) as error:
        tag = next(
            word for word in statement.split() if "_" in word[:1] or word[:5].lower() != "loop_"
        )
        raise InputError(
            f"The table or value at {tag} is cut off or has a value too many or too few."
        ) from error
    tags = [tag for item in block for tag in (item.loop.tags if item.loop else item.pair[:1])]
    return {
        tag.lower().replace(".", "_"): list(map(cif.as_string, block.find_values(tag)))
        for tag in tags
    }


def _quoted(statement: str) -> str:
    """A single value, though it may lack its quotes or be left out."""
    tag, *rest = re.sub(r"\s#.*", "", statement).split(None, 1)
    value = "".join(rest).strip().partition("\n")[0].strip()
    if re.search(r"\s_\w", value):  # several tags on one line
        return statement
    return f"{tag} {cif.quote(value.strip(chr(34) + chr(39))) if value not in '?.' else '?'}"


def _merge(block: Block, columns: dict[str, list[str]]) -> None:
    for tag, values in columns.items():
        earlier = block.columns.setdefault(tag, values)
        if earlier != values and not tag.startswith(("_cell_measurement", "_chemical")):
            raise InputError(f"{tag} is given twice, with different values. Delete one.")
