"""Reads the cells of an Open XML workbook. Namespaces are ignored, since Strict files have other ones."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from typing import IO, NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.elements import Element, integer
from memorybot.ingest.readers.office.runs import Run, Script, joined
from memorybot.ingest.readers.sheets.cells import (
    BLANK,
    EPOCH_1900,
    EPOCH_1904,
    Cell,
    Style,
    date_cell,
    number_cell,
    text_cell,
    time_cell,
    unsaved_cell,
)
from memorybot.ingest.readers.sheets.markup import parse, stream
from memorybot.ingest.readers.sheets.number_formats import BUILT_IN
from memorybot.ingest.readers.sheets.workbook import Budget, Merge, Sheet, Workbook, comment

_TRUE = ("1", "true")
_SCRIPTS: dict[str, Script] = {"superscript": "super", "subscript": "sub"}
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,9})")


class _Relation(NamedTuple):
    kind: str
    path: str


class _Package:
    """The parts of a file, whose names ignore letter case."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def open(self, path: str) -> IO[bytes]:
        if not (name := self._names.get(path) or self._names.get(unquote(path))):
            raise SourceError(f"It is damaged: its part {path[:80]} is missing.", "Save or download it again.")
        return self._archive.open(name)

    def parse(self, path: str) -> Element:
        return parse(self.open(path))

    def relations(self, path: str) -> dict[str, _Relation]:
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            one.get("Id"): _Relation(
                one.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, one.get("Target", ""))).lstrip("/").lower(),
            )
            for one in (self.parse(listing) if listing in self._names else ())
        }

    def related(self, path: str, kind: str) -> list[str]:
        """The parts of one kind that a part refers to, if they are there."""
        return [one.path for one in self.relations(path).values() if one.kind == kind and one.path in self._names]


def read(archive: ZipFile, budget: Budget) -> Workbook:
    package = _Package(archive)
    main = next(iter(package.related("", "officeDocument")), "xl/workbook.xml")
    if main.endswith(".bin"):
        raise SourceError("It is a binary workbook (.xlsb), despite its name.", "Open it and save it as .xlsx.")
    root, relations, workbook = package.parse(main), package.relations(main), Workbook(budget)
    if not root.tag.endswith("workbook"):
        raise SourceError("It is not a workbook, despite its name.", "Give it the suffix of its format.")
    reader = _Reader(package, main, root, budget)
    for entry in root.iterfind("{*}sheets/{*}sheet"):
        relation = relations.pop(next((value for key, value in entry.items() if key.endswith("}id")), ""), None)
        if relation and relation.kind == "worksheet":
            sheet = workbook.add_sheet(_unescaped(entry.get("name", "")), entry.get("state", "visible") != "visible")
            reader.read_sheet(relation.path, sheet)
    return workbook


