"""Writes tables and the results of queries as text."""

import math
from collections.abc import Iterable

from memorybot.documents.tables.prose import ProseTable
from memorybot.documents.tables.table import Column, quoted
from memorybot.text import count, one_line

_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\0": "", "|": "\\|"})


def format_column(column: Column) -> str:
    sample = f"'{column.sample}'" if column.type != "number" else column.sample
    return f"{quoted(column.name)} ({f'{column.type}, such as {sample}' if column.sample else 'empty'})"


def format_prose_table(table: ProseTable, width: int) -> str:
    """Its name, size and caption, and about `width` characters of its columns."""
    columns = ", ".join(quoted(name or f"Column {number}") for number, name in enumerate(table.names, 1))
    caption = f" under '{table.caption}'" * (table.caption not in ("", table.sheet))
    return f'"{table.sheet}" ({count(len(table.rows), "row")}{caption}: {one_line(columns, width)})'


def format_row(cells: Iterable[float | str | None], decimals: int, width: int) -> str:
    """A row on one line. Text is cut to `width`, and `decimals` is the most that the queried columns have."""
    return " | ".join(_format_cell(cell, decimals, width) for cell in cells)


def _format_cell(cell: float | str | None, decimals: int, width: int) -> str:
    if isinstance(cell, str):
        return (cell[:width] + "…" * (len(cell) > width)).translate(_ESCAPES)
    if isinstance(cell, float):
        return _format_float(cell, decimals)
    return "NULL" if cell is None else str(cell)


def _format_float(number: float, decimals: int) -> str:
    """The number without the noise of binary arithmetic, which shows as a hair's distance from a round value."""
    if math.isfinite(number):
        rounded, step = round(number, decimals), 10.0**-decimals
        if abs(number - rounded) <= min(step / 1e3, max(abs(number) / 1e9, step / 1e10)):
            return repr(rounded + 0.0).removesuffix(".0")  # adding 0 turns -0 into 0
    return f"{number:.15g}"
