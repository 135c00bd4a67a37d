"""Finds the tables that only the alignment of their cells shows."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memorybot.ingest.layout.alignment import Cell, TableLine, tabulate
from memorybot.ingest.layout.cells import has_values, is_bold, is_number
from memorybot.ingest.layout.elements import Block, Line, Row, Rule, Word, overlap, span_of
from memorybot.ingest.layout.rows import line_of, split_cells, text_of

_LIST_MARKER = re.compile(r"[^\w\s$€£¥—–☒☐-]|[–o-]|\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{1,4})[.)]|\d+(?:\.\d+)+\.|\[\w+\]")
_CURRENCY = re.compile(r"\(?[A-Z]{0,2}[$€£¥]\(?")
_CLOSING = re.compile(r"[)%]+")
_LEADER = re.compile(r"[.·…_]{4,}")
_DRAWN_RULE = re.compile(r"[-=_+|─═ ]{6,}")
_WIDEST_ROW_GAP = 4  # ems
_MOST_LONE_LINES = 8
_MOST_CELLS = 60


def find_tables(rows: Sequence[Row], rules: Sequence[Rule]) -> list[Block]:
    """Turn the rows of one column into lines, and tables where several rows have cells in line."""
    lines = [TableLine(_cells(row.words), row) for row in rows]
    plain = _plain(rows)
    blocks: list[Block] = []
    done = 0
    for start, stop in _runs(lines):
        while start > done and _is_heading_of(lines[start - 1], lines[start:stop]):
            start -= 1
        while done < start < stop - 2 and _ends_title(lines[start], lines[start - 1]):
            start += 1
        if table := tabulate([line for line in lines[start:stop] if not _is_drawn_rule(line)], rules):
            is_slight = (
                sum(len(line.cells) > 1 for line in lines[start:stop]) < 2 or rows[start].words[0].is_fixed_pitch
            )
            if table.as_lines and (is_slight or len(table.rows) == stop - start):
                table.as_lines = plain[start:stop]
            blocks += [*plain[done:start], table]
            done = stop
    return [*blocks, *plain[done:]]


def _plain(rows: Sequence[Row]) -> list[Line]:
    """Rows as lines of text. Those of a code listing keep their indentation."""
    lines = [line_of(row.words) for row in rows]
    start = 0
    for stop in range(len(rows) + 1):
        if stop == len(rows) or not all(word.is_fixed_pitch and not word.is_mirrored for word in rows[stop].words):
            margin = min((line.left for line in lines[start:stop]), default=0)
            for line in lines[start:stop]:
                line.text = " " * min(round((line.left - margin) / (0.6 * line.size)), 80) + line.text
            start = stop + 1
    return lines


def _cells(words: list[Word]) -> list[Cell]:
    """A row's cells. A list's marker, and a currency or percent sign that stands apart, belong to their neighbour."""
    parts = [part for cell in split_cells(_without_leaders(words)) for part in _split_amounts(cell)]
    groups: list[list[Word]] = []
    for part in parts:
        last = groups[-1] if groups else []
        is_prefix = len(last) == 1 and _CURRENCY.fullmatch(last[0].text) and part[0].text[0] in "(0123456789—–-."
        is_marked = len(parts) == 2 and len(last) == 1 and _LIST_MARKER.fullmatch(last[0].text)
        if last and (
            is_prefix or is_marked or (len(part) == 1 and _CLOSING.fullmatch(part[0].text) and _ends_in_digit(last))
        ):
            last += part
        else:
            groups.append(list(part))
    if not 0 < len(groups) <= _MOST_CELLS:
        groups = [words]
    return [Cell(text_of(group), span_of(group)) for group in groups]


def _split_amounts(words: list[Word]) -> Iterator[list[Word]]:
    """Cut between amounts that narrow columns put close together, and before the next one's currency sign."""
    start = 0
    for at, (before, word) in enumerate(pairwise(words), 1):
        is_apart = word.left - before.right > 0.5 * word.size and not (word.follows_one_space or word.is_fixed_pitch)
        is_sign = _CURRENCY.fullmatch(word.text) and not word.follows_one_space
        is_next = is_number(before.text) or (word is words[-1] and not word.follows_one_space)
        if (is_sign and is_next) or (is_apart and is_number(before.text) and is_number(word.text)):
            yield words[start:at]
            start = at
    yield words[start:]


def _ends_in_digit(words: Sequence[Word]) -> bool:
    return words[-1].text[-1] in "0123456789)—"


def _without_leaders(words: Sequence[Word]) -> list[Word]:
    """Drop the dots that lead the eye from a label to its value."""
    is_spaced_out = sum(word.text == "." for word in words) > 3
    return [word for word in words if not (_LEADER.fullmatch(word.text) or (is_spaced_out and word.text == "."))]


def _is_drawn_rule(line: TableLine) -> bool:
    return bool(_DRAWN_RULE.fullmatch(" ".join(cell.text for cell in line.cells))) and len(line.cells[0].text) > 2


