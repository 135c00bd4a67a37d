"""Puts the values of a form's fields among a page's words, each with its label."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memorybot.ingest.layout.direction import has_right_to_left, shown_order
from memorybot.ingest.layout.elements import Word, overlap, span_of
from memorybot.ingest.layout.rows import group_rows, split_cells
from memorybot.ingest.readers.pdf.annotations import Field
from memorybot.ingest.readers.pdf.glyphs import turn

_BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}")
_EMPTY_BOXES = {"☐", "□", "❏", "❑", "○", "◯"}
_LABEL_REACH = 1.5  # ems above a field


class _Box(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float


def with_values(words: list[Word], fields: Sequence[Field], direction: int) -> list[Word]:
    """Add each value to the label beside it or above it. One that has neither gets its field's name."""
    boxes = [_box(field, direction) for field in fields]
    phrases = [cell for row in group_rows(words) for cell in split_cells(row.words)] if fields else []
    added, captioned = [], []
    for field, box in zip(fields, boxes, strict=True):
        if not (text := field.value):
            continue
        level = [word for word in words if box.top < word.y - 0.3 * word.size < box.bottom]
        under = [word for word in level if word.left < box.right and word.right > box.left]
        if "".join(word.text for word in under) == text.replace(" ", ""):
            continue  # the page shows it too
        _erase_blanks(under, box)
        if not any(word.text for word in level) and not _is_in_grid(box, boxes):
            caption = _caption(box, phrases)
            if caption and field.kind == "text" and not has_right_to_left(caption[-1].text + text):
                captioned.append((caption[-1], text))
                continue
            if field.name and not caption:
                text = f"{field.name.rstrip(':')}: {text}"
        added.append(_as_word(text, box, level))
    for word, text in captioned:
        word.text += f" {text}" if ":" in word.text or word.text.endswith("?") else f": {text}"
    return [word for word in words if word.text] + added


def _box(field: Field, direction: int) -> _Box:
    xs, ys = zip(*(turn(*corner, direction) for corner in field.corners), strict=True)
    return _Box(min(xs), max(xs), min(ys), max(ys))


def _erase_blanks(under: Sequence[Word], box: _Box) -> None:
    """Remove the empty box or the line that is printed for a value to stand on."""
    for word in under:
        if (bare := "" if word.text in _EMPTY_BOXES else _BLANK.sub("", word.text)) != word.text:
            word.right = min(word.right, box.left) if word.left < box.left - word.size else word.right
            word.text = bare


def _is_in_grid(box: _Box, boxes: Sequence[_Box]) -> bool:
    """Whether another field is just above or below, so that the words over both are a table's header."""
    stacked = (other for other in boxes if other is not box and overlap(box[:2], other[:2]) > 0)
    return any(overlap(box[2:], other[2:]) > -min(box.bottom - box.top, 16) / 2 for other in stacked)


def _caption(box: _Box, phrases: Sequence[list[Word]]) -> list[Word]:
    """The phrase that stands just above a field, or none."""
    above = [
        phrase
        for phrase in phrases
        if -0.3 < (box.top - phrase[0].y) / phrase[0].size < _LABEL_REACH
        and overlap(span_of(phrase), box[:2]) > 0
        and phrase[-1].text
    ]
    return max(above, key=lambda phrase: (round(phrase[0].y), -phrase[0].left), default=[])


def _as_word(text: str, box: _Box, level: Sequence[Word]) -> Word:
    """A value on the baseline of the nearest word beside it."""
    left, right, top, bottom = box
    label = min(level, key=lambda word: max(left - word.right, word.left - right) + word.y - top, default=None)
    size = label.size if label else min(max(bottom - top, 4), 10)
    y = label.y if label else min(top + 1.3 * size, (top + bottom) / 2 + 0.3 * size)
    end = min(right, left + 0.5 * size * max(len(text), 2))
    return Word(shown_order(text), left, end, y, size, label.order if label else 0, is_spaced=True)
