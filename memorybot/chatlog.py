"""The daily logs: one Markdown file a day, with both sides of every exchange."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

from memorybot.config import make_private_folder
from memorybot.errors import UsageError
from memorybot.text import cite, printable
from memorybot.types import Message, Source

_ENTRY_START = re.compile(r"^(?=## )", re.MULTILINE)


class ChatLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def append(self, store: str, question: Message, answer: Message, sources: Sequence[Source]) -> None:
        cut = " (cut off)" if answer.status == "cut" else ""
        parts = [
            f"## {question.time:%Y-%m-%d %H:%M:%S %z}, store {store}",
            f"**You**\n\n{_quote(question.text)}",
            f"**memorybot**{cut}\n\n{_quote(answer.text)}",
        ]
        if sources:
            parts.append("\n".join(f"- [{source.number}] {cite(source.passage)}" for source in sources))
        path = make_private_folder(self._folder) / f"{question.time.date()}.md"
        # One unbuffered write in append mode, so that two terminals cannot interleave.
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(printable("\n\n".join(parts) + "\n\n").encode())

    def days(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("????-??-??.md"))

    def entries(self, day: str) -> list[str]:
        path = self._folder / f"{day}.md"
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        return [entry for entry in _ENTRY_START.split(text) if entry.strip()]

    def search(self, words: str, days: Sequence[str]) -> Iterator[str]:
        """The entries that hold every one of the words, in any letter case."""
        wanted = words.casefold().split()
        for day in days:
            for entry in self.entries(day):
                folded = entry.casefold()
                if all(word in folded for word in wanted):
                    yield entry


def parse_day(text: str) -> str:
    days_ago = {"today": 0, "yesterday": 1}.get(text.lower())
    if days_ago is not None:
        return str(date.today() - timedelta(days=days_ago))
    try:
        year, month, day = re.findall(r"^(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)$", text)[0]
        return str(date(int(year), int(month), int(day)))
    except (IndexError, ValueError):
        raise UsageError(f"{text!r} is not a day.", "Write today, yesterday or a date such as 2026-03-31.") from None


def _quote(text: str) -> str:
    """Quote every line, so that no message can pass for the start of an entry."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
