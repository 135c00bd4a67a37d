"""Reads JSON and JSON Lines: each record as `key: value` lines, cited by its path."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from memorybot.errors import SourceError
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.text import decode, one_line
from memorybot.types import Section

# An object is a tuple of pairs, so that a repeated key keeps each value. A number is its text, as typed.
_Value: TypeAlias = "str | bool | list[_Value] | tuple[tuple[str, _Value], ...] | None"

_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")  # files joined end to end keep their byte order marks
_LONGEST_LABEL = 200  # the keys above a record are repeated on each of its lines


def read(data: bytes) -> Iterator[Section]:
    for line, value in _documents(decode(data)):
        if line is None:
            yield from _sections(value, "$", "", is_record=False)
        else:
            yield from _sections(value, f"line {line}, $", "", is_record=True)


def _documents(text: str) -> Iterator[tuple[int | None, _Value]]:
    """Yield each top-level value, with the line that it starts on if there are several."""
    line, counted = 1, 0
    following = first = _NOT_BLANK.search(text)
    while following:
        start, is_first = following.start(), following is first
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that was cut short shows its fault only on the next one.
            record = "" if is_first or error.lineno == line else f", in the record that starts on line {line}"
            fault = error.msg.removesuffix(" at").removesuffix(" starting")
            raise SourceError(
                f"It is not valid JSON at line {error.lineno}, column {error.colno}{record} ({fault}).",
                "Correct it there, or rename it to .txt to add it as plain text.",
            ) from error
        following = _NOT_BLANK.search(text, end)
        yield (None if is_first and not following else line), value


def _sections(value: _Value, path: str, label: str, is_record: bool) -> Iterator[Section]:
    """Yield a value as one section if it fits a passage, or else split by member.

    `path` is the JSON path to cite, and `label` is the dotted keys that start each line.
    """
    if _is_leaf(value):
        yield Section(_line(label, _format_leaf(value)), place=path)
    elif (text := _text_if_fits(value, label, is_record)) is not None:
        yield Section(text, place=path)
    else:
        yield from _split_members(value, path, label if len(label) <= _LONGEST_LABEL else f"…{label[-_LONGEST_LABEL:]}")


def _split_members(value: _Value, path: str, label: str) -> Iterator[Section]:
    """Split an object or array. Small members share sections, and then objects and long members get their own."""
    is_array = isinstance(value, list)
    small: list[tuple[str | int, str]] = []
    large: list[tuple[str | int, _Value]] = []
    for key, member in _members(value):
        if isinstance(member, tuple) and member:
            text = None
        else:
            text = _text_if_fits(member, "" if is_array else _label(label, key), is_record=False)
        if text is None:
            large.append((key, member))
        elif is_array:
            small.append((key, text if _is_leaf(member) else f"[{text}]"))
        else:
            small.append((key, text))
    for batch in _batches(small, PASSAGE_BYTES - (_size(_line(label, "")) if is_array else 0)):
        texts = [text for _, text in batch]
        if is_array:
            first, last = batch[0][0], batch[-1][0]
            place = _path(path, first) + ("" if first == last else f" to [{last}]")
            yield Section(_line(label, ", ".join(texts)), place=place)
        else:
            yield Section("\n".join(texts), place=path)
    for key, member in large:
        inner = label if is_array else _label(label, key)
        yield from _sections(member, _path(path, key), inner, is_record=is_array and isinstance(member, tuple))


def _batches(members: Iterable[tuple[str | int, str]], room: int) -> Iterator[list[tuple[str | int, str]]]:
    """Group consecutive members into batches of at most `room` bytes."""
    batch: list[tuple[str | int, str]] = []
    used = 0
    for key, text in members:
        if batch and used + _size(text) > room:
            yield batch
            batch, used = [], 0
        batch.append((key, text))
        used += _size(text) + len(", ")
    if batch:
        yield batch


def _text_if_fits(value: _Value, label: str, is_record: bool) -> str | None:
    """Return a value's text if it fits one passage, else None. Only a record may hold an array of records."""
    lines, used = [], 0
    for line in _lines(value, label, is_record):
        if line is None or (used := used + _size(line) + 1) > PASSAGE_BYTES + 1:
            return None
        lines.append(line)
    return "\n".join(lines)


def _lines(value: _Value, label: str, is_record: bool) -> Iterator[str | None]:
    """Yield a value's `key: value` lines, or None where it must be split. Lazy, so a large value fails early."""
    if isinstance(value, str | list) and len(value) > PASSAGE_BYTES:
        yield None
    elif _is_leaf(value):
        yield _line(label, _format_leaf(value))
    elif isinstance(value, list) and all(map(_is_leaf, value)):
        yield _line(label, ", ".join(map(_format_leaf, value)))
    elif isinstance(value, list) and not is_record and any(isinstance(member, tuple) for member in value):
        yield None
    else:
        for key, member in _members(value):
            yield from _lines(member, _label(label, key), is_record)


def _members(value: _Value) -> Iterable[tuple[str | int, _Value]]:
    if isinstance(value, list):
        return enumerate(value)
    return value if isinstance(value, tuple) else ()


def _is_leaf(value: _Value) -> bool:
    """Whether a value is a scalar, or an empty object or array."""
    return not (isinstance(value, list | tuple) and value)


def _format_leaf(leaf: _Value) -> str:
    if isinstance(leaf, str):
        return leaf
    return "{}" if leaf == () else json.dumps(leaf)


def _line(label: str, text: str) -> str:
    return f"{label}: {text}" if label else text


def _label(above: str, key: str | int) -> str:
    if isinstance(key, int):
        return f"{above}[{key}]"
    return f"{above}.{key}" if above else key


def _path(above: str, key: str | int) -> str:
    if isinstance(key, int):
        return f"{above}[{key}]"
    key = one_line(key, _LONGEST_LABEL)
    return f"{above}.{key}" if key.isidentifier() else f"{above}[{json.dumps(key, ensure_ascii=False)}]"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))  # JSON can spell a lone surrogate
