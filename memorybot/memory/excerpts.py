"""Messages as passages to search."""

from datetime import date

from memorybot.dates.periods import MONTHS
from memorybot.ingest.split import split_text
from memorybot.memory.citation_marks import RecordedMarkFilter, may_have_marks
from memorybot.memory.citations import attached_marks
from memorybot.storage.sql.timeline import Place
from memorybot.types import ConversationOrigin, Fact, Message, Piece

VERSION = 1  # raise it with any change here, and every message is split and embedded again

_WHOLE_BYTES = 1_000  # a longer message is cut into excerpts
_EXCERPT_BYTES = 600
_PREVIOUS_CHARACTERS = 300


def without_marks(message: Message) -> str:
    """A message without its citation marks, whose numbers would point at the wrong sources in a later turn."""
    if not (message.source_count and may_have_marks(message.text)):
        return message.text
    return RecordedMarkFilter(message.source_count, attached_marks(message)).end(message.text)


def date_in_words(time: date) -> str:
    return f"{time.day} {MONTHS[time.month - 1]} {time.year}"


def clock_remark(said: Fact | Place) -> str:
    """What a model has to know after a date that has yet to come, or it would take that for the latest word."""
    if not said.sort_time or said.time.date() <= date.today():
        return ""
    return f", by a clock that was then set back: really said by {date_in_words(date.fromtimestamp(said.sort_time))}"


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
