"""Erases the owner's words outside the record: in daily logs, the input history and the Node.js memorybot's files."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from memorybot.config import Settings, rewrite_private_file
from memorybot.memory.daily_log import DailyLog, entry_content
from memorybot.retrieval.phrase import Phrase
from memorybot.storage.files import attempt_all, rewrite_each

_HISTORY_ENTRY_START = re.compile(r"(?=\n# )")  # prompt-toolkit's format: a comment, then lines that start with +


class FileEraser:
    """Finds and erases a phrase in the home's plain files."""

    def __init__(self, settings: Settings, log: DailyLog) -> None:
        self._settings = settings
        self._log = log

    def count(self, phrase: Phrase) -> int:
        """How many entries and files hold the phrase."""
        texts = [entry_content(entry) for day in self._log.days() for entry in self._log.entries(day)]
        texts += map(_history_text, self._history())
        return sum(map(phrase.is_in, texts)) + sum(
            _redacted_json(path, phrase) is not None for path in self._node_files()
        )

    def erase(self, words: str, asked: Sequence[Sequence[str]]) -> None:
        """Erase what holds the words, and the questions, given with their times, whose answers did."""
        phrase, questions = Phrase(words, any_accents=True), {text.strip() for text, _ in asked}

        def erase_in_history(path: Path) -> None:
            entries = self._history()
            kept = [
                entry
                for entry in entries
                if not phrase.is_in(_history_text(entry)) and _history_text(entry) not in questions
            ]
            if len(kept) < len(entries):
                rewrite_private_file(path, "".join(kept))

        def erase_in_node_file(path: Path) -> None:
            if (text := _redacted_json(path, phrase)) is not None:
                rewrite_private_file(path, text)

        attempt_all(
            [
                lambda: self._log.erase(phrase.is_in, [(text, datetime.fromisoformat(time)) for text, time in asked]),
                lambda: rewrite_each([self._settings.history_file], erase_in_history),
                lambda: rewrite_each(self._node_files(), erase_in_node_file),
            ]
        )

    def _history(self) -> list[str]:
        path = self._settings.history_file
        return _HISTORY_ENTRY_START.split(path.read_bytes().decode(errors="replace")) if path.is_file() else []

    def _node_files(self) -> list[Path]:
        return [*self._settings.memory_dir.glob("docstore.json"), *self._log.folder.glob("*.json")]


def _history_text(entry: str) -> str:
    return "\n".join(line[1:] for line in entry.split("\n") if line.startswith("+")).strip()


def _redacted_json(path: Path, phrase: Phrase) -> str | None:
    """A Node.js file with each message that holds the phrase made empty, or None if none does."""
    found = False

    def blank(fields: dict[str, Any]) -> dict[str, Any]:
        nonlocal found
        for key in ("pageContent", "question"):
            if isinstance(fields.get(key), str) and phrase.is_in(fields[key]):
                fields[key], found = "", True
        return fields

    try:
        content = json.loads(path.read_bytes(), object_hook=blank)
    except ValueError:
        return None  # not ours to mend; /forget names it among the files that still hold the words
    return json.dumps(content) if found else None
