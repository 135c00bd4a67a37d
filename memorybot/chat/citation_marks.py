"""Takes the citation marks out of an answer while it streams."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from memorybot.errors import MemorybotError
from memorybot.events import Answered, Steps, Text, Withdrawn
from memorybot.memory.citation_marks import MarkFilter
from memorybot.types import Answer, Source


def without_citation_marks(
    turn: Steps[Answer], sources: Callable[[], Sequence[Source]], question: str
) -> Steps[Answer]:
    """The same turn, with no marks in its events or its answer."""
    marks = MarkFilter(sources, question)

    def plain(answer: Answer) -> Answer:
        return replace(answer, text=MarkFilter(sources, question).end(answer.text))

    def rest() -> list[Text]:
        return [Text(held)] if (held := marks.end()) else []

    with closing(turn):
        while True:
            try:
                event = next(turn)
            except StopIteration as stop:
                return plain(stop.value)
            except (MemorybotError, KeyboardInterrupt):
                yield from rest()
                raise
            if isinstance(event, Answered):
                yield from rest()
                yield replace(event, answer=plain(event.answer))
            elif isinstance(event, Withdrawn):
                yield from rest()
                marks = MarkFilter(sources, question)
                yield event
            elif not isinstance(event, Text):
                yield event
            elif settled := marks.add(event.text):
                yield replace(event, text=settled)
