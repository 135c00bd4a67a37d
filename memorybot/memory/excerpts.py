"""Messages as passages to search."""

import re
from datetime import date

from memorybot.dates.periods import MONTHS
from memorybot.ingest.split import split_text
from memorybot.storage.sql.timeline import Place
from memorybot.types import ConversationOrigin, Message, Piece

VERSION = 1  # raise it with any change here, and every message is split and embedded again

_WHOLE_BYTES = 1_000  # a longer message is cut into excerpts
_EXCERPT_BYTES = 600
_PREVIOUS_CHARACTERS = 300
_CODE_OR_MARK = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]*`)| ?\[(\d{1,4}(?:, ?\d{1,4})*)\](?!\()", re.DOTALL)


def cited_numbers(text: str) -> set[int]:
    return {int(number) for _, marks in _CODE_OR_MARK.findall(text) if marks for number in marks.split(",")}


def without_marks(message: Message) -> str:
    """A message without its citation marks, whose numbers would point at the wrong sources in a later turn."""

    def strip(match: re.Match[str]) -> str:
        is_mark = match[2] and all(1 <= int(number) <= message.source_count for number in match[2].split(","))
        return "" if is_mark else match[0]

    return _CODE_OR_MARK.sub(strip, message.text) if message.source_count else message.text


def date_in_words(time: date) -> str:
    return f"{time.day} {MONTHS[time.month - 1]} {time.year}"


def speaker_of(message: Message | Place) -> str:
    return message.speaker or message.role.capitalize()


def split_message(message: Message, previous: Message | None, origin: ConversationOrigin) -> list[Piece]:
    """Cut a message into passages, with its date, its project and the message before it as keywords.

    A reply seldom names its own subject. Only the message itself is embedded: the rest would blur its vector.
    """
    text = without_marks(message)
    parts = split_text(text, _WHOLE_BYTES if len(text.encode()) <= _WHOLE_BYTES else _EXCERPT_BYTES)
    label = f"{date_in_words(message.time)}\n{message.speaker}"
    label += f"\n{origin.project_name}" if origin.project else ""
    before = without_marks(previous)[-_PREVIOUS_CHARACTERS:] if previous else ""
    return [Piece(part, "", keywords=label if number else f"{label}\n{before}") for number, part in enumerate(parts)]
