"""Finds the tables that are drawn as a grid of lines."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from statistics import median

from memorybot.ingest.layout.cells import MOST_HEADER_ROWS, has_values, is_bold, is_header_marked, is_number, join_lines
from memorybot.ingest.layout.elements import Rule, Table, Word
from memorybot.ingest.layout.rows import group_rows, split_cells, text_of

_SNAP = 3.0  # points: lines this close are one, and lines this far apart still meet
_MOST_RULES = 1_000  # joined ones. A page with more is a drawing
_MOST_SLOTS = 10_000
_LONGEST_REPEATED = 500  # characters. A merged cell with more lays out the page

Slot = tuple[int, int]  # a row and a column of the grid


def take_ruled_tables(words: list[Word], rules: Sequence[Rule]) -> list[Word]:
    """Replace the words of each ruled table by one word that holds the table."""
    for grid in sorted(_grids(rules), key=len, reverse=True):
        xs, ys = _edges(grid, is_horizontal=False), _edges(grid, is_horizontal=True)
        if len(xs) < 3 or len(xs) * len(ys) > _MOST_SLOTS or _are_touching_boxes(grid, xs, ys):
            continue
        inside = [w for w in words if xs[0] < (w.left + w.right) / 2 < xs[-1] and ys[0] < _middle(w) < ys[-1]]
        if inside and not any(word.table for word in inside) and (table := _table(inside, grid, xs, ys)):
            taken = set(map(id, inside))
            words = [word for word in words if id(word) not in taken]
            order = min(word.order for word in inside)
            words.append(Word("", xs[0], xs[-1], table.y, table.size, order, table=table))
    return words


def join_rules(rules: Iterable[Rule]) -> list[Rule]:
    """Join the pieces of each line, since programs draw a border cell by cell."""
    lines: list[list[Rule]] = []
    for rule in sorted(rules):
        if lines and lines[-1][0].is_horizontal == rule.is_horizontal and rule.at - lines[-1][0].at < _SNAP / 2:
            lines[-1].append(rule)
        else:
            lines.append([rule])
    joined: list[Rule] = []
    for line in lines:
        first = len(joined)
        for rule in sorted(line, key=lambda rule: rule.start):
            if len(joined) > first and rule.start <= joined[-1].end + _SNAP:
                joined[-1] = joined[-1]._replace(end=max(rule.end, joined[-1].end))
            else:
                joined.append(rule)
    return joined if len(joined) <= _MOST_RULES else []


def _grids(rules: Sequence[Rule]) -> Iterator[list[Rule]]:
    """The sets of lines that cross or meet each other."""
    across = sorted(rule for rule in rules if rule.is_horizontal)
    heights = [rule.at for rule in across]
    meeting: dict[Rule, list[Rule]] = defaultdict(list)
    for down in (rule for rule in rules if not rule.is_horizontal):
        for rule in across[bisect_left(heights, down.start - _SNAP) : bisect_right(heights, down.end + _SNAP)]:
            if rule.start - _SNAP <= down.at <= rule.end + _SNAP:
                meeting[down].append(rule)
                meeting[rule].append(down)
    while meeting:
        grid, pending = [], [next(iter(meeting))]
        while pending:
            if (rule := pending.pop()) in meeting:
                grid.append(rule)
                pending += meeting.pop(rule)
        yield grid


def _edges(grid: Sequence[Rule], is_horizontal: bool) -> list[float]:
    """Where the rows or the columns are divided. A table need have no frame, so the crossing lines' ends count."""
    crossing = [rule for rule in grid if rule.is_horizontal != is_horizontal]
    places = [rule.at for rule in grid if rule.is_horizontal == is_horizontal]
    edges: list[float] = []
    for at in sorted([*places, min(rule.start for rule in crossing), max(rule.end for rule in crossing)]):
        if not edges or at - edges[-1] > 1.5 * _SNAP:
            edges.append(at)
    return edges


def _are_touching_boxes(grid: Sequence[Rule], xs: Sequence[float], ys: Sequence[float]) -> bool:
    """Whether these lines frame a form's fields of several widths: the top is short, and no column goes through."""
    top = [rule for rule in grid if rule.is_horizontal and rule.at < ys[0] + _SNAP]
    inner = [rule for rule in grid if not rule.is_horizontal and rule.at > xs[0] + _SNAP]
    is_short = bool(top) and max(rule.end for rule in top) < xs[-1] - 2 * _SNAP
    return is_short and all(rule.end - rule.start < ys[-1] - ys[0] - 2 * _SNAP for rule in inner)


def _middle(word: Word) -> float:
    return word.y - 0.3 * word.size


