"""Finds the part of a document that "12", "12-14", a heading, a chapter or "Orders 12-14" means."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memorybot.documents.document import Document, Location, holds_files, location_of, spell_range
from memorybot.errors import UsageError
from memorybot.text import count, one_line, some_of
from memorybot.types import HIDDEN

_RANGE = re.compile(r"(?:(page|line|row|slide|passage)s? ?)?(\d{1,9})(?: ?([-–—]) ?(\d{1,9})?)?", re.IGNORECASE)
_AFTER_A_SHEET = re.compile(rf"(?:, ?|[ !:])({_RANGE.pattern})", re.IGNORECASE)
_AT_THE_END = re.compile(rf"{_AFTER_A_SHEET.pattern}$", re.IGNORECASE)
_CHAPTERS = re.compile(r"(?:(chapter|section)s? ?)?(\d{1,9})(?: ?([-–—]) ?(\d{1,9})?)?", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:\.\d+)*")  # 4.2 is one
_ROMAN = [tens + ones for tens in ("", "x", "xx", "xxx", "xl") for ones in ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")]


@dataclass(frozen=True)
class Part:
    positions: range  # of its passages
    label: str = ""  # such as "pages 3-5"; empty for the whole
    numbers: range | None = None  # the pages, lines or rows that were asked for
    note: str = ""  # where it is not quite what was asked for


@dataclass(frozen=True)
class Heading:
    """A section, with all that lies under it."""

    path: tuple[str, ...]
    positions: range
    start: Location
    end: Location

    def __str__(self) -> str:
        return " > ".join(self.path)

    @property
    def place(self) -> str:
        """Its lines or pages, or else its passages. Either is a part to ask for."""
        if self.start.unit:
            return spell_range(self.start.unit, self.start.first, self.end.last)
        return spell_range("passage", self.positions.start + 1, self.positions.stop)


def find_part(document: Document, part: str) -> Part:
    """The part that was asked for, or all of the document for "". The error for any other says what it has."""
    if not (part := one_line(part)):
        return Part(range(document.size))
    numbers, unit = _RANGE.fullmatch(part), document.extent.unit
    if unit == "row" and (in_sheet := _in_sheet(document, part)):
        return in_sheet
    asked_unit = (numbers[1] or unit).lower() if numbers else ""
    if asked_unit == "row" and document.has_sheets:
        sheets = [str(one) for one in outline(document)]
        hint = f'Name one of them before the rows, as in "{sheets[0]} {part}".'
        raise UsageError(f"{document.source.name} has the sheets {some_of(sheets, 30)}.", hint)
    if numbers and asked_unit and asked_unit in (unit, "passage"):
        return _numbered(document, asked_unit, numbers)
    headings = outline(document)
    if holds_files(document.source.key) and (in_file := _in_file(document, headings, part)):
        return in_file
    chapters = _CHAPTERS.fullmatch(part)
    if chapters and not chapters[1] and not headings:
        return find_part(document, f"passage {part}")
    if chapters and (found := _chapters(headings, chapters)):
        return found
    if not chapters and (heading := _only(_titled(headings, part), part)):
        return Part(heading.positions, str(heading))
    has = f"It has {describe_size(document)}"
    has += f", under the headings {some_of([one.path[-1] for one in _top(headings)], 12)}." if headings else "."
    raise UsageError(f'{document.source.name} has no part "{one_line(part, 80)}".', has)


def describe_size(document: Document) -> str:
    if document.has_sheets:
        return count(sum(one.start.heading == str(one) for one in outline(document)), "sheet")
    extent = document.extent
    return (
        spell_range(extent.unit, extent.first, extent.last) if extent.unit else spell_range("passage", 1, document.size)
    )


def outline(document: Document) -> list[Heading]:
    """The document's headings, in order."""
    headings: list[Heading] = []
    above: list[int] = []  # the open ones, by their index
    for first, last in document.stretches():
        location, end, stop = location_of(first), location_of(last), last.position + 1
        path = tuple(location.heading.split(" > ")) if location.heading and "://" not in location.heading else ()
        above = [index for index in above if headings[index].path == path[: len(headings[index].path)]]
        for index in above:
            one = headings[index]
            headings[index] = Heading(one.path, range(one.positions.start, stop), one.start, end)
        for depth in range(len(above), len(path)):
            above.append(len(headings))
            headings.append(Heading(path[: depth + 1], range(first.position, stop), location, end))
    return headings


def _in_sheet(document: Document, part: str) -> Part | None:
    """A whole sheet, or the rows after its name. The longest name wins, since one may end in a number."""
    sheets = {name.casefold(): one for one in outline(document) for name in (str(one), str(one).removesuffix(HIDDEN))}
    asked = part.casefold()
    for name in sorted(sheets, key=len, reverse=True):
        for written in (name, f"sheet {name}", f"'{name}'", f'"{name}"'):
            if asked == written:
                return Part(sheets[name].positions, str(sheets[name]))
            rows = asked.startswith(written) and _AFTER_A_SHEET.fullmatch(asked, len(written))
            if rows and rows[2] in (None, "row") and (numbers := _RANGE.fullmatch(rows[1])):
                return _numbered(document, "row", numbers, sheets[name])
    return None


