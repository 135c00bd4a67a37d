"""Reads a few values from a SQLite record without opening it: importing SQLAlchemy alone takes too long for Tab."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from memorybot.types import OWNER

RECORD_FILE = "record.sqlite"


def source_keys(store_folder: Path) -> list[str]:
    return _column(store_folder, "SELECT key FROM sources")


def last_store(memory_folder: Path) -> str:
    """The store that the owner last switched to, or an empty string."""
    values = _column(memory_folder, "SELECT value FROM settings WHERE user = ? AND key = 'store'", OWNER)
    return str(json.loads(values[0])) if values else ""


def _column(folder: Path, query: str, *parameters: str) -> list[str]:
    """A query's values. A record that is missing, busy or damaged has none."""
    try:
        with closing(sqlite3.connect(f"{(folder / RECORD_FILE).as_uri()}?mode=ro", timeout=0.2, uri=True)) as record:
            return [value for (value,) in record.execute(query, parameters)]
    except sqlite3.Error:
        return []
