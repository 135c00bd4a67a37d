"""What an answer keeps of its sources, for the next turn and for /open. It holds none of their text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memorybot.memory.citation_marks import RecordedMarkFilter, may_have_marks
from memorybot.types import Message, Passage, Source


@dataclass(frozen=True)
class Citations:
    sources: Sequence[Source] = ()
    files: Sequence[str] = ()  # the paths of those attached to the conversation
    is_unchecked: bool = False  # the small model wrote the answer
    attached: Sequence[int] = ()  # see MarkFilter

    @classmethod
    def of_last(cls, messages: Sequence[Message]) -> "Citations":
        """Those of the last answer among these messages."""
        answer = next((message for message in reversed(messages) if message.role == "assistant"), None)
        if answer is None or not answer.citations:
            return cls()
        rows, files, is_unchecked, attached = _fields(answer.citations)
        marks = RecordedMarkFilter(answer.source_count, attached)
        if not is_unchecked and may_have_marks(answer.text):
            marks.end(answer.text)
        cited = marks.cited
        sources = [
            Source(number, Passage(id, "", source, location, score, kind, name, span and tuple(span)), number in cited)
            for number, id, source, location, score, kind, name, span in rows
        ]
        return cls(sources, files, is_unchecked, attached)

    def to_json(self) -> str:
        rows = [
            [number, one.id, one.source, one.location, round(one.score, 2), one.kind, one.name, one.positions]
            for number, one in ((source.number, source.passage) for source in self.sources)
        ]
        kept = [rows, list(self.files), int(self.is_unchecked), list(self.attached)]
        # Not escaped, so that /forget finds words of any script in it.
        return json.dumps(kept, ensure_ascii=False) if any(kept) else ""


def attached_marks(answer: Message) -> Sequence[int]:
    """Which of an answer's brackets that touch a word are citation marks. Where that is not known, none are."""
    return _fields(answer.citations)[3] if answer.citations else ()


def _fields(citations: str) -> tuple[list[Any], list[str], bool, list[int]]:
    """Earlier versions wrote only the first two or three."""
    rows, files, *rest = json.loads(citations)
    return rows, files, bool(rest and rest[0]), rest[1] if len(rest) > 1 else []
