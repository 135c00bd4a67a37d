"""Recognises the text in a picture with RapidOCR, the extra `ocr`. Its models come in its wheel."""

import math
import threading
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from memorybot.errors import SourceError, missing_extra
from memorybot.ingest.layout.elements import Word

if TYPE_CHECKING:
    from PIL.Image import Image

MARK = " (recognised by OCR)"  # follows the page in a citation
LONGEST_SIDE = 2_000  # pixels: about 170 to the inch on a page of A4

_ENGINE = threading.Lock()  # one picture at a time, since each takes all cores and some hundreds of MB
_LEAST_SCORE = 0.6


class _Found(NamedTuple):
    """A line of text, with its corners clockwise from the top left."""

    text: str
    corners: list[tuple[float, float]]

    @property
    def width(self) -> float:
        return math.dist(*self.corners[:2])

    @property
    def height(self) -> float:
        return math.dist(*self.corners[1:3])


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def not_installed(subject: str) -> SourceError:
    error = missing_extra(subject, "ocr")
    return SourceError(error.message, error.hint)


def recognise(picture: "Image") -> list[Word]:
    """Return the lines of text in an RGB picture, each as one word, as if the page lay upright and straight."""
    found = _lines(picture)
    if not found:
        return []
    slope = median(math.atan2(b[1] - a[1], b[0] - a[0]) for a, b, *_ in (line.corners for line in found))
    cos, sin = math.cos(slope), math.sin(slope)
    size = 0.75 * median(line.height for line in found)  # the boxes are padded, and too uneven to tell sizes apart
    words = []
    for order, line in enumerate(found):
        xs = [x * cos + y * sin for x, y in line.corners]
        middle = sum(y * cos - x * sin for x, y in line.corners) / 4
        words.append(Word(line.text, min(xs), max(xs), middle + 0.3 * size, size, order, is_spaced=True))
    return words


def _lines(picture: "Image") -> list[_Found]:
    with _ENGINE:
        result = _engine()(picture)
    if not result.txts:
        return []
    return [_Found(text.strip(), box.tolist()) for text, box in zip(result.txts, result.boxes, strict=True)]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical", "Global.text_score": _LEAST_SCORE})
