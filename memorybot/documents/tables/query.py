"""Runs one SELECT on a table, in another process and within limits."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memorybot.background import in_thread
from memorybot.documents.tables.table import Table
from memorybot.errors import UsageError
from memorybot.events import Progress, Steps

MOST_SECONDS = 10.0
MOST_ROWS = 1_000
LONGEST_CELL = 2_000  # characters of a result's cell. One more is returned, to show that it was cut
_MOST_MEMORY = 256_000_000  # bytes, beside the table itself
_LONGEST_VALUE = 20_000_000  # bytes

Cell = int | float | str | None


class QueryResult(NamedTuple):
    names: list[str]
    rows: list[list[Cell]]
    has_more: bool
    used: list[str]  # the names of the columns that the query read


def run_query(table: Table, sql: str) -> Steps[QueryResult]:
    """Raises a UsageError with the cause if the query is wrong or passes a limit. Closing this ends the query."""
    deadline = time.monotonic() + MOST_SECONDS
    limits = {"rows": MOST_ROWS, "memory": _MOST_MEMORY, "longest_value": _LONGEST_VALUE, "longest_cell": LONGEST_CELL}
    request = json.dumps({"sql": sql, "seconds": MOST_SECONDS + 1, **limits}).encode() + b"\n"

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise UsageError(f"It was stopped at the limit of {MOST_SECONDS:g} seconds.")

    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("worker.py"))]
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise UsageError(f"It could not be started: {error.strerror}.") from error
    try:
        output = yield from in_thread(
            lambda: _exchange(process, request, table.database), lambda: Progress("Running the query"), check_time
        )
    finally:
        process.kill()
        process.wait()
    try:
        reply = json.loads(output)
    except ValueError:
        check_time()
        raise UsageError("It ended without a result.") from None
    if "error" in reply:
        raise UsageError(f"{reply['error']}.")
    return QueryResult(**reply)


def _exchange(process: subprocess.Popen[bytes], *inputs: bytes) -> bytes:
    """Write all, and then read all. `communicate` writes in small pieces, which is slow for a large table."""
    assert process.stdin and process.stdout
    with process.stdout:
        with suppress(OSError), process.stdin:  # it may have been stopped
            process.stdin.writelines(inputs)
        return process.stdout.read()
