"""The program that runs one query. It imports only the standard library, so that it starts at once.

It reads a line of JSON and then an SQLite file from its input, and writes JSON. In a process of its own, SQLite's limit
on memory cannot hurt the records, and a query can be stopped even within one slow function.
"""

import faulthandler
import json
import math
import re
import sqlite3
import sys
from contextlib import suppress

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_TOKEN = re.compile(r"""'[^']*'|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|"((?:[^"]|"")*)"|\w+""", re.DOTALL)
_BATCH = 4_096
_EXACT_DIGITS = 15
_MOST_CHARACTERS = 1_000_000  # of a result
_NOT_A_SELECT = "Only a SELECT is allowed"


class Sum:
    """SUM without the drift of adding floats one by one. It refuses text, which SQLite would count as 0."""

    refused: str | None = None  # sqlite3 drops the message of an exception

    def __init__(self) -> None:
        self._pending: list[float | str | bytes | None] = []
        self._parts: list[float] = []  # whose exact sum is the sum so far
        self._whole = self._count = 0
        self._magnitude = 0.0  # which bounds the error that the numbers themselves bring

    def step(self, value: float | str | bytes | None) -> None:
        self._pending.append(value)
        if len(self._pending) == _BATCH or isinstance(value, (str, bytes)):
            self._fold()

    def finalize(self) -> float | None:
        self._fold()
        if not self._parts:
            return None if not self._count else self._whole if abs(self._whole) < 2**63 else float(self._whole)
        total = math.fsum([self._whole, *self._parts])
        scale = self._magnitude + abs(self._whole)
        return round(total, _EXACT_DIGITS - 1 - math.floor(math.log10(scale))) if 0 < scale < math.inf else total

    def _fold(self) -> None:
        numbers = [one if isinstance(one, (int, float)) else _number(one) for one in self._pending if one is not None]
        self._pending.clear()
        self._count += len(numbers)
        self._whole += sum(one for one in numbers if isinstance(one, int))
        if floats := [one for one in numbers if isinstance(one, float)]:
            self._magnitude += sum(map(abs, floats))
            total = math.fsum(floats := floats + self._parts)
            self._parts = [total, math.fsum([*floats, -total])] if math.isfinite(total) else [total]


class Average(Sum):
    def finalize(self) -> float | None:
        total = super().finalize()
        return None if total is None else total / self._count


def _number(text: str | bytes) -> float:
    for kind in (int, float):
        with suppress(ValueError):
            if math.isfinite(number := kind(text)):
                return number
    Sum.refused = repr(text[:40])
    raise ValueError


def _with_strict_names(sql: str) -> str:
    """The statement with backticks for double quotes, in which SQLite would take an unknown name for a string."""

    def strict(token: re.Match[str]) -> str:
        return token[0] if token[1] is None else "`" + token[1].replace('""', '"').replace("`", "``") + "`"

    return _TOKEN.sub(strict, sql)


def _open(content: bytes, memory: int, longest_value: int) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.deserialize(content)
    database.execute("PRAGMA temp_store = MEMORY")  # so that a sort counts as memory, and no cell reaches the disk
    database.execute(f"PRAGMA hard_heap_limit = {len(content) + memory}")
    with suppress(sqlite3.Error):  # its first use declares a table, which the authorizer would refuse
        database.execute("SELECT * FROM json_each('[]')")
    database.execute("PRAGMA query_only = ON")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest_value)
    return database


def _select(database: sqlite3.Connection, sql: str, most_rows: int, longest_cell: int) -> dict[str, object]:
    used: set[str | None] = set()

    def authorize(action: int, _table: str | None, name: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            used.add(name)
        is_unsafe = action == sqlite3.SQLITE_FUNCTION and name in _UNSAFE_FUNCTIONS
        return sqlite3.SQLITE_OK if action in _READING and not is_unsafe else sqlite3.SQLITE_DENY

    # These cannot serve as window functions, for which Python's interface crashes on an empty frame.
    if not any(token[0].lower() == "over" for token in _TOKEN.finditer(sql)):
        database.create_aggregate("sum", 1, Sum)  # type: ignore[arg-type]  # the stubs know only integers
        database.create_aggregate("avg", 1, Average)  # type: ignore[arg-type]
    database.set_authorizer(authorize)
    database.execute(f"EXPLAIN {_with_strict_names(sql)}").close()  # the original names the result's columns
    cursor = database.execute(sql)
    if not cursor.description:
        return {"error": _NOT_A_SELECT}
    rows: list[list[object]] = []
    size, has_more = 0, False
    for row in cursor:
        if has_more := len(rows) == most_rows or size > _MOST_CHARACTERS:
            break
        cells = (f"x'{cell[:longest_cell].hex()}'" if isinstance(cell, bytes) else cell for cell in row)
        rows.append([cell[: longest_cell + 1] if isinstance(cell, str) else cell for cell in cells])
        size += len(str(rows[-1]))
    return {"names": [one[0] for one in cursor.description], "rows": rows, "has_more": has_more, "used": list(used)}


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    faulthandler.dump_traceback_later(request["seconds"], exit=True)  # in case nobody is left to stop it
    try:
        database = _open(sys.stdin.buffer.read(), request["memory"], request["longest_value"])
        database.text_factory = lambda text: text.decode(errors="replace")
        reply = _select(database, request["sql"], request["rows"], request["longest_cell"])
    except MemoryError:
        reply = {"error": f"It needs more than the limit of {request['memory'] / 1e6:.0f} MB of memory"}
    except (sqlite3.Error, ValueError) as error:
        reply = {"error": str(error).rstrip(".")}
        if Sum.refused:
            reply = {"error": f"SUM or AVG met the text {Sum.refused}. Leave out such cells, or CAST them"}
        elif getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_AUTH:
            reply = {"error": f"{_NOT_A_SELECT} ({error})"}
        elif getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_TOOBIG:
            reply = {"error": f"A value is over the limit of {request['longest_value'] / 1e6:.0f} MB"}
    sys.stdout.write(json.dumps(reply))


if __name__ == "__main__":
    main()
