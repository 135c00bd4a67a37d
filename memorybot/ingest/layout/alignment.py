"""Puts the cells of an unruled table into columns and rows."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

from memorybot.ingest.layout.cells import MOST_HEADER_ROWS, has_values, is_bold, is_header_marked, is_number, join_lines
from memorybot.ingest.layout.elements import Line, Row, Rule, Span, Table, overlap

_MOST_COLUMNS = 60


class Cell(NamedTuple):
    text: str
    span: Span


class TableLine(NamedTuple):
    """One printed line of a table. A row whose cells wrap has several."""

    cells: list[Cell]
    row: Row


def tabulate(lines: Sequence[TableLine], rules: Sequence[Rule]) -> Table | None:
    """Make a table of lines, or return None if their cells form no columns."""
    if not lines:
        return None
    head = _header_lines(lines)
    columns = _columns(lines[head:], lines[:head])
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return None
    spanning = sum(
        sum(overlap(column, cell.span) > 0 for column in columns) > 1 for line in lines[head:] for cell in line.cells
    )
    if 2 * spanning > len(lines) - head:  # justified text, whose wide spaces happen to line up
        return None
    headings = [_spread(line, lines[at + 1 : head], columns, rules) for at, line in enumerate(lines[:head])]
    header = [[_join(cells) for cells in zip(*headings, strict=True)]] if head else []
    body = _rows(lines[head:], columns)
    rows = header + [cells for cells, _ in body]
    _join_offset_columns(rows, columns)
    bold = [is_bold(line.row.words) for line in [*lines[:head][-1:], *(line for _, line in body)]]
    first = lines[0].row
    table = Table(rows, 0, columns, first.y, first.size, is_header_marked(rows, bold))
    is_labelled = any(row[0].endswith(":") for row in rows[:1])
    title = " ".join(rows[0])
    is_long = len(rows) > 7 or len(lines) > 2 * len(rows)
    is_titled = is_long and len(title) < 40 and not any(map(str.isdigit, title))
    is_likely = head or (not has_values(rows[0]) and (len(columns) > 2 or is_titled))
    table.header_rows = int(table.is_header_marked or (bool(is_likely) and not is_labelled))
    if _is_doubtful(table, lines):
        texts = ((" " if row[0].endswith(":") else "\t").join(filter(None, row)) for row in rows)
        starts = [*lines[:head][:1], *(line for _, line in body)]
        table.as_lines = [
            Line(text, columns[0][0], at.row.y, at.row.size) for text, at in zip(texts, starts, strict=True)
        ]
    return table


def _join_offset_columns(rows: list[list[str]], columns: list[Span]) -> None:
    """Join a heading that has no values to the neighbouring values that have no heading."""
    at = 0
    while at < len(columns) - 1 and len(rows) > 2:
        shapes = {(bool(rows[0][one]), any(row[one] for row in rows[1:])) for one in (at, at + 1)}
        if shapes == {(True, False), (False, True)} and (at or rows[0][0]):
            columns[at : at + 2] = [_union(*columns[at : at + 2])]
            for row in rows:
                row[at : at + 2] = [row[at] + row[at + 1]]
        at += 1


def _is_doubtful(table: Table, lines: Sequence[TableLine]) -> bool:
    full_rows = sum(sum(map(bool, row)) > 1 for row in table.rows)
    is_listing = all(word.is_fixed_pitch for line in lines for word in line.row.words) and not table.is_header_marked
    if len(table.columns) == 2:
        return not table.header_rows or full_rows < 3 or is_listing
    return full_rows < (2 if table.header_rows else 3) or (is_listing and not any(map(has_values, table.rows)))


def _header_lines(lines: Sequence[TableLine]) -> int:
    """How many lines stand above the first row of values, if those can be told from it. Else 0."""
    margin = min(line.cells[0].span[1] for line in lines)
    has_label = False
    for number, line in enumerate(lines[: MOST_HEADER_ROWS + 1]):
        texts, is_labelled = [cell.text for cell in line.cells], line.cells[0].span[0] < margin
        is_bold_line = is_bold(line.row.words)
        if has_values(texts) and not (is_bold_line and not is_labelled):
            return number
        is_further = number and line.row.y - lines[number - 1].row.y > 1.45 * line.row.size
        is_in_stub = len(texts) == 1 and all(line.cells[0].span[1] < one.cells[-1].span[0] for one in lines[:number])
        is_over_stub = is_labelled or (
            number and line.cells[0].span[1] < lines[number - 1].cells[0].span[0] - 5 * line.row.size
        )
        if number and is_in_stub and is_over_stub and any(len(one.cells) > 1 for one in lines[:number]):
            return number if any(has_values([cell.text for cell in one.cells]) for one in lines[number:]) else 0
        if has_label and (is_further or is_labelled) and not is_bold_line:
            return number if is_bold(lines[number - 1].row.words) else 0
        has_label = has_label or (is_labelled and len(texts) > 1)
    return 0


def _columns(body: Sequence[TableLine], header: Sequence[TableLine]) -> list[Span]:
    """The spans of the columns. The fullest lines come first, so that a cell across several does not fuse them."""
    columns: list[Span] = []
    for line in sorted(body, key=lambda line: -len(line.cells)):
        for cell in line.cells:
            under = [at for at, column in enumerate(columns) if overlap(column, cell.span) > 0]
            if not under and len(columns) <= _MOST_COLUMNS:
                columns.append(cell.span)
            elif len(under) == 1 and len(line.cells) > 1:
                columns[under[0]] = _union(columns[under[0]], cell.span)
    columns = _without_false_gaps(sorted(columns), body)
    # A heading over no values is a blank column, unless it is only out of line with a column that has no heading.
    titles = [cell.span for cell in max(header[::-1], key=lambda line: len(line.cells)).cells] if header else []
    for filled in (columns, [column for column in columns if _count_cells(column, body) > 1]):
        if paired := _paired_in_order(filled, titles):
            return paired
    taken = [cell.span for line in header for cell in line.cells]
    bare = [column for column in sorted(columns)[1:] if all(overlap(column, title) <= 0 for title in taken)]
    for title in titles:
        if all(overlap(column, title) <= 0 for column in columns):
            nearest = max(bare, key=lambda column: overlap(column, title), default=None)
            if nearest and sum(overlap(_union(nearest, title), other) > 0 for other in columns + titles) == 2:
                bare.remove(nearest)
                columns[columns.index(nearest)] = _union(nearest, title)
            elif len(titles) >= len(columns) or title[1] < min(columns)[0]:
                columns.append(title)
    return sorted(columns)


def _count_cells(column: Span, lines: Sequence[TableLine]) -> int:
    return sum(overlap(column, cell.span) > 0 for line in lines for cell in line.cells)


def _paired_in_order(columns: list[Span], titles: list[Span]) -> list[Span]:
    """Give each column a heading, where those are aligned otherwise than the values. The first may have none."""
    bare = len(columns) - len(titles)
    if bare not in (0, 1) or len(titles) < 2:
        return []
    if any(overlap(column, title) > 0 for column in columns[1:] for title in titles):
        return []
    paired = columns[:bare] + list(map(_union, columns[bare:], titles))
    return paired if all(one[1] < other[0] for one, other in pairwise(paired)) else []


def _without_false_gaps(columns: list[Span], lines: Sequence[TableLine]) -> list[Span]:
    """Join neighbours that more cells run across than keep apart, as a wide space in a justified cell makes them."""
    joined = columns[:1]
    for before, column in pairwise(columns):
        across = apart = 0
        for line in lines:
            first, second = ({cell for cell in line.cells if overlap(cell.span, one) > 0} for one in (before, column))
            across += bool(first & second)
            if first and second and not first & second:
                apart += len(lines) if all(is_number(cell.text) for cell in first | second) else 1
        if across > apart:
            joined[-1] = _union(joined[-1], column)
        else:
            joined.append(column)
    return joined


def _union(one: Span, other: Span) -> Span:
    return min(one[0], other[0]), max(one[1], other[1])


def _join(texts: Sequence[str]) -> str:
    joined = ""
    for text in filter(None, texts):
        joined = join_lines(joined, text)
    return joined


def _place(line: TableLine, columns: Sequence[Span]) -> list[str]:
    """Put each cell in the first column that it reaches, or else the nearest."""
    texts = [""] * len(columns)
    for cell in line.cells:
        shares = [overlap(column, cell.span) for column in columns]
        at = next((at for at, share in enumerate(shares) if share > 0 and not texts[at]), shares.index(max(shares)))
        texts[at] = f"{texts[at]} {cell.text}".strip()
    return texts


def _spread(line: TableLine, lower: Sequence[TableLine], columns: Sequence[Span], rules: Sequence[Rule]) -> list[str]:
    """Repeat each heading in all the columns that it stands for: those of its underline, or of a repeating group."""
    if not lower or len(line.cells) >= len(columns) - 1:
        return _place(line, columns)
    under = [
        rule for rule in rules if rule.is_horizontal and line.row.y < rule.at < lower[0].row.y - lower[0].row.size / 2
    ]
    groups = [cell for cell in line.cells if cell.span[0] > columns[0][1]]
    labels = _place(lower[-1], columns)[1:]
    period = len(labels) // len(groups) if groups else 0
    if len(groups) > 1 and period > 1 and labels == labels[:period] * len(groups):
        corner = _join([cell.text for cell in line.cells[: -len(groups)]])
        return [corner, *(cell.text for cell in groups for _ in range(period))]
    texts = [""] * len(columns)
    for cell in line.cells:
        span = cell.span
        for rule in under:
            over = [other for other in line.cells if overlap(other.span, (rule.start, rule.end)) > 0]
            if over == [cell] and rule.start > columns[0][1] - line.row.size:
                span = _union(span, (rule.start, rule.end))
        shares = [overlap(column, span) for column in columns]
        reached = [at for at, share in enumerate(shares) if share > 0]
        between = sorted(range(len(columns)), key=lambda at: -shares[at])[:2]
        for at in reached or (between if 0 not in between else [max(between)]):
            texts[at] = f"{texts[at]} {cell.text}".strip()
    return texts


def _rows(lines: Sequence[TableLine], columns: Sequence[Span]) -> list[tuple[list[str], TableLine]]:
    """Join the lines of each row, and return its cells with its first line."""
    placed = [_place(line, columns) for line in lines]
    gaps = [(below.row.y - above.row.y) / below.row.size for above, below in pairwise(lines)]
    # Rows are at least as far apart as two lines that both have a number in one column.
    sure = [gap for gap, pair in zip(gaps, pairwise(placed), strict=True) if _clash(*pair)]
    usual = min(sure) if sure else median(gap for gap in gaps if gap >= mean(gaps) - 0.01) if gaps else 0
    rows: list[tuple[list[str], TableLine]] = []
    for number, (line, texts) in enumerate(zip(lines, placed, strict=True)):
        if rows and not _clash(rows[-1][0], texts):
            gap, following = gaps[number - 1], gaps[number] if number < len(gaps) else float("inf")
            is_tight = gap < 0.88 * usual and (sure or not all(texts) or not all(rows[-1][0]) or _starts_small(texts))
            if gap < 0.9 or (gap < 1.6 and _goes_on(rows[-1][0], texts, bool(is_tight), following < 0.88 * gap)):
                rows[-1] = [join_lines(*pair) for pair in zip(rows[-1][0], texts, strict=True)], rows[-1][1]
                continue
        rows.append((texts, line))
    return rows


def _clash(above: Sequence[str], below: Sequence[str]) -> bool:
    return any(is_number(one) and is_number(other) for one, other in zip(above, below, strict=True))


def _starts_small(texts: Sequence[str]) -> bool:
    return all(text[0].islower() for text in texts if text)


def _goes_on(above: Sequence[str], below: Sequence[str], is_tight: bool, is_nearer_the_next: bool) -> bool:
    """Whether a line continues the row above it."""
    if above[0].endswith(":") and below[0]:
        return False
    if is_tight or is_nearer_the_next:
        return is_tight and not is_nearer_the_next
    if not any(above[1:]):  # a long label has its values on its last line
        return below[0][:1].islower() and not above[0][:1].islower()
    if any(map(is_number, below)) or any(text and not old for old, text in zip(above, below, strict=True)):
        return False
    if below[0]:
        return _starts_small(below) and not above[0][:1].islower() and not all(below)
    return _starts_small(below) or sum(map(bool, below)) == 1
