"""Walks over a slide's shapes, in the file's order, which is PowerPoint's reading order."""

from collections.abc import Iterator

from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, name_of, parse, text_of
from memorybot.ingest.readers.office.graphics import Graphics, Part
from memorybot.ingest.readers.office.prose import UNREAD_OBJECT, Block, Paragraph, texts
from memorybot.ingest.readers.office.shape_text import paragraphs
from memorybot.ingest.readers.office.tables import Cell, Tables

_SHAPES = {"p:sp", "p:pic", "p:graphicFrame"}
_TITLES = {"title", "ctrTitle"}
_MARGINS = {"dt", "ftr", "hdr"}
_ON = ("1", "true")


class Shapes:
    """Reads the slides of one deck."""

    def __init__(self, deck: Part) -> None:
        self._tables = Tables()
        self._graphics = Graphics(self._tables)
        self._margins: set[str] = set()
        self._roots: dict[Part, Element] = {}
        people = [one for part in _related(deck, "commentAuthors", "authors") for one in parse(part.blob)]
        self._authors = {one.get("id"): one.get("name", "") for one in people}

    def slide(self, slide: Part) -> tuple[str, list[str]]:
        """Return a slide's title, and its other texts."""
        layouts = _related(slide, "slideLayout")
        masters = [master for layout in layouts for master in _related(layout, "slideMaster")]
        templates = [self._template(part) for part in [*layouts, *masters]]
        title, body = "", []
        for shape in _shapes(find(parse(slide.blob), "p:cSld/p:spTree")):
            kind = _kind(shape)
            found = list(self._shape(shape, slide, _inherited(shape, templates)))
            text = "\n".join(found)
            if kind in _TITLES and not title:
                title = text
            elif kind not in _MARGINS:
                body += found
            elif text not in self._margins:  # a footer is on every slide
                self._margins.add(text)
                body += found
        return title, [*body, *self._notes(slide), *self._comments(slide)]

    def _template(self, part: Part) -> Element:
        if part not in self._roots:
            self._roots[part] = parse(part.blob)
        return self._roots[part]

    def _shape(self, shape: Element, part: Part, inherited: list[Element]) -> Iterator[str]:
        if text := "\n".join(texts(paragraphs(find(shape, "p:txBody"), inherited))):
            yield text
        for graphic in find_all(shape, "a:graphic/a:graphicData/*"):
            if name_of(graphic) == "a:tbl":
                yield from texts(self._table(graphic))
            elif name_of(graphic) in ("c:chart", "dgm:relIds"):
                yield from texts(self._graphics.blocks(graphic, part))
        if find(shape, "a:graphic//p:oleObj") is not None:
            yield UNREAD_OBJECT
        picture = Paragraph()
        picture.add_picture("" if text else attribute(find(shape, "*/p:cNvPr"), "descr"))
        yield from picture.pictures

    def _table(self, table: Element) -> Iterator[Block]:
        """Read a table. It has an element in every place, also in those that a merged cell covers."""
        grid: list[list[Cell]] = []
        for row in find_all(table, "a:tr"):
            above, cells = grid[-1] if grid else [], list[Cell]()
            for cell in find_all(row, "a:tc"):
                if cell.get("vMerge") in _ON and len(cells) < len(above):
                    cells += self._tables.repeat(above[len(cells)])
                elif cell.get("hMerge") in _ON and cells:
                    cells += self._tables.repeat(cells[-1])
                else:
                    cells.append(Cell(list(paragraphs(find(cell, "a:txBody")))))
            grid.append(cells)
        return self._tables.blocks(grid)

    def _notes(self, slide: Part) -> Iterator[str]:
        for notes in _related(slide, "notesSlide"):
            shapes = (one for one in _shapes(find(parse(notes.blob), "p:cSld/p:spTree")) if _kind(one) not in _MARGINS)
            if text := "\n\n".join(text for shape in shapes for text in self._shape(shape, notes, [])):
                yield f"Speaker notes: {text}"

    def _comments(self, slide: Part) -> Iterator[str]:
        """Read comments in their older form, and in the newer one that has replies."""
        for part in _related(slide, "comments"):
            for comment in parse(part.blob).iter("{*}cm", "{*}reply"):
                blocks = [Block(text_of(find(comment, "p:text"))), *paragraphs(comment.find("{*}txBody"))]
                note = Paragraph()
                note.add_comment(self._authors.get(comment.get("authorId"), ""), blocks)
                yield from note.asides


def _related(part: Part, *kinds: str) -> list[Part]:
    return [one.target_part for one in part.rels.values() if one.reltype.rpartition("/")[2] in kinds]


def _shapes(group: Element) -> Iterator[Element]:
    """Yield the shapes that are shown, also those within groups."""
    for child in find_all(group, "*"):
        if attribute(find(child, "*/p:cNvPr"), "hidden") in _ON or _kind(child) in ("sldNum", "sldImg"):
            continue
        if name_of(child) in _SHAPES:
            yield child
        elif name_of(child) == "p:grpSp":
            yield from _shapes(child)
        elif name_of(child) == "mc:AlternateContent":  # the same shapes, for newer and for older programs
            yield from next(filter(None, (list(_shapes(version)) for version in child)), [])


def _placeholder(shape: Element) -> Element:
    return find(shape, "*/p:nvPr/p:ph")


def _kind(shape: Element) -> str:
    """Return a placeholder's type, or "" for any other shape."""
    return "" if _placeholder(shape) is None else attribute(_placeholder(shape), "type", "body")


def _inherited(shape: Element, templates: list[Element]) -> list[Element]:
    """Return the list styles that a placeholder takes from its layout and its master, the nearest first."""
    if not (kind := _kind(shape)):
        return []
    styles = []
    for template in templates:
        key, default = ("idx", "0") if name_of(template) == "p:sldLayout" else ("type", "body")
        wanted = attribute(_placeholder(shape), key, default)
        for other in find_all(template, "p:cSld/p:spTree/p:sp"):
            if _kind(other) and attribute(_placeholder(other), key, default) == wanted:
                styles.append(find(other, "p:txBody/a:lstStyle"))
                break
        if kind == "body":
            styles.append(find(template, "p:txStyles/p:bodyStyle"))
    return styles
