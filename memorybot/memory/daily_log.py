"""The daily logs: one Markdown file a day, with both sides of every exchange."""

import errno
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.config import make_private_folder, rewrite_private_file
from memorybot.errors import UsageError
from memorybot.storage.files import rewrite_each
from memorybot.text import printable
from memorybot.types import Message

if TYPE_CHECKING:
    from filelock import FileLock

_ENTRY_START = re.compile(r"^(?=## )", re.MULTILINE)
_CITATION = re.compile(r"^- \[\d+\] .*\n", re.MULTILINE)
_MARKUP = re.compile(
    r"^(?:## .*|\*\*(?:You|memorybot)\*\*.*|- \[\d+\] conversation, [^,\n]*(?:, (?:User|Assistant)\b)?|>)", re.MULTILINE
)
_STORE_NAME = re.compile(r"^(## [^,\n]*, store |- \[\d+\] conversation, .*, in the store )(.+)", re.MULTILINE)

ERASED_NAME = "(erased)"  # which no store can have


class DailyLog:
    """Appends to, searches and erases from the folder of daily logs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def append(
        self,
        store: str,
        question: Message,
        answer: Message,
        citations: Sequence[str],
        *,
        mark: str = "",
        skip_duplicate: bool = False,
    ) -> None:
        marks = "".join(f" ({one})" for one in (mark, "cut off" if answer.status == "cut" else "") if one)
        parts = [
            f"{_heading(question.time)}, store {store}",
            f"**You**\n\n{_quote(question.text)}",
            f"**memorybot**{marks}\n\n{_quote(answer.text)}",
            "\n".join(f"- {citation}" for citation in citations),
        ]
        entry = printable("\n\n".join(filter(None, parts)) + "\n\n").encode()
        path = make_private_folder(self.folder) / f"{question.time.date()}.md"
        with self._lock(), open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            size = file.tell()
            if skip_duplicate and entry in path.read_bytes():
                return
            if file.write(entry) < len(entry):
                file.truncate(size)  # the next entry must not begin in the middle of a line
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

    def days(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("????-??-??.md"))

    def read(self, day: str) -> str:
        path = self.folder / f"{day}.md"
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    def entries(self, day: str) -> list[str]:
        return [entry for entry in _ENTRY_START.split(self.read(day)) if entry.strip()]

    def search(self, words: str, days: Sequence[str]) -> Iterator[str]:
        """The entries that hold every one of the words, in any letter case."""
        wanted = words.casefold().split()
        for day in days:
            for entry in self.entries(day):
                folded = entry.casefold()
                if all(word in folded for word in wanted):
                    yield entry

    def erase(self, holds: Callable[[str], bool], asked: Sequence[tuple[str, datetime]]) -> None:
        """Take out the entries that hold something, and those of these questions: /retry logs a question twice.

        Where only the name of a source holds it, that line goes and the exchange stays.
        """
        questions = defaultdict(list)
        for text, time in asked:
            questions[_heading(time)].append(printable(f"**You**\n\n{_quote(text)}\n\n"))

        def stays(entry: str) -> bool:
            is_asked = any(question in entry for question in questions.get(entry.partition(",")[0], ()))
            return not is_asked and not holds(entry_content(_CITATION.sub("", entry)))

        def cited(line: re.Match[str]) -> str:
            return "" if holds(entry_content(line[0])) else line[0]

        def erase_in(path: Path) -> None:
            entries = self.entries(path.stem)
            kept = [_CITATION.sub(cited, entry) for entry in entries if stays(entry)]
            if kept != entries:
                rewrite_private_file(path, "".join(kept)) if kept else path.unlink()

        with self._lock():
            rewrite_each([self.folder / f"{day}.md" for day in self.days()], erase_in)

    def store_names(self) -> set[str]:
        """The stores that the entries' headings and sources name."""
        return {name for day in self.days() for _, name in _STORE_NAME.findall(self.read(day))} - {ERASED_NAME}

    def erase_store_names(self, names: Collection[str]) -> None:
        """Take stores' names out of the headings and the sources. The exchanges stay."""

        def erase_in(path: Path) -> None:
            text = self.read(path.stem)
            kept = _STORE_NAME.sub(lambda line: line[1] + ERASED_NAME if line[2] in names else line[0], text)
            if kept != text:
                rewrite_private_file(path, kept)

        with self._lock():
            rewrite_each([self.folder / f"{day}.md" for day in self.days()], erase_in)

    def _lock(self) -> "FileLock":
        from filelock import FileLock

        return FileLock(self.folder.with_name(".chat_logs.lock"))


def entry_content(entry: str) -> str:
    """An entry's messages and sources, without the headings and quote marks that every entry has."""
    return _MARKUP.sub("", _STORE_NAME.sub(lambda line: line[1].removesuffix(", in the store "), entry))


def _heading(time: datetime) -> str:
    return f"## {time:%Y-%m-%d %H:%M:%S %z}"


def parse_day(text: str) -> str:
    """Turn today, yesterday or a date into YYYY-MM-DD."""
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
