"""Tells columns of running text, which are read one after another, from a table's, which are read across."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import attrgetter
from statistics import mean, median
from typing import NamedTuple

from memorybot.ingest.layout.cells import is_number
from memorybot.ingest.layout.elements import Row, Word, span_of
from memorybot.ingest.layout.rows import group_rows, split_cells, text_of

# Distances are in ems.
_NARROWEST_GUTTER = 0.7
_NARROWEST_COLUMN = 8
_SECTION_GAP = 2.5
_GUTTERS_TRIED = 12
_DEEPEST = 12
_FEWEST_NUMBERED_LINES = 20

Lines = list[list[Word]]


class _Gutter(NamedTuple):
    """A strip that is free of text, from the row `start` to that before `stop`."""

    x: float  # of its right edge
    start: int
    stop: int


def without_line_numbers(rows: Sequence[Row]) -> Sequence[Row]:
    """Drop the numbers that count the lines of a pleading or a manuscript, since they would stand inside sentences."""
    numbers = [row.words[0] for row in rows if row.words[0].text.isdecimal() and len(row.words[0].text) < 5]
    if len(numbers) < _FEWEST_NUMBERED_LINES:
        return rows
    edge = median(word.right for word in numbers)
    numbers = [word for word in numbers if word.left < edge]
    rest = group_rows(word for row in rows for word in row.words if word.left >= edge)
    is_counting = all(
        int(b.text) == int(a.text) + 1 and b.y - a.y < _SECTION_GAP * a.size for a, b in pairwise(numbers)
    )
    is_margin = len(numbers) + sum(len(row.words) for row in rest) == sum(len(row.words) for row in rows)
    if not (is_counting and is_margin and 1 < len(rest) < 1.5 * len(numbers)):
        return rows
    lines = [split_cells(row.words) for row in rest]
    is_prose = mean(map(len, lines)) < 1.2 and _flow([cells[0] for cells in lines]) > 0.4
    return rest if is_prose else rows


def reading_order(rows: list[Row], depth: int = 0) -> Iterator[list[Row]]:
    """Cut rows into regions of one column each, and yield those in the order in which they are read."""
    gutters = sorted(_gutters(rows), key=lambda gutter: gutter.start - gutter.stop) if depth < _DEEPEST else []
    for x, start, stop in gutters:
        words = [word for row in rows[start:stop] for word in row.words]
        left, right = group_rows(w for w in words if w.left < x), group_rows(w for w in words if w.left >= x)
        if _are_columns(left, right):
            for region in (rows[:start], left, right, rows[stop:]):
                yield from reading_order(region, depth + 1)
            return
    if rows:
        yield rows


def _gutters(rows: Sequence[Row]) -> Iterator[_Gutter]:
    """The free strips to the left of the places where several lines begin."""
    starts: Counter[int] = Counter()
    for row in rows:
        starts[int(row.words[0].left // 1)] += 1
        for before, word in pairwise(row.words):
            if word.left - before.right > _NARROWEST_GUTTER * word.size and not word.follows_one_space:
                starts[int(word.left // 1)] += 1
    size = median(row.size for row in rows) if rows else 0
    margin = min(starts, default=0) + 3 * size
    for x, lines in starts.most_common(_GUTTERS_TRIED):
        if lines < 2 or x < margin:
            continue
        edge, start = x - 0.15 * size, 0
        for stop in range(len(rows) + 1):
            if stop == len(rows) or _crosses(rows[stop], edge, (_NARROWEST_GUTTER - 0.25) * size):
                if stop - start > 1:
                    yield from (_trimmed(rows, part) for part in _parts(rows, _Gutter(edge, start, stop)))
                start = stop + 1


def _parts(rows: Sequence[Row], gutter: _Gutter) -> list[_Gutter]:
    """Cut a strip into the sections that the file finishes one by one, unless those are the rows of a table."""
    x, start, stop = gutter
    firsts = list(accumulate((row.words[0].order for row in reversed(rows[start:stop])), min))[::-1]
    lasts = list(accumulate((row.words[-1].order for row in rows[start:stop]), max))
    cuts = [start + at for at in range(1, stop - start) if lasts[at - 1] < firsts[at]]
    pieces = sorted(
        (_Gutter(x, *ends) for ends in pairwise([start, *cuts, stop])), key=lambda one: one.start - one.stop
    )
    heights = [piece.stop - piece.start for piece in pieces[:2]]
    if heights[0] >= max(6, 2 * heights[-1]):
        return pieces[:1]
    wide = [at for at in cuts if rows[at].y - rows[at - 1].y > _SECTION_GAP * rows[at - 1].size]
    sections = [_Gutter(x, *ends) for ends in pairwise([start, *wide, stop])]
    tall = [section for section in sections if section.stop - section.start > 3]
    return [gutter] if not tall or len(tall) == len(sections) > 2 else tall


def _crosses(row: Row, edge: float, width: float) -> bool:
    before = bisect_left(row.words, edge, key=attrgetter("left"))
    return before > 0 and row.words[before - 1].right > edge - width


def _trimmed(rows: Sequence[Row], gutter: _Gutter) -> _Gutter:
    """Leave out the rows above the second column, and those that stand apart below it, such as the next heading."""
    x, start, stop = gutter
    reaching = [number for number in range(start, stop) if rows[number].words[-1].left >= x]
    if not reaching:
        return _Gutter(x, start, start)
    start = reaching[0]
    if start > gutter.start and rows[start].y - rows[start - 1].y < rows[start].size:
        start -= 1
    last = reaching[-1]
    if last + 1 < stop and rows[last + 1].y - rows[last].y > _SECTION_GAP * rows[last].size:
        drawn_before = rows[last + 1].words[0].order < rows[last].words[-1].order
        stop = stop if drawn_before else last + 1
    return _Gutter(x, start, stop)


def _are_columns(left: list[Row], right: list[Row]) -> bool:
    if len(left) < 2 or len(right) < 2:
        return False
    left_lines = [split_cells(row.words)[-1] for row in left]
    right_lines = [split_cells(row.words)[0] for row in right]
    flows = [_flow(left_lines), _flow(right_lines)]
    in_step = _share_in_step(left, right)
    if _are_drawn_apart(left, right):
        has_table = any(word.table for row in [*left, *right] for word in row.words)
        pairs_off = in_step == 1 and len(left) == len(right) and min(flows) == 0
        has_rows = (pairs_off and max(flows) > 0.5) or (
            in_step > 0.8 and any(map(_are_values, (left_lines, right_lines)))
        )
        is_loose = in_step < 0.6 and min(len(left), len(right)) > 3
        is_prose = min(flows) > 0.3 or (max(flows) > 0.5 and not _breaks_match(left, right))
        return not has_rows and (is_prose or is_loose or has_table or _are_alike(left, right, left_lines + right_lines))
    return min(flows) > 0.5 and min(len(left), len(right)) > 2 and not _breaks_match(left, right)


def _flow(lines: Lines) -> float:
    """The share of lines that run on into the next, as those of a paragraph do: full, and ending mid-sentence."""
    size = median(line[0].size for line in lines)
    ends = sorted(span_of(line)[1] for line in lines)
    start, end = median(line[0].left for line in lines), ends[len(ends) * 3 // 4]
    if end - start < _NARROWEST_COLUMN * size:
        return 0
    runs_on = []
    for line, following in pairwise(lines):
        text, first = text_of(line), text_of(following)[:1]
        is_full = line[-1].right > start + 0.7 * (end - start) and (text.count(" ") > 1 or not text.isascii())
        is_open = first.isalpha() and not first.isupper() and not text.endswith((".", "!", "?"))
        is_flush = abs(line[-1].right - end) < 0.1 * size and text.count(" ") > 3
        runs_on.append(is_full and (is_open or is_flush) and following[0].y - line[0].y < _SECTION_GAP * size)
    return mean(runs_on)


def _share_in_step(left: Sequence[Row], right: Sequence[Row]) -> float:
    """The share of the shorter side's rows that have one on the same baseline on the other."""
    fewer, more = sorted((left, right), key=len)
    baselines = [row.y for row in more]
    found = ((row, bisect_left(baselines, row.y - 0.15 * row.size)) for row in fewer)
    return mean(at < len(more) and baselines[at] < row.y + 0.15 * row.size for row, at in found)


