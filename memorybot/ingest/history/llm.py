"""Reads logs.db, the SQLite log of the command-line tool llm."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from memorybot.errors import SourceError
from memorybot.ingest.history import common
from memorybot.types import Skipped, Thread

SIGNATURE = b"SQLite format 3\0"

_RESPONSES = "SELECT coalesce(conversation_id, id), datetime_utc, id, prompt, response FROM responses"
_TURNS = """
SELECT coalesce(thread_id, turns.id), datetime_utc, turns.id, prompt, response
FROM turns JOIN turn_search ON turn_id = turns.id
"""
_NOT_A_TURN = " WHERE id NOT IN (SELECT turn_id FROM turn_search)"  # some versions wrote both


def is_log(path: Path) -> bool:
    return bool(_query(path))


def read(path: Path) -> Iterator[Thread | Skipped]:
    for name, rows in groupby(_rows(path, f"{_query(path)} ORDER BY 1, 2, 3"), key=lambda row: row[0]):
        messages = []
        for _, written, _, prompt, response in rows:
            try:
                time = datetime.fromisoformat(written)
                time = time.replace(tzinfo=time.tzinfo or UTC)
                messages += [
                    common.message("user", prompt or "", time),
                    common.message("assistant", response or "", time),
                ]
            except common.FORM_ERRORS:
                yield Skipped()
        yield common.thread(f"llm-{name}", messages, common.origin("llm"))


def _query(path: Path) -> str:
    """The query for the tables that it has: `responses` until llm 0.36, and `turns` since."""
    tables = {name for (name,) in _rows(path, "SELECT name FROM sqlite_master")}
    has_turns = {"turns", "turn_search"} <= tables
    return " UNION ALL ".join([_RESPONSES + _NOT_A_TURN * has_turns] * ("responses" in tables) + [_TURNS] * has_turns)


def _rows(path: Path, query: str) -> Iterator[tuple[str, ...]]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield from connection.execute(query)
    except sqlite3.Error as error:
        hint = "Give the file that `llm logs path` names."
        raise SourceError(f"{path} cannot be read as llm's log: {error}.", hint) from error
