"""Walks over the XML of a Word document, and reads its paragraphs and tables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.parts.document import DocumentPart

from memorybot.ingest.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    name_of,
    parse,
    qualified,
    text_of,
)
from memorybot.ingest.readers.office.field_codes import old_equation, symbol
from memorybot.ingest.readers.office.graphics import Graphics
from memorybot.ingest.readers.office.omml import equation
from memorybot.ingest.readers.office.prose import UNREAD_OBJECT, Block, Paragraph, texts
from memorybot.ingest.readers.office.shape_text import paragraphs
from memorybot.ingest.readers.office.symbols import from_font
from memorybot.ingest.readers.office.tables import Cell, Tables
from memorybot.ingest.readers.office.word.forms import expand_simple_fields, field_value, settle_controls
from memorybot.ingest.readers.office.word.numbering import Numbering
from memorybot.ingest.readers.office.word.styles import Format, Styles, is_on, value

_CHARACTERS = {"w:tab": "\t", "w:ptab": "\t", "w:br": "\n", "w:cr": "\n", "w:noBreakHyphen": "-"}
_NOTES = {"w:footnoteReference": "footnote", "w:endnoteReference": "endnote", "w:commentReference": "comment"}
_GRAPHICS = {"c:chart", "dgm:relIds"}
_OBJECTS = {"o:OLEObject", "w:objectEmbed", "w:control"}
_ANCHORED = {"w:txbxContent", "a:txBody", "wp:docPr", "v:imagedata", "v:textpath", *_NOTES, *_GRAPHICS, *_OBJECTS}
_IN_A_RUN = {"w:t", "w:sym", "w:fldChar", "w:instrText", *_CHARACTERS, *_ANCHORED}
# A paragraph's properties hold tab stops, which look like tabs. rt is a reading aid above a word.
_NOT_TEXT = {"w:del", "w:moveFrom", "w:pPr", "w:rPr", "w:rt", "w:sdtPr"}
_ENDS_WITHOUT_A_BREAK = {"w:del", "w:moveFrom"}


def related(main: Part, kind: str) -> Iterator[tuple[Part, Element]]:
    """Yield the related parts of one kind, such as "footnotes" or "header", each with its XML."""
    relation_type = getattr(RELATIONSHIP_TYPE, kind.upper())
    for part in dict.fromkeys(one.target_part for one in main.rels.values() if one.reltype == relation_type):
        root = parse(part.blob)
        settle_controls(root)
        expand_simple_fields(root)
        yield part, root


@dataclass
class _Line:
    """A paragraph that is being read."""

    part: Part
    text: Paragraph = field(default_factory=Paragraph)
    # For each open field, whether its text is passed over. A field runs begin, code, separate, result, end.
    is_skipped: list[bool] = field(default_factory=list)
    code: list[str] = field(default_factory=list)  # of the last field that began, until it has a result
    has_value: bool = False  # whether the last field that began is a check box or a drop-down


class Content:
    """Reads the blocks of one document. List numbers depend on reading each paragraph once, in order."""

    def __init__(self, main: DocumentPart) -> None:
        settle_controls(main.element)
        expand_simple_fields(main.element)
        styles, numbering = (next((root for _, root in related(main, kind)), None) for kind in ("styles", "numbering"))
        self._styles = Styles(styles)
        self._numbering = Numbering(numbering, self._styles)
        self._tables = Tables()
        self._graphics = Graphics(self._tables)
        self._notes = {
            (kind, attribute(note, "w:id")): (part, note)
            for kind in _NOTES.values()
            for part, root in related(main, f"{kind}s")
            for note in root
        }

    def blocks(self, parent: Element, part: Part) -> Iterator[Block]:
        line = _Line(part)
        for element in _outermost(parent, {"w:p", "w:tbl", "w:altChunk"}):
            if name_of(element) == "w:altChunk":
                yield Block(UNREAD_OBJECT)
            elif name_of(element) == "w:tbl":
                if line.text.runs:
                    yield line.text.block()
                    line = _Line(part)
                yield from self._table(element, part)
            elif block := self._paragraph(element, line):
                line = _Line(part)
                if block.text or block.asides:
                    yield block
        if line.text.runs:
            yield line.text.block()

    def _paragraph(self, paragraph: Element, line: _Line) -> Block | None:
        """Read a paragraph into `line`. Returns None if it runs on into the next, its end being deleted."""
        properties = find(paragraph, "w:pPr")
        style = value(properties, "w:pStyle") or self._styles.default
        for run in _outermost(paragraph, {"w:r", "m:oMath"}):
            if name_of(run) == "w:r":
                self._run(run, self._styles.format(run, style), line)
            else:
                self._equation(run, style, line)
        if any(name_of(mark) in _ENDS_WITHOUT_A_BREAK for mark in find_all(properties, "w:rPr/*")):
            return None
        is_unseen = is_on(find(properties, "w:rPr/w:vanish")) or find(properties, "w:sectPr") is not None
        label = "" if is_unseen and not line.text.runs else self._numbering.label(properties, style, line.part)
        return line.text.block(label, self._styles.heading_level(properties, style))

    def _equation(self, math: Element, style: str, line: _Line) -> None:
        """Read an equation. One that is struck whole is marked, and a struck part of one is left out."""
        forms = {run: self._styles.format(run, style) for run in math.iter(qualified("m:r"), qualified("w:r"))}
        is_struck = all(form.is_struck for form in forms.values())
        formula = equation(math, lambda run: forms[run].is_hidden or forms[run].is_struck != is_struck)
        line.text.add_formula(formula, is_struck)

    def _run(self, run: Element, form: Format, line: _Line) -> None:
        for element in _outermost(run, _IN_A_RUN):
            name = name_of(element)
            if name == "w:fldChar":
                _field_mark(element, form, line)
            elif name == "w:instrText":
                line.code.append(text_of(element))
            elif form.is_hidden or any(line.is_skipped[-20:]):
                continue
            elif name == "w:t":
                line.code = []
                line.text.add(from_font(text_of(element), form.font), form.script, form.is_struck)
            elif name == "w:sym":
                character = chr(int(attribute(element, "w:char", "20"), 16))
                line.text.add(from_font(character, attribute(element, "w:font")), form.script, form.is_struck)
            elif name in _CHARACTERS:
                line.text.add(_CHARACTERS[name], form.script if name == "w:noBreakHyphen" else "", form.is_struck)
            else:
                self._anchored(element, line)

    def _anchored(self, element: Element, line: _Line) -> None:
        """Read a text box, picture, chart, note or comment."""
        name = name_of(element)
        if name == "w:txbxContent":
            line.text.asides += texts(self.blocks(element, line.part))
        elif name == "a:txBody":  # of a shape that was pasted from a slide
            line.text.asides += texts(paragraphs(element))
        elif name == "wp:docPr":
            line.text.add_picture(element.get("descr") or element.get("title", ""))
        elif name == "v:imagedata":
            line.text.add_picture(element.getparent().get("alt", ""))
        elif name == "v:textpath":  # WordArt, and watermarks
            line.text.asides.append(element.get("string", ""))
        elif name in _OBJECTS:
            line.text.add_unread_object()
        elif name in _GRAPHICS:
            line.text.asides += texts(self._graphics.blocks(element, line.part))
        elif found := self._notes.pop((_NOTES[name], attribute(element, "w:id")), None):
            part, note = found
            if _NOTES[name] == "comment":
                line.text.add_comment(attribute(note, "w:author"), self.blocks(note, part))
            else:
                line.text.add_note(_NOTES[name], self.blocks(note, part))

    def _table(self, table: Element, part: Part) -> Iterator[Block]:
        grid: list[list[Cell]] = []
        header_rows = 0
        for row in _outermost(table, {"w:tr"}):
            if find(row, "w:trPr/w:del") is None:
                header_rows += header_rows == len(grid) and is_on(find(row, "w:trPr/w:tblHeader"))
                grid.append(self._row(row, grid[-1] if grid else [], part))
        widths = [integer(attribute(column, "w:w")) for column in find_all(table, "w:tblGrid/w:gridCol")]
        return self._tables.blocks(grid, header_rows, widths)

    def _row(self, row: Element, above: list[Cell], part: Part) -> list[Cell]:
        cells = self._tables.repeat(Cell(), integer(value(row, "w:trPr/w:gridBefore")))
        for element in _outermost(row, {"w:tc"}):
            properties = find(element, "w:tcPr")
            cell = Cell(list(self.blocks(element, part)) if find(properties, "w:cellDel") is None else ())
            if _continues(find(properties, "w:vMerge")) and len(cells) < len(above):
                cells += self._tables.repeat(above[len(cells)])  # Word does not show the cell's own text
            elif _continues(find(properties, "w:hMerge")) and cells and not cell.text:
                cells += self._tables.repeat(cells[-1])
            else:
                cells.append(cell)
            cells += self._tables.repeat(cells[-1], integer(value(properties, "w:gridSpan"), 1) - 1)
        return cells


def _continues(merge: Element) -> bool:
    return merge is not None and attribute(merge, "w:val") != "restart"


def _field_mark(mark: Element, form: Format, line: _Line) -> None:
    """Follow a field's parts, so as to keep its result and drop its code."""
    kind = attribute(mark, "w:fldCharType")
    if kind == "begin":
        chosen = field_value(find(mark, "w:ffData"))
        line.text.add("" if form.is_hidden else chosen, "", form.is_struck)
        line.has_value = bool(chosen)
        line.is_skipped.append(True)
        line.code = []
    elif line.is_skipped and kind == "separate":
        line.is_skipped[-1] = line.has_value  # some programs write the value as the result too
    elif line.is_skipped:
        line.is_skipped.pop()
        line.has_value = False
        if not (form.is_hidden or any(line.is_skipped[-20:])):
            line.text.add(symbol("".join(line.code), form.font), form.script, form.is_struck)
            line.text.add_formula(old_equation("".join(line.code)), form.is_struck)
        line.code = []


def _outermost(parent: Element, names: Collection[str]) -> Iterator[Element]:
    """Yield the outermost descendants with these names, skipping deleted content."""
    for child in parent:
        name = name_of(child)
        if name in names:
            yield child
        elif name == "mc:AlternateContent":
            # The same content, written for newer and for older programs.
            yield from next(filter(None, (list(_outermost(version, names)) for version in child)), [])
        elif name not in _NOT_TEXT:
            yield from _outermost(child, names)
