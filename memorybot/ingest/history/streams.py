"""Parses JSON a value at a time, so that no history has to fit in memory.

It uses the standard library's parser: those that stream refuse or garble half of a surrogate pair, which exports hold.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from memorybot.config import Limits
from memorybot.ingest.limits import check_nesting

_CHUNK = 1 << 20  # characters
_LONGEST_LINE = 40_000_000  # a longer one is a tool's output or a picture
_LONGEST_TOKEN = 20  # but for strings. An error so near the buffer's end may only mean that the value goes on
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def line_records(text: TextIO) -> Iterator[dict[str, Any] | None]:
    """Yield the object of each line of JSON Lines, or None for a line that holds none."""
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE and not line.endswith("\n"):
            while (line := text.readline(_CHUNK)) and not line.endswith("\n"):
                pass
            yield None
        elif not line.isspace():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            yield record if isinstance(record, dict) else None


def array_items(text: TextIO, limits: Limits) -> Iterator[Any]:
    """Yield the items of a JSON array. Raises ValueError where it stops being valid."""
    buffer = _Buffer(text, limits)
    buffer.take("[")
    if buffer.peek() == "]":
        buffer.take("]")
    else:
        yield buffer.value()
        while buffer.take(",]") == ",":
            yield buffer.value()
    if buffer.peek():
        raise ValueError("more follows the end of its array")


def document(text: TextIO, limits: Limits) -> Any:
    """Parse a text's first JSON value. Raises ValueError."""
    return _Buffer(text, limits).value()


class _Buffer:
    """The part of a text that has been read and not yet parsed."""

    def __init__(self, text: TextIO, limits: Limits) -> None:
        self._stream = text
        self._limits = limits
        self._text = ""
        self._start = 0
        self._dropped = 0

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._start)):
            self._start = len(self._text)
            if not self._read_more():
                return ""
        self._start = found.start()
        return found[0]

    def take(self, expected: str) -> str:
        if not (character := self.peek()) or character not in expected:
            raise self._error(f"Expecting {' or '.join(map(repr, expected))}", self._start)
        self._start += 1
        return character

    def value(self) -> Any:
        self.peek()
        has_room = False
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._start)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN
                if not (is_cut and self._read_more()):
                    raise self._error(error.msg, error.pos) from error
            except RecursionError as error:
                if has_room:
                    raise self._error("It is nested too deeply", self._start) from error
                self._check_nesting(len(self._text))  # which refuses it, or raises Python's limit
                has_room = True
            else:
                if end > len(self._text) - _LONGEST_TOKEN and self._read_more():
                    continue  # a number may go on
                self._check_nesting(end)
                self._start = end
                return value

    def _read_more(self) -> bool:
        """Double what is waiting, so that the tries at one long value take linear time in all."""
        if more := self._stream.read(max(_CHUNK, len(self._text) - self._start)):
            self._dropped += self._start
            self._text, self._start = self._text[self._start :] + more, 0
        return bool(more)

    def _check_nesting(self, end: int) -> None:
        if sum(self._text.count(bracket, self._start, end) for bracket in "[{") > self._limits.max_json_depth:
            check_nesting(self._text[self._start : end].encode(errors="replace"), self._limits)

    def _error(self, cause: str, position: int) -> ValueError:
        return ValueError(f"{cause.removesuffix(' at')} at character {self._dropped + position + 1:,}")
