"""Cuts a pipe table between its rows, and repeats its header before each part.

A repeated header is told from a table's own by the tight row of dashes below it. A row that is too long for any
passage is cut between its cells, and each later part repeats its first cell too:

    | Part | Shelf |        | Part | … | Price |
    |-|-|                   |-|…|-|
    | Hinge | 21 |          | Hinge | … | 4.50 |
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from memorybot.ingest.pipe_tables import PIPE, PipeTable, cells_of, pipe_row
from memorybot.text import one_line

_LONGEST_NAME = 120  # characters of a repeated cell
_REPEATED = re.compile(r"\|.*\n(?:\|(?:-\|)++\n|\|-\|…\|(?:-\|)++\n\|(?:\\\||[^|\n])*+\| … \| )")

Split = Callable[[str, int], Iterator[tuple[int, int]]]  # the starts and ends of a text's parts of at most a size


class Span(NamedTuple):
    """The part of a text that makes one passage."""

    start: int
    end: int
    repeated: str = ""  # a table's header, to stand before it
    caption: str = ""  # of that table


def repeated_header(passage: str) -> str:
    """The start of a passage that repeats a table's header, or "". Before the rest of a row, it ends in a space."""
    found = _REPEATED.match(passage)
    return found[0] if found else ""


def table_spans(table: PipeTable, room: int, split: Split) -> Iterator[Span]:
    """Cut a table into spans of about `room` bytes, header included. A row stays whole up to twice that.

    `split` cuts text that is too long even so.
    """
    names = [one_line(name, _LONGEST_NAME) for name in cells_of(table.lines[0])]
    header = _header(names)
    header_size = len(header.encode())
    starts = list(accumulate((len(line) + 1 for line in table.lines), initial=table.start))
    own_header = "\n".join(table.lines[:2])
    span: Span | None = Span(table.start, starts[2] - 1)
    used, rows_size = len(own_header.encode()), 0
    if used > 2 * room:
        yield from (Span(table.start + start, table.start + end) for start, end in split(own_header, room))
        span = None
    for start, line in zip(starts[2:], table.lines[2:], strict=False):
        size = len(line.encode()) + 1
        is_whole = header_size + size <= 2 * room
        # A long header still gets half the room in rows, or there would be little but headers.
        if span and is_whole and (not rows_size or rows_size + size <= max(room - used, room // 2)):
            span, rows_size = span._replace(end=start + len(line)), rows_size + size
            continue
        if span:
            yield span
        span, used, rows_size = Span(start, start + len(line), header) if is_whole else None, header_size, size
        if not is_whole:
            yield from _row_spans(line, start, names, room, split)
    if span:
        yield span


def _row_spans(line: str, offset: int, names: Sequence[str], room: int, split: Split) -> Iterator[Span]:
    """Cut a long row between its cells, and within a long cell. Each span gets the names of its own columns."""
    label = one_line(next(iter(cells_of(line)), ""), _LONGEST_NAME)
    groups: list[list[tuple[int, int, int]]] = []
    used = room
    for column, start, end in _cell_parts(line, room * 3 // 4, split):
        size = len(line[start:end].encode()) + len(_name(names, column).encode()) + 6
        if used + size > room or groups[-1][-1][0] == column:
            groups.append([])
            used = 0
        groups[-1].append((column, start, end))
        used += size
    for number, group in enumerate(groups):
        own = [_name(names, column) for column, _, _ in group]
        if number:
            header = f"{pipe_row([names[0], '…', *own])}\n|-|…|{'-|' * len(own)}\n{pipe_row([label, '…'])} "
        else:
            header = _header(own)
        yield Span(offset + (group[0][1] if number else 0), offset + group[-1][2], header)


def _cell_parts(line: str, size: int, split: Split) -> Iterator[tuple[int, int, int]]:
    """Each cell's column, start and end, with the pipe after it. A long cell comes in several parts."""
    ends = [pipe.end() for pipe in PIPE.finditer(line)]
    start = ends.pop(0) if line.lstrip(" \t>").startswith("|") else 0
    for column, end in enumerate([*ends, len(line)]):
        yield from ((column, start + first, start + last) for first, last in split(line[start:end], size))
        start = end


def _name(names: Sequence[str], column: int) -> str:
    return names[column] if column < len(names) else ""


def _header(names: Sequence[str]) -> str:
    return f"{pipe_row(names)}\n|{'-|' * len(names)}\n"
