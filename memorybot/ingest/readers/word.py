"""Reads Word documents, one section for each heading, with all tracked changes accepted.

python-docx opens the package. Its paragraphs leave out insertions, content controls, text boxes and notes, so the
text comes from a walk over the XML.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml

from memorybot.errors import SourceError
from memorybot.ingest.outline import Outline
from memorybot.text import one_line
from memorybot.types import Section

Element = Any  # lxml ships no types

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_CHARACTERS = {f"{_W}tab": "\t", f"{_W}ptab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_NOTES = {f"{_W}footnoteReference": "footnote", f"{_W}endnoteReference": "endnote"}
_INLINE = {f"{_W}t", _MATH_TEXT, f"{_W}fldChar", f"{_W}txbxContent", *_CHARACTERS, *_NOTES}
# A paragraph's properties hold tab stops, which look like tabs. rt is a reading aid above a word.
_NOT_TEXT = {f"{_W}del", f"{_W}moveFrom", f"{_W}pPr", f"{_W}rPr", f"{_W}rt"}
# The property that takes an element out of the text: hidden runs, empty form fields, deleted rows and cells.
_ABSENT_IF = {
    f"{_W}r": f"{_W}rPr/{_W}vanish",
    f"{_W}sdt": f"{_W}sdtPr/{_W}showingPlcHdr",
    f"{_W}tr": f"{_W}trPr/{_W}del",
    f"{_W}tc": f"{_W}tcPr/{_W}cellDel",
}
_HEADING_NAME = re.compile(r"heading ?([1-9])")
_TITLE_LEVEL = 0
_BODY_LEVEL = 10
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


@dataclass(frozen=True)
class _Block:
    """A paragraph or a table, with the notes and text boxes that are anchored in it."""

    text: str
    asides: list[Element]
    paragraph: Element = None


def read(data: bytes) -> Iterator[Section]:
    _check_container(data)
    document = docx.Document(BytesIO(data))
    notes = {
        (kind, note.get(f"{_W}id")): note
        for kind in _NOTES.values()
        for root in _related_parts(document.part, f"{kind}s")
        for note in root
    }
    styles = {style.get(f"{_W}styleId"): style for style in document.styles.element.iter(f"{_W}style")}
    outline = Outline()
    texts: list[str] = []
    above_level = _BODY_LEVEL
    for block in _blocks(document.element):
        level = _heading_level(block.paragraph, styles) if block.text and block.paragraph is not None else _BODY_LEVEL
        if level < _BODY_LEVEL:
            # A heading with nothing under it but a subheading stays with that one's text.
            if texts and level <= above_level:
                yield Section("\n\n".join(texts), outline.path)
                texts = []
            outline.enter(level, block.text)
        texts += _with_asides(block, notes)
        above_level = level
    if texts:
        yield Section("\n\n".join(texts), outline.path)
    for kind in ("header", "footer"):
        for text in dict.fromkeys(_text(root, notes) for root in _related_parts(document.part, kind)):
            if text and not text.isdigit():  # a bare page number says nothing
                yield Section(text, place=kind)


def _check_container(data: bytes) -> None:
    """Raise SourceError for a file that python-docx cannot open: encrypted, old .doc or Strict Open XML."""
    if data.startswith(_OLE_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise SourceError("It is protected by a password.", "Save a copy without the password.")
        raise SourceError("It is in the old .doc format, despite its name.", "Open it and save it as .docx.")
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if b"purl.oclc.org/ooxml/officeDocument" in archive.read("_rels/.rels"):
            raise SourceError("It is in the Strict Open XML format.", "Save it as an ordinary Word document.")


def _related_parts(part: Part, kind: str) -> Iterator[Element]:
    """Yield the XML roots of the related parts of one kind, such as "footnotes" or "header"."""
    for relation in part.rels.values():
        if relation.reltype == getattr(RELATIONSHIP_TYPE, kind.upper()):
            yield parse_xml(relation.target_part.blob)


def _find(parent: Element, tags: set[str]) -> Iterator[Element]:
    """Yield the outermost descendants with these tags, skipping deleted and hidden content."""
    for child in parent:
        if child.tag in _NOT_TEXT or (child.tag in _ABSENT_IF and _is_on(child.find(_ABSENT_IF[child.tag]))):
            continue
        if child.tag in tags:
            yield child
        elif child.tag == _ALTERNATIVES:
            # The same content, written for newer and for older programs.
            yield from next(filter(None, (list(_find(version, tags)) for version in child)), [])
        else:
            yield from _find(child, tags)


def _is_on(switch: Element) -> bool:
    """Whether an on/off property is present and not turned off."""
    return switch is not None and switch.get(f"{_W}val") not in ("0", "false", "off")


def _blocks(parent: Element) -> Iterator[_Block]:
    for element in _find(parent, {f"{_W}p", f"{_W}tbl"}):
        block = _paragraph(element) if element.tag == f"{_W}p" else _table(element)
        if block.text or block.asides:
            yield block


def _paragraph(paragraph: Element) -> _Block:
    """Read a paragraph. Of a field, it keeps the result and drops the code."""
    parts, asides = [], []
    in_code: list[bool] = []  # for each open field: a field runs begin, code, separate, result, end
    for element in _find(paragraph, _INLINE):
        if element.tag == f"{_W}fldChar":
            mark = element.get(f"{_W}fldCharType")
            if mark != "begin" and in_code:
                in_code.pop()
            if mark != "end":
                in_code.append(mark == "begin")
        elif element.tag in _NOTES or element.tag == f"{_W}txbxContent":
            asides.append(element)
        elif not any(in_code):
            parts.append(_CHARACTERS.get(element.tag) or element.text or "")
    return _Block("".join(parts).replace("\xad", "").strip(), asides, paragraph)


def _table(table: Element) -> _Block:
    """Read a table as one line for each row. A merged cell's text is in its first cell only."""
    rows, asides = [], []
    for row in _find(table, {f"{_W}tr"}):
        cells = []
        for cell in _find(row, {f"{_W}tc"}):
            blocks = list(_blocks(cell))
            cells.append(" / ".join(_cell_text(block) for block in blocks if block.text))
            asides += [aside for block in blocks for aside in block.asides]
        if any(cells):
            rows.append(" | ".join(cells).strip())
    return _Block("\n".join(rows), asides)


