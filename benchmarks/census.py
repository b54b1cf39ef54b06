"""What reading and clean-up make of every CoRE MOF file."""

import re
from collections import defaultdict

import apdviz
from apdviz.formats.collections import members
from apdviz.training.corpus import core_mof


def kind(message: str) -> str:
    """The message without its names and numbers."""
    return re.sub(r"\d[\d,]* ?", "", re.split(r"[:(]| on | has |\. ", message)[0]).strip()


if __name__ == "__main__":
    files = defaultdict(list)
    for member in members(core_mof()):
        try:
            notes = apdviz.read_structure(member.source()).notes
            outcomes = {"read, with notes" if notes else "read unchanged"}
            outcomes |= {f"note: {kind(note)}" for note in notes}
        except apdviz.InputError as error:
            outcomes = {f"refused: {kind(str(error).partition(': ')[2])}"}
        for outcome in outcomes:
            files[outcome].append(member.name)
    for outcome, names in sorted(files.items()):
        print(f"{len(names):6,} {outcome}; such as {', '.join(names[:: len(names) // 3 + 1])}")
