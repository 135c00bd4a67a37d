"""Reads the lines and pictures that a page draws, with pdfium."""

from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from memorybot.ingest.layout.elements import Rule
from memorybot.ingest.readers.pdf.glyphs import turn

# Distances are in points.
_THICKEST_RULE = 3.1
_SHORTEST_RULE = 3.2
_MOST_SEGMENTS = 50_000  # read on one page. A map has far more, and no table
_DEEPEST_FORM = 8

_WHITE = (255, 255, 255)
_PALE = 3 * 190

Point = tuple[float, float]
Colour = tuple[int, ...]


@dataclass
class Drawings:
    lines: list[tuple[Point, Point]] = field(default_factory=list)
    bars: dict[Colour, list[tuple[Point, Point]]] = field(default_factory=lambda: defaultdict(list))  # as diagonals
    shades: set[Colour] = field(default_factory=lambda: {_WHITE})  # the pale colours that fill whole cells
    picture_area: float = 0
    segments: int = 0

    def rules(self, direction: int) -> Iterator[Rule]:
        """The lines that are horizontal or vertical to a reader of text in this direction."""
        bars = (bar for colour, bars in self.bars.items() if colour not in self.shades for bar in bars)
        for start, end in chain(self.lines, bars):
            (left, right), (top, bottom) = map(sorted, zip(turn(*start, direction), turn(*end, direction), strict=True))
            if bottom - top < _THICKEST_RULE and right - left > _SHORTEST_RULE:
                yield Rule(True, (top + bottom) / 2, left, right)
            elif right - left < _THICKEST_RULE and bottom - top > _SHORTEST_RULE:
                yield Rule(False, (left + right) / 2, top, bottom)


def read_drawings(page: Any) -> Drawings:
    drawings = Drawings()
    for index in range(pdfium.FPDFPage_CountObjects(page)):
        _add(drawings, pdfium.FPDFPage_GetObject(page, index), PdfMatrix(), 0)
    return drawings


def _add(drawings: Drawings, drawn: Any, outer: PdfMatrix, depth: int) -> None:
    if (kind := pdfium.FPDFPageObj_GetType(drawn)) == pdfium.FPDF_PAGEOBJ_TEXT:
        return
    own = pdfium.FS_MATRIX()
    if not pdfium.FPDFPageObj_GetMatrix(drawn, own):
        return
    matrix = PdfMatrix.from_raw(own).multiply(outer)
    if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
        drawings.picture_area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
    elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
        for index in range(pdfium.FPDFFormObj_CountObjects(drawn)):
            _add(drawings, pdfium.FPDFFormObj_GetObject(drawn, index), matrix, depth + 1)
    elif kind == pdfium.FPDF_PAGEOBJ_PATH:
        drawings.segments += pdfium.FPDFPath_CountSegments(drawn)
        if drawings.segments <= _MOST_SEGMENTS:
            _add_path(drawings, drawn, matrix)


def _add_path(drawings: Drawings, path: Any, matrix: PdfMatrix) -> None:
    """Add the straight pieces of a stroked path, or the thin parts of a filled one, as which many borders are drawn."""
    fill, is_stroked, x, y = c_int(), c_int(), c_float(), c_float()
    pdfium.FPDFPath_GetDrawMode(path, fill, is_stroked)
    parts: list[list[Point]] = []
    for index in range(pdfium.FPDFPath_CountSegments(path)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point, kind = matrix.on_point(x.value, y.value), pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        elif is_stroked.value and kind == pdfium.FPDF_SEGMENT_LINETO:
            drawings.lines.append((parts[-1][-1], point))
        parts[-1].append(point)
    channels = [c_uint() for _ in "rgba"]
    if fill.value and not is_stroked.value and pdfium.FPDFPageObj_GetFillColor(path, *channels):
        colour = tuple(channel.value for channel in channels[:3])
        for part in parts:
            xs, ys = zip(*part, strict=True)
            if min(max(xs) - min(xs), max(ys) - min(ys)) < _THICKEST_RULE:
                drawings.bars[colour].append(((min(xs), min(ys)), (max(xs), max(ys))))
            elif sum(colour) > _PALE:
                drawings.shades.add(colour)
