"""What an answer keeps of its sources, for the next turn and for /open. It holds none of their text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from memorybot.memory.excerpts import cited_numbers
from memorybot.types import Message, Passage, Source


@dataclass(frozen=True)
class Citations:
    sources: Sequence[Source] = ()
    files: Sequence[str] = ()  # the paths of those attached to the conversation
    is_unchecked: bool = False  # the small model wrote the answer

    @classmethod
    def of_last(cls, messages: Sequence[Message]) -> "Citations":
        """Those of the last answer among these messages."""
        answer = next((message for message in reversed(messages) if message.role == "assistant"), None)
        if answer is None or not answer.citations:
            return cls()
        rows, files, *unchecked = json.loads(answer.citations)
        cited = () if unchecked else cited_numbers(answer.text)
        sources = [
            Source(number, Passage(id, "", source, location, score, kind, name, span and tuple(span)), number in cited)
            for number, id, source, location, score, kind, name, span in rows
        ]
        return cls(sources, files, bool(unchecked))

    def to_json(self) -> str:
        rows = [
            [number, one.id, one.source, one.location, round(one.score, 2), one.kind, one.name, one.positions]
            for number, one in ((source.number, source.passage) for source in self.sources)
        ]
        kept = [rows, list(self.files), *([True] if self.is_unchecked else [])]
        # Not escaped, so that /forget finds words of any script in it.
        return json.dumps(kept, ensure_ascii=False) if any(kept) else ""