class _Reader:
    """Holds what the sheets of a workbook share."""

    def __init__(self, package: _Package, main: str, root: Element, budget: Budget) -> None:
        def strings(path: str) -> Iterator[str]:
            characters = 0
            for number, text in enumerate(map(_rich_text, stream(package.open(path), "{*}si")), 1):
                budget.check(number, characters := characters + len(text))
                yield text

        self._package = package
        self._strings = [text for path in package.related(main, "sharedStrings") for text in strings(path)]
        self._styles = {
            str(index): style
            for path in package.related(main, "styles")
            for index, style in enumerate(_styles(package.parse(path)))
        }
        self._people = {
            person.get("id"): person.get("displayName", "")
            for path in package.related(main, "person")
            for person in package.parse(path)
        }
        self._epoch = EPOCH_1904 if _attribute(root, "workbookPr", "date1904") in _TRUE else EPOCH_1900
        self._wants_calculation = _attribute(root, "calcPr", "fullCalcOnLoad") in _TRUE

    def read_sheet(self, path: str, sheet: Sheet) -> None:
        # Some libraries save 0 for every formula, and ask whoever opens the file to work them out.
        are_unsaved = self._wants_calculation and self._has_only_zeros(path)
        number = 0
        for element in stream(self._package.open(path), "{*}row", "{*}mergeCell"):
            if element.tag.endswith("row"):
                number = integer(element.get("r", ""), number + 1)
                sheet.add_row(number, self._row(element, are_unsaved), element.get("hidden") in _TRUE)
            elif len(corners := _positions(element.get("ref", ""))) == 2:
                (top, left), (bottom, right) = corners
                sheet.merges.append(Merge(range(top, bottom + 1), range(left, right + 1)))
                sheet.budget.check(len(sheet.merges))
        for reference, text in self._comments(path):
            for row, column in _positions(reference)[:1]:
                sheet.add_comment(row, column, text)

    def _has_only_zeros(self, path: str) -> bool:
        """Whether no formula of a sheet has any other saved value than 0."""
        rows = stream(self._package.open(path), "{*}row")
        values = (formula.getparent().findtext("{*}v") for row in rows for formula in row.iter("{*}f"))
        return all(value in (None, "", "0") for value in values)

    def _row(self, row: Element, are_unsaved: bool) -> dict[int, Cell]:
        cells, column = {}, -1
        for element in row:
            reference = element.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            if len(element):
                cells[column] = self._cell(element, are_unsaved)
        return cells

    def _cell(self, element: Element, are_unsaved: bool) -> Cell:
        kind, style = element.get("t", "n"), self._styles.get(element.get("s", "0")) or Style()
        parts = {_local_name(child.tag): child for child in element}
        saved = (parts["v"].text or "").strip() if "v" in parts else ""
        if "is" in parts:
            return text_cell(_rich_text(parts["is"]), style)
        if "f" in parts and (are_unsaved or not saved) and (kind != "str" or "v" not in parts):
            return unsaved_cell(parts["f"].text or "", style)
        if not saved:
            return BLANK
        if kind == "s":
            return text_cell(self._strings[int(saved)], style)
        if kind == "b":
            return text_cell("TRUE" if saved in _TRUE else "FALSE", style)
        try:
            if kind == "n":
                return number_cell(float(saved), style, self._epoch)
            if kind == "d":
                return _iso_cell(saved, style)
        except ValueError:
            pass  # some programs write text without saying so
        return text_cell(_unescaped(saved), style)

    def _comments(self, path: str) -> Iterator[tuple[str, str]]:
        """Yield each comment after its cell's reference. A thread has a copy for older programs, which is left out."""
        threads = set()
        for part in self._package.related(path, "threadedComment"):
            for one in self._package.parse(part).iter("{*}threadedComment"):
                threads.add(reference := one.get("ref", ""))
                yield reference, comment(self._people.get(one.get("personId"), ""), one.findtext("{*}text", ""))
        for root in map(self._package.parse, self._package.related(path, "comments")):
            authors = {str(index): author.text or "" for index, author in enumerate(root.iter("{*}author"))}
            for one in root.iter("{*}comment"):
                if one.get("ref") not in threads and (text := one.find("{*}text")) is not None:
                    yield one.get("ref", ""), comment(authors.get(one.get("authorId"), ""), _rich_text(text))


def _styles(root: Element) -> Iterator[Style]:
    own = {integer(one.get("numFmtId", "")): one.get("formatCode") for one in root.iterfind("{*}numFmts/{*}numFmt")}
    codes, fonts = BUILT_IN | own, dict(enumerate(root.iterfind("{*}fonts//{*}font")))
    for style in root.iterfind("{*}cellXfs/*"):
        style = next(style.iter("{*}xf"), style)  # it may lie within a choice of versions
        font, code = fonts.get(integer(style.get("fontId", ""))), codes.get(integer(style.get("numFmtId", "")))
        yield Style(code or "General", _is_on(font, "b"), _is_on(font, "strike"))


def _rich_text(element: Element) -> str:
    """A string's text, without the guide to its pronunciation."""
    runs = []
    for child in element:
        if (name := _local_name(child.tag)) == "t":
            runs.append(Run(child.text or ""))
        elif name == "r":
            font = child.find("{*}rPr")
            script = _SCRIPTS.get(_attribute(font, "vertAlign", "val"), "")
            runs.append(Run(child.findtext("{*}t", ""), script, _is_on(font, "strike")))
    is_plain = len(runs) == 1 and not runs[0].is_struck
    return _unescaped(runs[0].text if is_plain else joined(runs))


def _iso_cell(saved: str, style: Style) -> Cell:
    if "-" in saved[:5]:
        return date_cell(datetime.fromisoformat(saved), style)
    clock = time.fromisoformat(saved)
    return time_cell(clock.hour * 3_600 + clock.minute * 60 + clock.second, style)


def _unescaped(text: str) -> str:
    """Restore the characters that are written as _x000D_."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text).replace("\r\n", "\n") if "_x" in text else text


def _attribute(parent: Element, child: str, name: str) -> str:
    found = None if parent is None else parent.find(f"{{*}}{child}")
    return "" if found is None else str(found.get(name, ""))


def _is_on(font: Element, name: str) -> bool:
    return font is not None and (switch := font.find(f"{{*}}{name}")) is not None and switch.get("val", "1") in _TRUE


def _positions(references: str) -> list[tuple[int, int]]:
    """The row and the column of each cell in a reference such as B2:C5."""
    return [(int(row), _column(letters)) for letters, row in _REFERENCE.findall(references)]


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    number = 0
    for letter in letters.strip("$").upper()[:8]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


@lru_cache(maxsize=64)
def _local_name(tag: object) -> str:
    return str(tag).rpartition("}")[2]
