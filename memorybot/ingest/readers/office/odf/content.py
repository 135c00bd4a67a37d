"""Walks over the XML of an OpenDocument file, and reads its paragraphs, lists, tables and drawings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memorybot.ingest.mathml import formula
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, name_of, text_of
from memorybot.ingest.readers.office.odf.forms import control_values, field_value
from memorybot.ingest.readers.office.odf.numbering import Item, Numbering
from memorybot.ingest.readers.office.odf.objects import Objects
from memorybot.ingest.readers.office.odf.styles import Format, Styles
from memorybot.ingest.readers.office.odf.tables import table_blocks
from memorybot.ingest.readers.office.package import Package
from memorybot.ingest.readers.office.prose import BODY_LEVEL, TITLE_LEVEL, Block, Paragraph, texts
from memorybot.ingest.readers.office.symbols import from_font, tick
from memorybot.ingest.readers.office.tables import Tables

_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_CHARACTERS = {"text:tab": "\t", "text:line-break": "\n"}
_MOST_SPACES = 20
# Deleted text is kept in tracked-changes. A number is only a copy of the automatic one.
_NOT_TEXT = {
    *"text:tracked-changes text:number text:ruby-text text:placeholder text:script text:hidden-paragraph".split(),
    *"office:forms office:binary-data office:event-listeners svg:title svg:desc".split(),
}
_COMMENTS = ("office:annotation", "officeooo:annotation")


class Content:
    """Reads the blocks of one document. List numbers depend on reading each paragraph once, in order."""

    def __init__(self, package: Package, styles: Styles, body: Element) -> None:
        self._styles = styles
        self._numbering = Numbering(styles)
        self._objects = Objects(package)
        self._controls = control_values(body)
        self._tables = Tables()

    def blocks(self, elements: Iterable[Element], item: Item | None = None) -> Iterator[Block]:
        """Read elements, which lie in the list item `item` or in none."""
        for element in elements:
            name = name_of(element)
            if _is_unseen(element):
                continue
            if name in ("text:p", "text:h"):
                yield from self._paragraph(element, item)
            elif name == "text:list":
                for child, inner in self._numbering.items(element, item):
                    yield from self.blocks(child, inner)
            elif name == "text:numbered-paragraph":
                yield from self.blocks(element, self._numbering.numbered_paragraph(element))
            elif name == "table:table":
                yield from table_blocks(element, self.blocks, self._tables)
            elif name.startswith("draw:") or name in _COMMENTS:
                line = Paragraph()
                self._inline(element, Format(), line)
                yield line.block()
            else:
                yield from self.blocks(element)

    def _paragraph(self, element: Element, item: Item | None) -> Iterator[Block]:
        line, form = Paragraph(), self._styles.format("paragraph", element, Format())
        self._children(element, form, line)
        label = self._numbering.label(element, item)
        block = line.block("" if form.is_hidden else label, self._level(element))
        if block.text or block.asides:
            yield block

    def _level(self, paragraph: Element) -> int:
        if name_of(paragraph) == "text:h":
            return min(integer(attribute(paragraph, "text:outline-level"), 1), BODY_LEVEL)
        own, *bases = self._styles.chain("paragraph", attribute(paragraph, "text:style-name")) or [""]
        is_automatic = re.fullmatch(r"P\d+", own)  # it stands for formatting that was applied by hand
        return TITLE_LEVEL if "Title" in (bases[:1] if is_automatic else [own]) else BODY_LEVEL

    def _children(self, parent: Element, form: Format, line: Paragraph) -> None:
        _add(_WHITE_SPACE.sub(" ", parent.text or ""), form, line)
        for child in parent:
            if not _is_unseen(child):
                self._inline(child, form, line)
            _add(_WHITE_SPACE.sub(" ", child.tail or ""), form, line)

    def _inline(self, element: Element, form: Format, line: Paragraph) -> None:
        name = name_of(element)
        if name == "text:span":
            self._children(element, self._styles.format("text", element, form), line)
        elif name in _CHARACTERS:
            _add(_CHARACTERS[name], replace(form, script=""), line)
        elif name == "text:s":
            _add(" " * min(integer(attribute(element, "text:c"), 1), _MOST_SPACES), form, line)
        elif name == "field:fieldmark":
            _add(field_value(element), replace(form, font=""), line)
        elif name == "loext:content-control" and attribute(element, "loext:checkbox") == "true":
            _add(tick(attribute(element, "loext:checked") == "true"), replace(form, font=""), line)
        elif name not in ("text:note", *_COMMENTS) and not name.startswith("draw:"):
            self._children(element, form, line)
        elif form.is_hidden:
            return
        elif name == "text:note":
            kind = "endnote" if attribute(element, "text:note-class") == "endnote" else "footnote"
            line.add_note(kind, self.blocks(find_all(element, "text:note-body/*")))
        elif name in _COMMENTS:
            line.add_comment(text_of(find(element, "dc:creator")), self.blocks(element))
        else:
            self._drawing(element, form, line)

    def _drawing(self, element: Element, form: Format, line: Paragraph) -> None:
        """Read a frame, shape or control, or a group of them."""
        if name_of(element) == "draw:control":
            if value := self._controls.pop(attribute(element, "draw:control"), ""):
                line.add(" " * bool(line.runs and not line.runs[-1].text[-1].isspace()) + value)
            return
        embedded = self._objects.open(found) if (found := find(element, "draw:object")) is not None else None
        if embedded is not None and name_of(embedded).endswith(":math"):
            line.add_formula(formula(embedded), form.is_struck)
            return
        line.add_picture(text_of(find(element, "svg:desc")) or text_of(find(element, "svg:title")))
        if (chart := find(embedded, "office:body/office:chart/chart:chart")) is not None:
            title = " ".join(texts(self.blocks(find_all(chart, "chart:title"))))
            line.asides.append(f"[Chart: {title}]" if title else "[Chart]")
            line.asides += texts(self.blocks(find_all(chart, "table:table")))
        elif found is not None or find(element, "draw:object-ole") is not None:
            line.add_unread_object()
        line.asides += texts(self.blocks(element))


def _is_unseen(element: Element) -> bool:
    return (
        name_of(element) in _NOT_TEXT
        or name_of(element).endswith("-source")  # the template of an index
        or attribute(element, "text:display") == "none"
        or attribute(element, "text:is-hidden") == "true"
        or attribute(element, "presentation:class") == "page-number"
        or (attribute(element, "loext:showing-place-holder") == "true" and not attribute(element, "loext:checkbox"))
    )


def _add(text: str, form: Format, line: Paragraph) -> None:
    if not form.is_hidden:
        line.add(from_font(text, form.font), form.script, form.is_struck)
