"""Recovers a table from its passages, for a source that was stored before the record kept tables.

A passage has a `Name: value` line for each filled cell. The header is not among them, a long row is split over several,
and a cell's own lines may look like more cells. So the columns are inferred from what all the rows have in common.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import groupby, pairwise

from memorybot.documents.document import Document, location_of
from memorybot.documents.tables.building import MOST_COLUMNS, build_table
from memorybot.documents.tables.table import Table
from memorybot.types import Header

_MARK = ": "
_LONGEST_NAME = 210
_LONG_WORD = re.compile(r"\S{500}")  # only such a word is ever cut
_LETTER = re.compile(r"[^\W\d_]")
_DOUBT = (
    "An earlier version stored this table as text, so long or multi-line cells may be divided wrongly. "
    "Adding the file again mends that."
)


def recover_table(document: Document) -> Table | None:
    """The table of a source that is cited by rows. None if it has no rows of data."""
    parts = {}
    for _, group in groupby(document.passages(), key=lambda passage: passage.location):
        passages = list(group)
        if (at := location_of(passages[0])).first == at.last:  # notes above the header span several rows
            parts[at.first] = [passage.text for passage in passages]
    known = {name for texts in parts.values() for text in texts for name in _names(text.split("\n")[1:])}
    rows = _without_title({number: _joined(texts, known).split("\n") for number, texts in parts.items()})
    if not rows:
        return None
    longer = _with_colons(rows.values())
    labels = {number: [_label(line, longer) for line in lines] for number, lines in rows.items()}
    shapes = Counter(map(tuple, labels.values()))
    ranks = {name: rank for rank, name in enumerate(_in_order(shapes, _column_names(shapes)))}
    regular = {shape for shape in shapes if _is_regular(shape, ranks)}
    cells = (_cells(lines, labels[n], ranks, tuple(labels[n]) in regular) for n, lines in rows.items())
    table = build_table(Header(tuple(ranks)), list(rows), cells)
    is_certain = len(regular) == len(shapes) and all(len(parts[number]) == 1 for number in rows)
    return table if is_certain else replace(table, notes=(*table.notes, _DOUBT))


def _label(line: str, longer: Collection[str] = ()) -> str:
    """What stands before a line's first colon, or before its second if the first part is one of `longer`."""
    name, mark, rest = line.partition(_MARK)
    if name in longer and _MARK in rest:
        name += _MARK + rest.partition(_MARK)[0]
    return name if mark and len(name) <= _LONGEST_NAME else ""


def _names(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, map(_label, lines))


def _joined(texts: Sequence[str], known: Collection[str]) -> str:
    """A row's passages as one text. Splitting dropped the white space between them."""
    text = texts[0]
    for following in texts[1:]:
        last_line, first_line = text.rpartition("\n")[2], following.partition("\n")[0]
        if _MARK not in last_line and _label(f"{last_line} {first_line}") in known:  # cut within or after a name
            joint = " "
        elif _label(f"{first_line} ") in known or (_label(f"{first_line} ") and len(first_line) < _LONGEST_NAME):
            joint = "\n"
        else:
            joint = "" if _LONG_WORD.fullmatch(last_line[-500:]) else " "
        text += joint + following
    return text


