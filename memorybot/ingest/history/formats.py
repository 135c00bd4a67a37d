"""Tells the formats apart by their keys, and reads one file of any of them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Protocol

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import chatgpt, claude, claude_code, codex, gemini_cli, jsonl, open_webui, takeout
from memorybot.ingest.history.common import FORM_ERRORS
from memorybot.ingest.history.finding import HistoryFile
from memorybot.ingest.history.streams import array_items, document, line_records
from memorybot.ingest.limits import check_nesting
from memorybot.types import Fact, PrivateStore, Skipped, Thread

Item = Thread | Fact | PrivateStore | Skipped | SourceError
Reader = Callable[[], Iterator[Item]]


class Transcript(Protocol):
    """A coding agent's session, which is built up record by record."""

    def add(self, record: dict[str, Any]) -> bool: ...

    def thread(self) -> Thread: ...


_EXPORTS = (chatgpt, claude, open_webui)
_TRANSCRIPTS = (claude_code.Transcript, codex.Transcript, gemini_cli.Transcript)
# A folder may hold any JSON. Only an array that has one of these keys near its start is parsed.
_EXPORT_KEY = re.compile(r'"(?:mapping|chat_messages|currentId|childrenIds|history|header|safeHtmlItem)"\s*:')
_MANIFEST_KEY = re.compile(r'"data_files"\s*:\s*\[\s*\{[^{}]*"export_url"')
_OLD_GEMINI_SESSION = re.compile(r'\{(?=[^{}]*"messages"\s*:)(?=.*"projectHash"\s*:)', re.DOTALL)
_HEAD_CHARACTERS = 100_000
_RECORDS_TRIED = 100


def reader_of(file: HistoryFile, limits: Limits) -> Reader | None:
    """The reader of a JSON file, or None if it is no history.

    Our own format is read only from a file that is expected to be a history. In a folder it may be an old export.
    """
    is_expected = file.is_expected
    with file.text() as text:
        head = text.read(_HEAD_CHARACTERS).lstrip()
    if head.startswith("["):
        return _array_reader(file, limits) if is_expected or _EXPORT_KEY.search(head) else None
    is_lines = ".jsonl" in file.path.name.lower()
    if not is_lines and _MANIFEST_KEY.search(head):
        raise claude.ManifestError(file.path.name)
    if not is_lines and _OLD_GEMINI_SESSION.match(head):
        return partial(_read_old_gemini_session, file, limits)
    return _line_reader(file, limits) if is_lines or (is_expected and head.startswith("{")) else None


def _line_reader(file: HistoryFile, limits: Limits) -> Reader | None:
    with file.text() as text:
        for record in filter(None, islice(line_records(text), _RECORDS_TRIED)):
            if {"conversation", "role"} <= record.keys():
                break
            if kind := next((kind for kind in _TRANSCRIPTS if kind.recognises(record)), None):
                return partial(_read_transcript, file, kind(file))
    return partial(_read_own_lines, file, limits) if file.is_expected else None


def _array_reader(file: HistoryFile, limits: Limits) -> Reader | None:
    is_empty = True
    for number, item in enumerate(islice(_items(file, limits), _RECORDS_TRIED)):
        is_empty = False
        if file.is_expected and not number and isinstance(item, dict) and "role" in item:
            return lambda: jsonl.read(map(json.dumps, _items(file, limits, file.encoding())))
        if _export_of(item):
            return partial(_read_export, file, limits, is_strict=not open_webui.is_conversation(item))
        if isinstance(item, dict) and takeout.is_activity(item):
            return lambda: takeout.read(_items(file, limits, file.encoding()))
    return (lambda: iter(())) if is_empty else None


def _items(file: HistoryFile, limits: Limits, encoding: str = "") -> Iterator[Any]:
    with file.text(encoding) as text:
        try:
            yield from array_items(text, limits)
        except ValueError as error:
            raise _invalid(file, error) from error


def _export_of(item: object) -> Callable[[dict[str, Any]], Thread] | None:
    return next((one.read for one in _EXPORTS if isinstance(item, dict) and one.is_conversation(item)), None)


def _read_export(file: HistoryFile, limits: Limits, *, is_strict: bool) -> Iterator[Item]:
    """Read an array of conversations. An item that is none is an error if `is_strict`, and else is only counted."""
    for number, item in enumerate(_items(file, limits, file.encoding()), 1):
        try:
            if read := _export_of(item):
                yield read(item)
            elif is_strict:
                raise KeyError("messages")
            else:
                yield Skipped()
        except FORM_ERRORS as error:
            cause = f"{type(error).__name__}: {error}"
            yield SourceError(f"Conversation {number} of {file.path.name} has an unknown form ({cause}).")


def _read_transcript(file: HistoryFile, transcript: Transcript) -> Iterator[Item]:
    with file.text() as text:  # always as Unicode: a stray byte is a line that was cut, and no sign of a code page
        yield from _collect(transcript, line_records(text))


def _read_old_gemini_session(file: HistoryFile, limits: Limits) -> Iterator[Item]:
    with file.text() as text:
        try:
            session = document(text, limits)
            records = [session, *session["messages"]]
        except FORM_ERRORS as error:
            raise _invalid(file, error) from error
    yield from _collect(gemini_cli.Transcript(file), records)


def _collect(transcript: Transcript, records: Iterable[dict[str, Any] | None]) -> Iterator[Item]:
    skipped = 0
    for record in records:
        try:
            skipped += record is None or not transcript.add(record)
        except FORM_ERRORS:
            skipped += 1
    yield Skipped(skipped)
    yield transcript.thread()


def _read_own_lines(file: HistoryFile, limits: Limits) -> Iterator[Item]:
    def checked(line: str) -> str:
        if line.count("[") + line.count("{") > limits.max_json_depth:
            check_nesting(line.encode(errors="replace"), limits)
        return line.removesuffix("\n")

    with file.text(file.encoding()) as text:
        yield from jsonl.read(map(checked, text))


def _invalid(file: HistoryFile, error: Exception) -> SourceError:
    return SourceError(f"{file.path.name} is not valid JSON: {error}.", "Export or download it again.")
