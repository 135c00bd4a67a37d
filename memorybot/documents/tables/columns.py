"""Decides for each column as a whole whether it holds numbers, dates or text, and how they are spelled.

Whatever is guessed or left out here goes into the column's note, which a query on that column shows.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from memorybot.documents.tables.dates import Date, parse_date
from memorybot.documents.tables.numbers import Number, Value, is_currency, parse_number
from memorybot.documents.tables.table import Column, quoted
from memorybot.text import count, one_line, some_of

Parsed = TypeVar("Parsed", Number, Date)

_LONGEST_SAMPLE = 40
_VALUES_PER_MISFIT = 3  # with more cells such as 12A than that, it is a column of codes
_NOTABLE_SHARE = 0.05  # of numbers in a column of text
_TRIAL = 500  # different cells; a column that has no value among these is text
_MOST_CELLS_HELD = 500_000  # parsed, each takes 250 bytes, so the columns past them are surveyed again
_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[^\W\d_]")
_FIXED_SPACE = re.compile(r"[\u00a0\u2007\u202f]")
_MARK_NAMES = {".": "point", ",": "comma"}


class TypedColumn(NamedTuple):
    column: Column
    values: Sequence[Value | str | None]
    is_doubtful: bool = False  # so that its cells are also kept as they were written


@dataclass
class Survey:
    """What a column's cells could be, before the other columns have had their say."""

    name: str
    cells: Sequence[str]
    counts: Counter[str]  # of the filled cells
    numbers: Mapping[str, Number] = field(default_factory=dict)
    dates: Mapping[str, Date] = field(default_factory=dict)
    note: str = ""  # on a column that stays text


def type_columns(names: Sequence[str], columns: Sequence[Sequence[str]], separator: str = "") -> list[TypedColumn]:
    """Type a table's columns. One that does not settle its own spelling follows the others, if they agree."""
    marks: set[str] = set()
    orders: set[str] = set()
    held: list[Survey | None] = []
    different_cells = 0
    for name, cells in zip(names, columns, strict=True):
        survey = _survey(name, cells)
        marks |= {number.mark for number in survey.numbers.values()} - {""}
        orders |= {date.order for date in survey.dates.values()} - {""}
        different_cells += len(survey.counts)
        held.append(survey if different_cells <= _MOST_CELLS_HELD else None)
    surveys = (kept or _survey(name, cells) for kept, name, cells in zip(held, names, columns, strict=True))
    is_continental = separator == ";" or marks == {","}
    return [
        _as_numbers(survey, marks, is_continental)
        if survey.numbers
        else _as_dates(survey, orders, is_continental)
        if survey.dates
        else _as_text(survey)
        for survey in surveys
    ]


def _survey(name: str, cells: Sequence[str]) -> Survey:
    survey = Survey(name, cells, counts := Counter(filter(None, cells)))
    numbers = _parse_all(counts, parse_number)
    if _are_codes(numbers.values()):
        if len(set(map(len, numbers))) > 1:  # of one length, they sort as numbers would
            survey.note = "has codes, such as those with leading zeros, so it compares and sorts as text."
        return survey
    if _is_mostly(numbers, counts):
        survey.numbers = numbers
    elif _is_mostly(dates := _parse_all(counts, parse_date), counts):
        survey.dates = dates
    elif (some := sum(counts[cell] for cell in numbers.keys() or dates.keys())) > _NOTABLE_SHARE * counts.total():
        share = f"{some:,} of its {count(counts.total(), 'cell')}"
        kind = "numbers" if numbers else "dates"
        survey.note = f"is text, and compares and sorts as text: only {share} read as {kind}."
    return survey


def _parse_all(cells: Iterable[str], parse: Callable[[str], Parsed | None]) -> dict[str, Parsed]:
    parsed = {}
    for tried, cell in enumerate(cells):
        if one := parse(cell):
            parsed[cell] = one
        elif tried > _TRIAL and not parsed:
            break
    return parsed


def _are_codes(numbers: Collection[Number]) -> bool:
    """Whether these are identifiers, which arithmetic would spoil: 00731, phone numbers, or 12 A and 12 B."""
    if any(number.is_code for number in numbers):
        return True
    if any(number.may_be_phone for number in numbers):
        return all(number.reading(".").value > 0 for number in numbers)
    letters = {number.unit for number in numbers if number.unit.isalpha()}
    return len(letters) > 1 and not any(number.reading(".").decimals for number in numbers)


def _is_mostly(values: Collection[str], counts: Counter[str]) -> bool:
    """Whether the other cells are only gaps among the values: dashes, one placeholder, or a minority."""
    others = [cell for cell in counts if cell not in values]
    filled = counts.total() - sum(counts[cell] for cell in others)
    misfits = sum(counts[cell] for cell in others if _DIGIT.search(cell))
    words = [cell for cell in others if _LETTER.search(cell)]
    are_gaps = len({word.casefold() for word in words}) <= 1 or sum(counts[word] for word in words) <= filled
    return bool(values) and filled >= _VALUES_PER_MISFIT * misfits and are_gaps