def _in_file(document: Document, headings: Sequence[Heading], part: str) -> Part | None:
    """The pages, lines or rows after the name of a file in an archive, or of an attachment."""
    after = _AT_THE_END.search(part)
    if not after or _titled(headings, part) or not (file := _only(_titled(headings, part[: after.start()]), part)):
        return None
    unit, numbers = file.start.unit, _RANGE.fullmatch(after[1])
    places = [location_of(one) for one in document.passages(file.positions.start, file.positions.stop)]
    is_one_count = all(this.unit == then.unit and this.first <= then.first for this, then in pairwise(places))
    is_fit = unit and is_one_count and (after[2] or unit).lower() == unit
    return _numbered(document, unit, numbers, file) if numbers and is_fit else None


def _numbered(document: Document, unit: str, numbers: re.Match[str], sheet: Heading | None = None) -> Part:
    first, last = int(numbers[2]), int(numbers[4]) if numbers[4] else None if numbers[3] else int(numbers[2])
    name, end = document.source.name, document.size if unit == "passage" else document.extent.last
    if sheet:
        name, end = f"{name}, {sheet}", sheet.end.last
    if last is not None and last < first:
        raise UsageError(f"{first}-{last} runs backwards.", f"Write {last}-{first}.")
    if not 1 <= first <= end:
        raise UsageError(f"{name} has no {unit} {first}.", f"Its text ends at {unit} {end}.")
    note = f"Its text ends at {unit} {end}." if last and last > end else ""
    last = min(last or end, end)
    if unit == "passage":
        return Part(range(first - 1, last), spell_range(unit, first, last), note=note)
    label = ", ".join(filter(None, [str(sheet or ""), spell_range(unit, first, last)]))
    return Part(
        document.positions(first, last, sheet.positions if sheet else None), label, range(first, last + 1), note
    )


def _titled(headings: Sequence[Heading], title: str) -> list[Heading]:
    """The headings a title fits best: the whole path, the whole heading, its start, some words, or a path's end."""
    wanted = _words(title)
    fits = [
        lambda one: str(one) == title,
        lambda one: _words(str(one)) == wanted or _words(one.path[-1]) == wanted,
        lambda one: _words(one.path[-1])[: len(wanted)] == wanted,
        lambda one: f" {' '.join(wanted)} " in f" {' '.join(_words(one.path[-1]))} ",
        lambda one: _words(str(one))[-len(wanted) :] == wanted,
    ]
    return _best(headings, fits) if wanted else []


def _with_number(headings: Sequence[Heading], label: str, number: str) -> list[Heading]:
    """The headings that begin with the label and the number, or else with the number, or with any word and it."""
    starts = [[label, number], [number]]
    fits = [lambda one, start=start: _words(one.path[-1])[: len(start)] == start for start in starts]
    return _best(headings, [*fits, lambda one: _words(one.path[-1])[1:2] == [number]])


def _best(headings: Sequence[Heading], fits: Sequence[Callable[..., bool]]) -> list[Heading]:
    """Those that pass the first test that any passes, without the ones that lie within another of them."""
    outermost: list[Heading] = []
    for one in next(filter(None, (list(filter(fit, headings)) for fit in fits)), []):
        if not (outermost and _is_within(one, outermost[-1])):
            outermost.append(one)
    return outermost


def _is_within(one: Heading, other: Heading) -> bool:
    return len(one.path) > len(other.path) and one.positions.start in other.positions


def _only(found: Sequence[Heading], part: str) -> Heading | None:
    if len(found) > 1:
        candidates = some_of([f"{one} ({one.place})" for one in found], 10)
        raise UsageError(f'"{one_line(part, 80)}" could be {candidates}.', "Give one of them, or its numbers.")
    return found[0] if found else None


def _chapters(headings: Sequence[Heading], asked: re.Match[str]) -> Part | None:
    """The sections of "3", "chapter 3", "3-4" or "3-": by their own numbers or, if none has one, by counting."""
    label, first, last = (asked[1] or "chapter").lower(), asked[2], asked[4] if asked[3] else asked[2]
    top, note = _top(headings), ""
    start = _only(_with_number(headings, label, first), first)
    end = _only(_with_number(headings, label, last), last) if last else top[-1] if top else None
    if not start and not any(word[0].isdigit() for one in top for word in _words(one.path[-1])[:2]):
        top = [one for one in top if _words(one.path[-1])[:1] == [label]] or top  # "Chapter One" after a preface
        if not 1 <= int(first) <= len(top):
            return None
        start, end = top[int(first) - 1], top[min(int(last or len(top)), len(top)) - 1]
        note = "No heading has a number, so the sections were counted."
    if start and not end and int(last) > int(first):
        end, note = top[-1], f"There is no {label} {last}, so this runs to the end."
    if not (start and end) or end.positions.stop <= start.positions.start:
        return None
    both = " to ".join(dict.fromkeys([str(start), str(end)]))
    return Part(range(start.positions.start, end.positions.stop), both, note=note)


def _top(headings: Sequence[Heading]) -> list[Heading]:
    """The highest level that divides the document: a title above everything does not."""
    levels = sorted({len(one.path) for one in headings})
    by_level = [[one for one in headings if len(one.path) == level] for level in levels]
    return next((found for found in by_level if len(found) > 1), list(headings))


def _words(title: str) -> list[str]:
    """In lower case, with a Roman numeral among the first two as digits."""
    words = _WORD.findall(title.casefold())
    # Not the first word of "I went home", or the second of "Can I go".
    is_label = len(words) <= 2 or re.match(r"(?:\w+ )?\w+[.:)]|\w+ \w+ [-–—]|\w+ [IVX]{2}|(?i:chapter) ", title)
    return [
        str(_ROMAN.index(word)) if at < 2 and is_label and word in _ROMAN else word for at, word in enumerate(words)
    ]