def _runs(lines: Sequence[TableLine]) -> Iterator[tuple[int, int]]:
    """The stretches of lines that may be a table: those with several cells, and the lone cells that fit between."""
    start = 0
    while start < len(lines):
        if len(lines[start].cells) < 2:
            start += 1
            continue
        last = fullest = start
        stop, values = start + 1, None
        while stop < len(lines) and stop - last <= _MOST_LONE_LINES:
            above, line = lines[stop - 1], lines[stop]
            if line.row.y - above.row.y > _WIDEST_ROW_GAP * line.row.size and not _is_airy_row(lines, start, stop):
                break
            if len(line.cells) > 1:
                if not _are_in_line(lines[fullest], line) or _is_next_header(line, lines[last], values):
                    break
                if last > start + 1 and _is_out_of_line(
                    line, above, [lines[fullest], *lines[max(start, stop - 12) : stop]]
                ):
                    break
                last, values = stop, line if _is_labelled_values(line) else values
                fullest = stop if len(line.cells) >= len(lines[fullest].cells) else fullest
            elif _is_prose(line, lines[fullest]) and (values or not _is_inset(line, lines[fullest])):
                break
            stop += 1
        while last + 1 < stop and _is_wrapped(lines[last + 1], lines[last], lines[fullest]):
            last += 1
        yield start, last + 1
        start = last + 1


def _is_airy_row(lines: Sequence[TableLine], start: int, at: int) -> bool:
    """Whether a line is the next row of a table whose rows stand evenly but far apart, as on a slide."""
    header, line = lines[start], lines[at]
    step, size = line.row.y - lines[at - 1].row.y, line.row.size
    is_even = step < 2 * _WIDEST_ROW_GAP * size and abs(lines[start + 1].row.y - header.row.y - step) < size
    has_columns = len(header.cells) > 2 and len(line.cells) > 1
    return is_even and has_columns and all(_is_aligned(cell, [header], size) for cell in line.cells)


def _is_aligned(cell: Cell, lines: Sequence[TableLine], size: float) -> bool:
    """Whether a cell shares an edge or its centre with one of other lines."""
    left, right = cell.span
    spans = (other.span for line in lines for other in line.cells)
    return any(min(abs(left - a), abs(right - b), abs(left + right - a - b) / 2) <= size / 2 for a, b in spans)


def _is_labelled_values(line: TableLine) -> bool:
    return any(map(str.isalpha, line.cells[0].text)) and has_values([cell.text for cell in line.cells[1:]])


def _is_next_header(line: TableLine, above: TableLine, values: TableLine | None) -> bool:
    """Whether a line starts another table: it is bold and set off, or puts headings where the last row had numbers."""
    if has_values([cell.text for cell in line.cells]):
        return False
    is_bold_line = is_bold(line.row.words)
    if is_bold_line and not is_bold(above.row.words) and line.row.y - above.row.y > 2.2 * line.row.size:
        return True
    numbers = TableLine([cell for cell in values.cells if is_number(cell.text)] if values else [], line.row)
    over = [cell.text for cell in line.cells if _reach(cell, numbers)]
    return len(over) > 1 and (len(over) == len(line.cells) or is_bold_line or all(map(is_number, over)))


def _is_out_of_line(line: TableLine, above: TableLine, table: Sequence[TableLine]) -> bool:
    """Whether a line of words is set off from a table, and has a cell that shares no edge or centre with one there."""
    size = line.row.size
    if line.row.y - above.row.y < 1.7 * size or any(is_number(cell.text) for cell in line.cells):
        return False
    return not all(_is_aligned(cell, table, size) for cell in line.cells[1:])


def _reach(cell: Cell, line: TableLine) -> int:
    """How many of a line's cells a cell stands above or below."""
    return sum(overlap(cell.span, other.span) > 0 for other in line.cells)


def _are_in_line(one: TableLine, other: TableLine) -> bool:
    """Whether two lines have a gap between cells in the same place, and do not each run across one of the other's."""
    is_set_off = other.row.y - one.row.y > 2 * other.row.size
    if is_set_off and all(any(_reach(cell, b) > 1 for cell in a.cells) for a, b in ((one, other), (other, one))):
        return False
    ours, theirs = ([(a.span[1], b.span[0]) for a, b in pairwise(line.cells)] for line in (one, other))
    return any(overlap(gap, their) > 0.3 * one.row.size for gap in ours for their in theirs)


def _is_prose(line: TableLine, full: TableLine) -> bool:
    return _reach(line.cells[0], full) > 1 and not _is_drawn_rule(line)


def _is_inset(line: TableLine, full: TableLine) -> bool:
    """Whether a lone cell keeps clear of the first column, as a heading over several others does."""
    return line.cells[0].span[0] > full.cells[0].span[1] and len(full.cells) > 2


def _is_wrapped(line: TableLine, above: TableLine, full: TableLine) -> bool:
    """Whether a lone cell after the last row is the rest of one of its cells."""
    cell = line.cells[0]
    is_close = line.row.y - above.row.y < 1.45 * line.row.size and _reach(cell, full) == 1
    return is_close and (cell.span[0] > full.cells[0].span[1] or cell.text[0].islower())


def _ends_title(line: TableLine, above: TableLine) -> bool:
    """Whether a lone cell is centred just below another, and so belongs to the title and not to some columns."""
    (left, right), (first, last), size = line.cells[0].span, above.cells[0].span, line.row.size
    is_close = len(line.cells) == len(above.cells) == 1 and line.row.y - above.row.y < 1.6 * size
    return is_close and abs(left + right - first - last) < size


def _is_heading_of(line: TableLine, table: Sequence[TableLine]) -> bool:
    """Whether a lone cell just above a table stands over its later columns, as a title does not."""
    if len(line.cells) > 1 or len(table) < 2 or table[0].row.y - line.row.y > 2.3 * line.row.size:
        return False
    full = max(table, key=lambda other: len(other.cells))
    left, right = line.cells[0].span
    return left > full.cells[1].span[0] - 2 * line.row.size and right < full.cells[-1].span[1] + 3 * line.row.size
