"""A session's events as the service's replies."""

from pydantic import BaseModel, Field

from memorybot.errors import MemorybotError, UsageError
from memorybot.events import (
    Answered,
    Event,
    Failure,
    Found,
    Notice,
    Question,
    Result,
    Table,
    Text,
    Unchecked,
    Withdrawn,
)
from memorybot.text import cite
from memorybot.types import Source


class SourceReply(BaseModel):
    number: int = Field(description="The number by which the answer cites it.")
    cited: bool
    kind: str = Field(description="document or memory")
    source: str = Field(description="A file's name, a page's address or a conversation's name.")
    location: str
    text: str
    score: float


class Reply(BaseModel):
    text: str = ""
    choices: list[str] = Field(default=[], description="Not empty while a dialog waits. Send one as the next text.")
    sources: list[SourceReply] = []
    notices: list[str] = Field(default=[], description="Worth showing beside the text, such as a fact that was learnt.")
    unchecked: bool = Field(default=False, description="The small model wrote the text, and `sources` do not back it.")
    best_passages: list[SourceReply] = Field(default=[], description="To show with an unchecked text. Numbered 0.")


class ReplyBuilder:
    def __init__(self) -> None:
        self.reply = Reply()
        self.failure: MemorybotError | None = None  # of the service; the caller's own mistakes are answered in text

    def add(self, event: Event) -> str:
        """Returns what the event adds to the text."""
        reply, block = self.reply, ""
        match event:
            case Text(text):
                reply.text += text
                return text
            case Answered(answer):
                reply.sources = list(map(_source, answer.sources))
                reply.best_passages = [_source(Source(0, passage)) for passage in answer.best_passages]
            case Unchecked(text):
                reply.unchecked = True
                reply.notices.append(text)
            case Found(passages):
                reply.sources = [_source(Source(number, one)) for number, one in enumerate(passages, 1)]
                block = "\n\n".join(f"{cite(one)}\n{one.text}" for one in passages) or "Nothing found."
            case Result(text):
                block = text
            case Table(columns, rows):
                block = "\n".join(" | ".join(row) for row in (columns, *rows))
            case Question(text, choices):
                block, reply.choices = text, list(choices)
            case Withdrawn(text):
                reply.text = reply.text.removesuffix(event.reasoning)
                reply.notices.append(text)
            case Notice(text):
                reply.notices.append(text)
            case Failure(UsageError() as error):
                block = str(error)
            case Failure(error):
                self.failure = error
        added = f"\n\n{block}" if block and reply.text else block
        reply.text += added
        return added


def _source(source: Source) -> SourceReply:
    passage = {name: getattr(source.passage, name) for name in ("kind", "source", "location", "text", "score")}
    return SourceReply(number=source.number, cited=source.cited, **passage)
