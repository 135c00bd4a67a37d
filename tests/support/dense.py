"""The densest ordinary input of each format: very many tiny paragraphs, cells, tags or lines."""

import json
import zipfile
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

import docx
import pptx

from memorybot.config import Limits
from memorybot.ingest import capacity
from tests.support.epubs import make_epub
from tests.support.office import open_document, rich_text, saved, zipped
from tests.support.workbooks import make_xlsx

_PARAGRAPH = "<w:p><w:r><w:t>ab</w:t></w:r></w:p>"
_REVISED = '<w:p w:rsidR="00A1" w:rsidP="00A1" w:rsidRDefault="00A1" w:rsidRPr="00A1"/>'
_HEADERS = "From: ann@example.com\nSubject: Notes\n\n"
_LINK = '<a class="x y" href="/a" id="c" title="d">ab</a> '
_COLUMNS = 20


class Shape(NamedTuple):
    limit: capacity.Capacity  # the first that it meets
    cost: float  # how much of that limit one repeat takes
    repeated: Callable[[int], str | bytes]

    def data(self, limits: Limits, share: float) -> bytes:
        """A file that fills this share of its limit."""
        made = self.repeated(int(share * self.limit.most(limits) / self.cost))
        return made.encode() if isinstance(made, str) else made


def _filled(file, part, mark, xml):
    """A package with XML put before a mark in one part, and without the template's long lists of styles."""
    with zipfile.ZipFile(BytesIO(file)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if "styles" not in name}
    return zipped({**parts, part: parts[part].replace(mark, xml.encode() + mark, 1)})


def _word(xml):
    return _filled(saved(docx.Document()), "word/document.xml", b"<w:sectPr", _PARAGRAPH + xml)


def _slide(xml):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1])
    return _filled(saved(deck), "ppt/slides/slide1.xml", b"<a:p/>", xml)


def _numbers(rows):
    return ([row * _COLUMNS + column + 0.5 for column in range(_COLUMNS)] for row in range(rows))


def _ods(rows):
    cell = '<table:table-cell office:value-type="float" office:value="{0}"><text:p>{0}</text:p></table:table-cell>'
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in _numbers(rows))
    return open_document(f"<table:table>{body}</table:table>", kind="spreadsheet")


def _csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in _numbers(rows))


def _epub(paragraphs):
    return make_epub(chapters={"z last.xhtml": "<p>ab</p>" * paragraphs, "book/a.xhtml": "<p>ab</p>" * paragraphs})


def _notebook(cells):
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "ab"}] * cells})


SHAPES = {
    "paragraphs.docx": Shape(capacity.MARKUP_NODES, 6, lambda n: _word(_PARAGRAPH * n)),
    "attributes.docx": Shape(capacity.MARKUP_NODES, 5, lambda n: _word(_REVISED * n)),
    "cells.docx": Shape(
        capacity.MARKUP_NODES,
        82,
        lambda n: _word(f"<w:tbl>{('<w:tr>' + f'<w:tc>{_PARAGRAPH}</w:tc>' * 10 + '</w:tr>') * n}</w:tbl>"),
    ),
    "paragraphs.pptx": Shape(capacity.MARKUP_NODES, 6, lambda n: _slide("<a:p><a:r><a:t>ab</a:t></a:r></a:p>" * n)),
    "paragraphs.odt": Shape(capacity.MARKUP_NODES, 2, lambda n: open_document("<text:p>ab</text:p>" * n)),
    "paragraphs.rtf": Shape(capacity.RTF_BLOCKS, 1, lambda n: rich_text(r"ab\par " * n)),
    "runs.rtf": Shape(capacity.RTF_CONTROLS, 31, lambda n: rich_text((r"{\b ab}{c}" * 10 + r"\par ") * n)),
    "cells.xlsx": Shape(capacity.WORKBOOK_CELLS, _COLUMNS, lambda n: make_xlsx({"S": _numbers(n)})),
    "cells.ods": Shape(capacity.WORKBOOK_CELLS, _COLUMNS, _ods),
    "cells.csv": Shape(capacity.CSV_CELLS, _COLUMNS, _csv),
    "rows.csv": Shape(capacity.PASSAGES, 1, lambda n: "a,b\n" + "".join(f"{row},13\n" for row in range(n))),
    "links.html": Shape(capacity.HTML_ELEMENTS, 1, lambda n: _LINK * n),
    "cells.html": Shape(capacity.HTML_ELEMENTS, 11, lambda n: "<table>" + f"<tr>{'<td>12</td>' * 10}</tr>" * n),
    "paragraphs.epub": Shape(capacity.HTML_ELEMENTS, 1, _epub),
    "items.md": Shape(capacity.MARKDOWN_LINES, 1, lambda n: "- ab\n" * n),
    "lines.yaml": Shape(capacity.LINES, 1, lambda n: "- 12\n" * n),
    "numbers.json": Shape(capacity.JSON_VALUES, 1, lambda n: f"[{'12,' * n}1]"),
    "cells.ipynb": Shape(capacity.PASSAGES, 1, _notebook),
    "words.eml": Shape(capacity.MESSAGE_CHARACTERS, 12, lambda n: _HEADERS + "ab cd ef gh\n" * n),
    "paragraphs.eml": Shape(capacity.MESSAGE_LINES, 2, lambda n: _HEADERS + "ab\n\n" * n),
}