def _cell_text(block: _Block) -> str:
    """Put a block on one line for a table cell. A nested table goes in parentheses."""
    return one_line(block.text) if block.paragraph is not None else "(" + block.text.replace("\n", "; ") + ")"


def _with_asides(block: _Block, notes: dict[tuple[str, str], Element]) -> list[str]:
    """Return a block's text, then its notes and text boxes, so that they share its heading and often its passage."""
    texts = [block.text]
    for aside in block.asides:
        if aside.tag not in _NOTES:
            texts.append(_text(aside, notes))
        elif text := _text(notes.pop((_NOTES[aside.tag], aside.get(f"{_W}id")), ()), notes):
            texts.append(f"{_NOTES[aside.tag].capitalize()}: {text}")
    return list(filter(None, texts))


def _text(parent: Element, notes: dict[tuple[str, str], Element]) -> str:
    return "\n\n".join(text for block in _blocks(parent) for text in _with_asides(block, notes))


def _heading_level(paragraph: Element, styles: dict[str, Element]) -> int:
    """Return a paragraph's outline level: its own, else its style's, else that of the nearest base style."""
    if own := _val_attribute(paragraph, "pPr", "outlineLvl"):
        return int(own) + 1
    style_id = _val_attribute(paragraph, "pPr", "pStyle")
    seen: set[str] = set()
    while style_id and style_id not in seen:
        style = styles.get(style_id)
        # Word translates a built-in style's id, but stores its name in English.
        name = (_val_attribute(style, "name") or style_id).lower()
        if name == "title":
            return _BODY_LEVEL if seen else _TITLE_LEVEL  # subtitle, author and date are often based on it
        if heading := _HEADING_NAME.fullmatch(name):
            return int(heading[1])
        if level := _val_attribute(style, "pPr", "outlineLvl"):
            return int(level) + 1
        seen.add(style_id)
        style_id = _val_attribute(style, "basedOn")
    return _BODY_LEVEL


def _val_attribute(element: Element, *path: str) -> str:
    """Return the `w:val` of the descendant at this path, or "" if there is none."""
    found = None if element is None else element.find("/".join(_W + tag for tag in path))
    return "" if found is None else str(found.get(f"{_W}val", ""))