def _are_drawn_apart(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Whether the file draws one side and then the other, rather than to and fro."""
    drawn = sorted([(row.words[-1].order, 0) for row in left] + [(row.words[0].order, 1) for row in right])
    turns = sum(one[1] != other[1] for one, other in pairwise(drawn))
    return turns <= 1 + min(len(left), len(right)) // 8


def _are_values(lines: Lines) -> bool:
    return mean(is_number(text_of(line)) for line in lines) > 0.5


def _breaks_match(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Whether the two sides start afresh at the same heights, as the cells of a table's rows do."""

    def starts(rows: Sequence[Row]) -> set[int]:
        step = min(below.y - above.y for above, below in pairwise(rows))
        return {round(below.y) for above, below in pairwise(rows) if below.y - above.y > 1.2 * step}

    ours, theirs = starts(left), starts(right)
    return len(ours & theirs) > max(1, 0.7 * max(len(ours), len(theirs)))


def _are_alike(left: Sequence[Row], right: Sequence[Row], lines: Lines) -> bool:
    """Whether these are long columns of entries, as in an index or a bibliography, that do not pair off."""
    is_wordy = mean(map(len, lines)) > 2
    return is_wordy and min(len(left), len(right)) > 8 and (len(left) != len(right) or mean(map(len, lines)) > 5)
