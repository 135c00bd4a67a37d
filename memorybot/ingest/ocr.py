"""Recognises the text in a picture with RapidOCR, the extra `ocr`. Its models come in its wheel."""

import math
import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from statistics import mean, median
from typing import TYPE_CHECKING, Any, NamedTuple

from memorybot.errors import SourceError, missing_extra

if TYPE_CHECKING:
    from PIL.Image import Image

    from memorybot.ingest.layout.elements import Word

MARK = " (recognised by OCR)"  # follows the page in a citation
LONGEST_SIDE = 2_000  # pixels: about 170 to the inch on a page of A4

_ENGINE = threading.Lock()  # one picture at a time, since each takes all cores and some hundreds of MB
_SHORTEST_SIDE = 12  # pixels. Less holds no letters
_OVERLAP = 150  # pixels, of the strips into which a long screenshot is cut
_LEAST_SCORE = 0.7  # of a line that is kept
_UPRIGHT_SCORE = 0.9  # of all lines. With less, the page may be upside down


class NoTextError(SourceError):
    """A picture has no text to read."""


class NotInstalledError(SourceError):
    """A source is only pictures, and the extra is missing."""

    def __init__(self) -> None:
        super().__init__("Reading a scan or a picture needs the extra ocr.", missing_extra("OCR", "ocr").hint)


class _Found(NamedTuple):
    """A line of text, with its corners clockwise from the top left."""

    text: str
    score: float
    corners: list[tuple[float, float]]

    @property
    def width(self) -> float:
        return math.dist(*self.corners[:2])

    @property
    def height(self) -> float:
        return math.dist(*self.corners[1:3])


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def recognise(picture: "Image") -> list["Word"]:
    """Return the lines of text in an RGB picture, each as one word, as if the page lay upright and straight."""
    from memorybot.ingest.layout.elements import Word  # every start imports this module, and few need the layout

    found = [line for line in _upright_lines(picture) if line.score >= _LEAST_SCORE and line.text]
    if not found:
        return []
    longer = sorted(found, key=lambda line: line.width)[len(found) // 2 :]
    slope = median(math.atan2(b[1] - a[1], b[0] - a[0]) for a, b, *_ in (line.corners for line in longer))
    cos, sin = math.cos(slope), math.sin(slope)
    size = 0.75 * median(line.height for line in found)  # the boxes are padded, and too uneven to tell sizes apart
    words = []
    for order, line in enumerate(found):
        xs = [x * cos + y * sin for x, y in line.corners]
        middle = sum(y * cos - x * sin for x, y in line.corners) / 4
        padding = min(0.2 * size, line.width / 4)
        words.append(Word(line.text, min(xs) + padding, max(xs) - padding, middle + 0.3 * size, size, order, True))
    return words


def _upright_lines(picture: "Image") -> list[_Found]:
    """Read a picture, and read it again turned if its lines run downwards or are hard to make out."""
    if not (found := _lines(picture)):
        return []
    is_sideways = sum(line.height for line in found) > sum(line.width for line in found)
    # RapidOCR itself reads a tall line as if turned a quarter to the left.
    angle = 90 * is_sideways + 180 * (_score(found) < _UPRIGHT_SCORE)
    if not angle:
        return found
    turned = _lines(picture.rotate(angle, expand=True))
    if angle == 90 or (turned and _score(turned) > _score(found)):
        return turned
    return _lines(picture.rotate(90, expand=True)) if is_sideways else found


def _score(lines: Sequence[_Found]) -> float:
    return mean(line.score for line in lines)


def _lines(picture: "Image") -> list[_Found]:
    """Find and read the lines. A long screenshot is read in strips, since shrinking it whole would blur them."""
    width, height = picture.size
    scale = min(1, LONGEST_SIDE / max(width, min(height, 2 * width)))
    if scale * min(width, height) < _SHORTEST_SIDE:
        return []
    picture = picture.resize((round(width * scale), round(height * scale)), reducing_gap=3)
    lines = []
    for top in range(0, max(picture.height - _OVERLAP, 1), LONGEST_SIDE - _OVERLAP):
        bottom = min(top + LONGEST_SIDE, picture.height)
        with _ENGINE:
            result = _engine()(picture.crop((0, top, picture.width, bottom)))
        first, last = top + _OVERLAP / 2 * (top > 0), bottom - _OVERLAP / 2 * (bottom < picture.height)
        for text, score, box in zip(result.txts, result.scores, result.boxes, strict=True) if result.txts else ():
            corners = [(x, top + y) for x, y in box.tolist()]
            if first <= mean(y for _, y in corners) < last:
                lines.append(_Found(text.strip(), score, corners))
    return lines


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "critical",
        "Global.text_score": 0,
        "Global.use_cls": False,  # it would turn single lines over, and leave them in the wrong order
        "Det.limit_type": "max",  # the default enlarges a narrow picture without bound
    }
    return RapidOCR(params=settings)