def _without_title(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Drop what is no row of data. A title with a colon is told by the header's gap below it, and its unique label."""
    rows = {number: lines for number, lines in rows.items() if _label(lines[0])}
    first, *others = list(rows) or [0]
    if others and others[0] > first + 1:
        label = _label(rows[first][0])
        if len(rows[first]) == 1 and not any(label in _names(rows[number]) for number in others):
            del rows[first]
    return rows


def _with_colons(rows: Collection[Sequence[str]]) -> set[str]:
    """The labels that are only the start of a name, as in `Q1: Age: 33`.

    All their lines have a second colon, and they are repeated within a row or have one ending before bare numbers.
    """
    plain, endings, repeated, wordy = set(), defaultdict(set), set(), set()
    for lines in rows:
        seen = set()
        for line in lines:
            name, _, rest = line.partition(_MARK)
            if name in plain or _MARK not in rest:
                plain.add(name)
                continue
            ending, _, value = rest.partition(_MARK)
            endings[name].add(ending)
            if name in seen:
                repeated.add(name)
            if _LETTER.search(value):
                wordy.add(name)
            seen.add(name)
    constant = {name for name, found in endings.items() if len(found) == 1 and len(rows) > 1}
    return (repeated | (constant - wordy)) - plain


def _column_names(shapes: Mapping[tuple[str, ...], int]) -> set[str]:
    """The labels that name columns: all but those that only one row has, after a cell that is known to span lines."""
    rows_with: Counter[str] = Counter()
    for shape, times in shapes.items():
        rows_with.update(dict.fromkeys(filter(None, shape), times))
    spanning = {label for shape in shapes for label, following in pairwise(shape) if following in ("", shape[0])}
    names = {shape[0] for shape in shapes}
    for shape in shapes:
        is_inside = False
        for label in filter(None, shape):
            if rows_with[label] > 1 or not is_inside or sum(shapes.values()) == 1:
                names.add(label)
                is_inside = False
            is_inside = is_inside or label in spanning
    return set(sorted(names, key=lambda name: (-rows_with[name], name))[:MOST_COLUMNS])


def _in_order(shapes: Counter[tuple[str, ...]], names: Collection[str]) -> list[str]:
    """The names in the order that rows have them. Where rows disagree, the commoner and the shorter ones are right."""
    earlier: dict[str, set[str]] = {}
    for shape in sorted(shapes, key=lambda shape: (-shapes[shape], len(shape))):
        labels = [label for label in dict.fromkeys(shape) if label in names]
        for label in labels:
            earlier.setdefault(label, set())
        for first, second in pairwise(labels):
            if first not in earlier[second] and not _comes_before(second, first, earlier):
                earlier[second].add(first)
    return list(TopologicalSorter(earlier).static_order())


def _comes_before(name: str, other: str, earlier: Mapping[str, set[str]]) -> bool:
    reached: set[str] = set()
    pending = [other]
    while pending and name not in reached:
        new = earlier[pending.pop()] - reached
        reached |= new
        pending += new
    return name in reached


def _is_regular(labels: Sequence[str], ranks: Mapping[str, int]) -> bool:
    """Whether each line is a cell of its own."""
    return all(label in ranks for label in labels) and all(ranks[a] < ranks[b] for a, b in pairwise(labels))


def _cells(lines: Sequence[str], labels: Sequence[str], ranks: Mapping[str, int], is_regular: bool) -> list[str]:
    cells = [""] * len(ranks)
    starts = range(len(lines)) if is_regular else _cell_starts(lines, labels, ranks)
    for start, stop in pairwise([*starts, len(lines)]):
        cells[ranks[labels[start]]] = "\n".join(lines[start:stop])[len(labels[start]) + len(_MARK) :]
    return cells


def _cell_starts(lines: Sequence[str], labels: Sequence[str], ranks: Mapping[str, int]) -> tuple[int, ...]:
    """The lines that begin cells: as many as are in the columns' order, and so that words go on rather than numbers."""

    def cost(start: int, stop: int) -> int:
        return stop > start + 1 and not _LETTER.search(lines[start], len(labels[start]))

    if labels[0] not in ranks:
        return ()
    # By the rank of its last column, the best choice so far: minus its length, its cost, and its lines.
    best: dict[int, tuple[int, int, tuple[int, ...]]] = {ranks[labels[0]]: (-1, 0, (0,))}
    for at, label in enumerate(labels):
        rank = ranks.get(label, -1)
        choices = [(n - 1, c + cost(s[-1], at), (*s, at)) for last, (n, c, s) in best.items() if last < rank]
        if choices and rank in best:
            choices.append(best[rank])
        if choices:
            best[rank] = min(choices, key=lambda one: (one[0], one[1] + cost(one[2][-1], at + 1), one[2]))
    return min((n, c + cost(starts[-1], len(lines)), starts) for n, c, starts in best.values())[2]
