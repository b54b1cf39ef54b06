"""Finished rows, kept on disk under a key of everything that they depend on."""

import json
import sqlite3
from pathlib import Path

from apdviz.errors import InputError
from apdviz.screening.rows import Outcome


class Journal:
    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None, timeout=60)
            self._database.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, json)")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot use the journal {path}: {error}.") from error

    def get(self, key: str) -> Outcome | None:
        found = self._database.execute("SELECT json FROM rows WHERE key = ?", (key,)).fetchone()
        return Outcome(*json.loads(found[0])) if found else None

    def put(self, key: str, outcome: Outcome) -> None:
        record = json.dumps([outcome.row, outcome.sites])
        self._database.execute("REPLACE INTO rows VALUES (?, ?)", (key, record))

    def close(self) -> None:
        self._database.close()
