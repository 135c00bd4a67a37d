"""Reads what people add to a page, with pypdf: the values of form fields, typed text, comments and strike-outs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pypdf import PageObject
from pypdf.generic import StreamObject, create_string_object

from memorybot.ingest.layout.direction import shown_order
from memorybot.ingest.layout.elements import Word
from memorybot.ingest.readers.pdf.drawings import Point
from memorybot.ingest.readers.pdf.glyphs import turn
from memorybot.text import one_line

_HIDDEN = 1 << 1
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16
_DEEPEST_FIELD = 32
_BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}")
_EMPTY_BOXES = {"☐", "□", "❏", "❑", "○", "◯"}


@dataclass
class Annotations:
    values: list[tuple[str, Point, Point]] = field(default_factory=list)  # each with two opposite corners
    comments: list[str] = field(default_factory=list)
    strikes: list[tuple[Point, Point]] = field(default_factory=list)


def read_annotations(page: PageObject) -> Annotations:
    found = Annotations()
    listed = _get(page, "/Annots")
    for entry in listed if isinstance(listed, list) else ():
        try:
            _add(found, entry.get_object())
        except (TypeError, ValueError, AttributeError):  # a malformed one, which viewers do not show either
            continue
    return found


def _add(found: Annotations, annotation: Any) -> None:
    kind = _get(annotation, "/Subtype")
    if kind in ("/Link", "/Popup") or int(_get(annotation, "/F") or 0) & _HIDDEN:
        return
    text = _value(annotation) if kind == "/Widget" else _text(_get(annotation, "/Contents"))
    if kind == "/StrikeOut":
        found.strikes += _strikes([float(number) for number in _get(annotation, "/QuadPoints") or ()])
    if text and kind in ("/Widget", "/FreeText"):
        x0, y0, x1, y1 = (float(number.get_object()) for number in _get(annotation, "/Rect"))
        found.values.append((text, (x0, y0), (x1, y1)))
    elif text:
        author = _text(_get(annotation, "/T"))
        found.comments.append(f"[Comment by {author}: {text}]" if author else f"[Comment: {text}]")


def _strikes(corners: list[float]) -> Iterator[tuple[Point, Point]]:
    for at in range(0, len(corners) - 7, 8):
        xs, ys = corners[at : at + 8 : 2], corners[at + 1 : at + 8 : 2]
        yield (min(xs), sum(ys) / 4), (max(xs), sum(ys) / 4)


def _get(dictionary: Any, key: str) -> Any:
    """An entry with its reference followed, which `get` does not do."""
    return dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None


def _inherited(widget: Any, key: str) -> Any:
    for _ in range(_DEEPEST_FIELD):
        if widget is None or (value := _get(widget, key)) is not None:
            return widget and value
        widget = _get(widget, "/Parent")
    return None


def _text(value: Any) -> str:
    if isinstance(value, StreamObject):
        value = value.get_data()
    if isinstance(value, bytes):
        value = create_string_object(value)
    return one_line(str(value)) if isinstance(value, str | int | float) else ""


def _value(widget: Any) -> str:
    """What a field shows: its text, the labels of its chosen options, or a tick."""
    kind, flags, value = _inherited(widget, "/FT"), int(_inherited(widget, "/Ff") or 0), _inherited(widget, "/V")
    if kind == "/Btn":
        return "" if flags & _PUSH_BUTTON else "☒" if _is_ticked(widget, value) else "☐"
    if kind == "/Ch":
        options = (option.get_object() for option in _inherited(widget, "/Opt") or ())
        labels = {
            _text(pair[0].get_object()): _text(pair[-1].get_object())
            for pair in options
            if isinstance(pair, list) and pair
        }
        chosen = [_text(one.get_object()) for one in value] if isinstance(value, list) else [_text(value)]
        return ", ".join(labels.get(one, one) for one in chosen)
    return _text(value) if kind == "/Tx" and not flags & _PASSWORD else ""


def _is_ticked(widget: Any, value: Any) -> bool:
    """A box is ticked by the state that it shows or, since some programs set only that, by its field's value."""
    shown, chosen = (_text(state).removeprefix("/") for state in (_get(widget, "/AS"), value))
    appearances = _get(_get(widget, "/AP"), "/N")
    if shown not in ("", "Off"):
        return True
    if isinstance(appearances, dict) and not isinstance(appearances, StreamObject):
        return chosen != "Off" and f"/{chosen}" in appearances
    return chosen not in ("", "Off") and "/V" in widget


def with_values(words: list[Word], annotations: Annotations, direction: int) -> list[Word]:
    """Add each value as a word, on the baseline of the label beside it."""
    added = []
    for text, *corners in annotations.values:
        (left, right), (top, bottom) = map(sorted, zip(*(turn(*corner, direction) for corner in corners), strict=True))
        level = [word for word in words if top < word.y - 0.3 * word.size < bottom]
        under = [word for word in level if word.left < right and word.right > left]
        if "".join(word.text for word in under) == text.replace(" ", ""):
            continue  # the page shows it too
        for word in under:
            if (bare := "" if word.text in _EMPTY_BOXES else _BLANK.sub("", word.text)) != word.text:
                word.right = min(word.right, left) if word.left < left - word.size else word.right
                word.text = bare
        label = min(level, key=lambda word: max(left - word.right, word.left - right) + word.y - top, default=None)
        size = label.size if label else min(max(bottom - top, 4), 10)
        y = label.y if label else min(top + 1.3 * size, (top + bottom) / 2 + 0.3 * size)
        end = min(right, left + 0.5 * size * max(len(text), 2))
        added.append(Word(shown_order(text), left, end, y, size, label.order if label else 0, is_spaced=True))
    return [word for word in words if word.text] + added
