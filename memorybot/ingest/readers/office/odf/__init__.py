"""Reads OpenDocument texts by heading and presentations by slide, with all tracked changes accepted."""

from collections.abc import Iterator

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, name_of
from memorybot.ingest.readers.office.odf.content import Content
from memorybot.ingest.readers.office.odf.styles import Styles
from memorybot.ingest.readers.office.package import Package
from memorybot.ingest.readers.office.prose import margin_sections, plain_text, sections, slide_section, texts
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    package = Package(data)
    main, shared = package.root("content.xml"), package.root("styles.xml")
    if main is None:
        raise SourceError("It is damaged: its part content.xml is empty.", "Save or download it again.")
    styles = Styles(shared, main)
    if (text := find(main, "office:body/office:text")) is not None:
        yield from sections(Content(package, styles, text).blocks(text))
        yield from _margins(package, shared)
    elif (deck := find(main, "office:body/office:presentation")) is not None:
        yield from _slides(Content(package, styles, deck), styles, deck)
    else:
        raise SourceError("It is an OpenDocument file, but neither a text nor slides.", "Save it as .pdf.")


def _margins(package: Package, shared: Element) -> Iterator[Section]:
    pages = find(shared, "office:master-styles")
    content = Content(package, Styles(shared), pages)
    shown = [one for one in find_all(pages, "style:master-page/*") if attribute(one, "style:display") != "false"]
    for kind in ("header", "footer"):
        yield from margin_sections(kind, (content.blocks(one) for one in shown if f":{kind}" in name_of(one)))


def _slides(content: Content, styles: Styles, deck: Element) -> Iterator[Section]:
    for number, page in enumerate(find_all(deck, "draw:page"), 1):
        title, body = "", []
        for shape in page:
            if attribute(shape, "presentation:class") == "title" and not title:
                title = plain_text(content.blocks([shape]))
            elif name_of(shape) != "presentation:notes":
                body += texts(content.blocks([shape]))
        if notes := plain_text(content.blocks(find_all(page, "presentation:notes/*"))):
            body.append(f"Speaker notes: {notes}")
        settings = styles.settings("drawing-page", attribute(page, "draw:style-name"))
        yield from slide_section(number, title, body, settings.get("visibility") == "hidden")