def _as_numbers(survey: Survey, marks_of_table: Collection[str], is_continental: bool) -> TypedColumn:
    numbers = survey.numbers
    votes = Counter(number.mark for number in numbers.values() if number.mark)
    ambiguous = next((cell for cell, number in numbers.items() if number.is_ambiguous), "")
    units = sorted({number.unit for number in numbers.values()})
    mark, doubts = ".", []
    if votes:
        mark = votes.most_common(1)[0][0]
    elif len(marks_of_table) == 1:
        (mark,) = marks_of_table
    elif ambiguous:
        mark = "," if is_continental else _likelier_mark(numbers, ambiguous)
    read_as = ambiguous and f"{ambiguous} was read as {numbers[ambiguous].reading(mark).value}"
    if len(votes) > 1:
        doubts.append(f"mixes decimal points and decimal commas{f', and {read_as}' if ambiguous else ''}.")
    elif ambiguous and not votes and len(marks_of_table) == 1:
        doubts.append(f"follows the decimal {_MARK_NAMES[mark]} of the other columns: {read_as}.")
    elif ambiguous and not votes:
        other = numbers[ambiguous].reading("," if mark == "." else ".").value
        doubts.append(f"is ambiguous: {read_as}, but could mean {other}. Nothing in the file decides. Say so.")
    named = [unit for unit in units if unit]
    if len(named) > 1 or units == ["", "%"]:
        doubts.append(f"mixes units ({some_of([unit or 'none' for unit in units], 6)}), which were dropped.")
    doubts += _unread(survey, numbers, "a number")
    remarks = [f"is in {named[0]}{': 5% is 5' * (named == ['%'])}."] if len(named) == 1 else []
    readings = {cell: number.reading(mark) for cell, number in numbers.items()}
    values = {cell: reading.value for cell, reading in readings.items()}
    decimals = max(reading.decimals for reading in readings.values())
    column = Column(survey.name, "number", str(next(iter(values.values()))), decimals, _note(survey, remarks, doubts))
    return TypedColumn(column, list(map(values.get, survey.cells)), bool(doubts))


def _likelier_mark(numbers: Mapping[str, Number], example: str) -> str:
    """The decimal mark of a column like 1.234. Beside whole numbers or a currency sign, that point groups digits."""
    groups = any(not number.is_ambiguous or is_currency(number.unit) for number in numbers.values())
    return "," if groups and "," not in example else "."


def _as_dates(survey: Survey, orders_of_table: Collection[str], is_continental: bool) -> TypedColumn:
    dates = survey.dates
    votes = Counter(date.order for date in dates.values() if date.order)
    unsettled = [cell for cell, date in dates.items() if date.is_ambiguous]
    has_points = all(dates[cell].has_points for cell in unsettled)
    if votes:
        first = votes.most_common(1)[0][0]
    elif len(orders_of_table) == 1 and not has_points:
        (first,) = orders_of_table
    else:
        first = "day" if has_points or is_continental else "month"
    values = {cell: date.reading(first) for cell, date in dates.items()}
    rewritten = unsettled or [cell for cell, value in values.items() if cell != value]
    remarks = [f"is in ISO 8601 here: {cell} is {values[cell]}." for cell in rewritten[:1]]
    doubts = []
    if len(votes) > 1:
        doubts.append(f"has dates with the day first and with the month first. Unclear ones were read {first} first.")
    elif not votes and not has_points and len(orders_of_table) != 1:
        doubts.append(f"is ambiguous: it was read with the {first} first, but nothing in the file decides. Say so.")
    doubts += _unread(survey, dates, "a date")
    column = Column(survey.name, "date", next(iter(values.values())), note=_note(survey, remarks, doubts))
    return TypedColumn(column, list(map(values.get, survey.cells)), bool(doubts))


def _as_text(survey: Survey) -> TypedColumn:
    sample = one_line(next(iter(survey.counts), ""), _LONGEST_SAMPLE)
    column = Column(survey.name, "text", sample, note=_note(survey, [survey.note] if survey.note else [], []))
    # A no-break space looks like a space, so that is what a query asks for.
    values = {cell: _FIXED_SPACE.sub(" ", cell) for cell in survey.counts}
    return TypedColumn(column, list(map(values.get, survey.cells)))


def _unread(survey: Survey, values: Collection[str], kind: str) -> list[str]:
    others = Counter({cell: times for cell, times in survey.counts.items() if cell not in values})
    shown = [f"'{one_line(cell, _LONGEST_SAMPLE)}' ({times:,})" for cell, times in others.most_common()]
    return [f"is NULL in {count(others.total(), 'cell')} without {kind}: {some_of(shown, 4)}."] if others else []


def _note(survey: Survey, remarks: Sequence[str], doubts: Sequence[str]) -> str:
    statements = [*remarks, *doubts, *["is also in the table raw, as written and with the same rowid."] * bool(doubts)]
    return f"{quoted(survey.name)} {' It '.join(statements)}" if statements else ""