def _owners(grid: Sequence[Rule], xs: Sequence[float], ys: Sequence[float]) -> dict[Slot, Slot]:
    """For each slot, the first slot of its cell. Slots that no line divides are one merged cell."""
    walls: set[tuple[bool, int, int]] = set()
    for rule in grid:
        edges, along = (ys, xs) if rule.is_horizontal else (xs, ys)
        edge = bisect_right(edges, rule.at) - 1
        passed = range(bisect_left(along, rule.start - 2 * _SNAP), bisect_right(along, rule.end + 2 * _SNAP) - 1)
        walls.update((rule.is_horizontal, edge, step) for step in passed)
    owners: dict[Slot, Slot] = {}
    for row in range(len(ys) - 1):
        for column in range(len(xs) - 1):
            if column and (False, column, row) not in walls:
                owners[row, column] = owners[row, column - 1]
            elif row and (True, row, column) not in walls:
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = (row, column)
    return owners


def _table(words: Sequence[Word], grid: Sequence[Rule], xs: Sequence[float], ys: Sequence[float]) -> Table | None:
    """Read a grid's cells. None if it is no table: a chart, a frame, or a form's boxes of all sizes."""
    owners = _owners(grid, xs, ys)
    cells: dict[Slot, list[Word]] = defaultdict(list)
    for word in words:
        cells[owners[bisect_left(ys, _middle(word)) - 1, bisect_left(xs, (word.left + word.right) / 2) - 1]].append(
            word
        )
    distinct = len(set(owners.values()))
    if 2 * distinct < len(owners) or 6 * len(cells) < distinct or len(cells) < 2:
        return None
    if sum(map(_holds_columns, cells.values())) > len(cells) // 8:
        return None
    rows: list[list[str]] = []
    bold: list[bool] = []
    for number in range(len(ys) - 1):
        band = [cells.get(owners[number, column], []) for column in range(len(xs) - 1)]
        if any(band):
            is_whole = any(owners[number, column][0] != number for column in range(len(xs) - 1))
            for row in [band] if is_whole else _split_band(band, len(ys) <= 4 and number > 0):
                rows.append(_texts(row))
                bold.append(is_bold([word for cell in row for word in cell]))
    if len(rows) == 1 and max(map(len, rows[0])) > _LONGEST_REPEATED:
        return None
    size = median(word.size for word in words)
    table = Table(rows, 0, list(pairwise(xs)), ys[0] + size, size, is_header_marked(rows, bold))
    table.header_rows = _header_rows(table)
    return table


def _holds_columns(cell: list[Word]) -> bool:
    """Whether a cell has columns of numbers of its own, as where lines divide only groups of columns."""
    lines = (split_cells(row.words) for row in group_rows(cell))
    texts = ([text for part in parts if any(map(str.isalnum, text := text_of(part)))] for parts in lines)
    return any(len(parts) > 1 and is_number(parts[-1]) for parts in texts)


def _split_band(band: list[list[Word]], is_only_body: bool) -> list[list[list[Word]]]:
    """Cut the space between two lines into rows, if it holds several: many tables have lines only round the header."""
    lines = group_rows(word for cell in band for word in cell)
    if len(lines) < 2:
        return [band]
    line_of = {id(word): number for number, line in enumerate(lines) for word in line.words}
    parts: list[list[list[Word]]] = [[[] for _ in band] for _ in lines]
    for column, cell in enumerate(band):
        for word in cell:
            parts[line_of[id(word)]][column].append(word)
    texts = list(map(_texts, parts))
    starts = [at for at, row in enumerate(texts) if sum(map(bool, row)) > 1 and any(map(is_number, row))]
    if len(starts) < 2 or not (is_only_body or all(texts[at][0] for at in starts)):
        starts = [at for at, row in enumerate(texts) if row[0] and any(row[1:]) and not row[0][0].islower()]
        if not is_only_body or len(starts) < 4:
            return [band]
    cuts = pairwise([0, *starts[1:], len(lines)])
    return [[[word for part in parts[a:b] for word in part[column]] for column in range(len(band))] for a, b in cuts]


def _texts(cells: Sequence[list[Word]]) -> list[str]:
    texts = [reduce(join_lines, (text_of(row.words) for row in group_rows(cell)), "") for cell in cells]
    return ["" if len(text) > _LONGEST_REPEATED and text in texts[:at] else text for at, text in enumerate(texts)]


def _header_rows(table: Table) -> int:
    """The first row, and one more for each row of merged headings that the next divides."""
    rows = table.rows
    is_list_of_fields = len(table.columns) == 2 and (len(rows) < 8 or rows[0][0].endswith(":"))
    if len(rows) < 2 or (not table.is_header_marked and (has_values(rows[0]) or is_list_of_fields)):
        return 0
    count = 1
    while count < min(len(rows) - 1, MOST_HEADER_ROWS) and not has_values(rows[count]):
        pairs = zip(pairwise(rows[count - 1]), pairwise(rows[count]), strict=True)
        if not any(above[0] and above[0] == above[1] and below[0] != below[1] for above, below in pairs):
            break
        count += 1
    return count
