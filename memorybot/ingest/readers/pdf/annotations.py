"""Reads what people add to a page, with pypdf: the values of form fields, typed text, comments and strike-outs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pypdf import PageObject
from pypdf.generic import StreamObject, create_string_object

from memorybot.ingest.readers.pdf.drawings import Point
from memorybot.text import one_line

_HIDDEN = 1 << 1
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16
_DEEPEST_FIELD = 32


class Field(NamedTuple):
    """A form's field, or text that was typed onto the page."""

    value: str
    corners: tuple[Point, Point]  # two opposite ones
    kind: str  # "text", "tick" or "typed"
    name: str


@dataclass
class Annotations:
    fields: list[Field] = field(default_factory=list)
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
    if kind in ("/Widget", "/FreeText"):
        x0, y0, x1, y1 = (float(number.get_object()) for number in _get(annotation, "/Rect"))
        role = "typed" if kind == "/FreeText" else "tick" if _inherited(annotation, "/FT") == "/Btn" else "text"
        name = _text(_inherited(annotation, "/TU") or _inherited(annotation, "/T")) if kind == "/Widget" else ""
        found.fields.append(Field(text, ((x0, y0), (x1, y1)), role, name))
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
