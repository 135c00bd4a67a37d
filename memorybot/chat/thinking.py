"""The short private thought that /think puts before an answer."""

from memorybot.chat.context import TurnContext
from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.errors import MemorybotError
from memorybot.events import Notice, Progress, Steps
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.models.schemas import StrictModel
from memorybot.text import one_line, storable
from memorybot.types import Message
from memorybot.workspace import Workspace

_THOUGHT_CHARACTERS = 800


class _Thought(StrictModel):
    thought: str


_THINKER = SubAgent("think", _Thought, answer_tokens=400)


def think(workspace: Workspace, user: str, context: TurnContext) -> Steps[str]:
    """Ask for a thought on the question. Returns "" if that fails: the answer goes ahead without one."""

    def text_of(one: Message) -> str:
        # The decider reads the thought, so piped text would reach it that way.
        return one.own_words if context.tools and one.role == "user" else without_marks(one)

    def write_request(length: int) -> str:
        said = [f"{speaker_of(one)}: {one_line(text_of(one), length // 2)}" for one in context.window]
        parts = [
            fenced("conversation", said),
            fenced("facts", [one_line(str(fact), length // 4) for fact in context.facts[:12]], "\n"),
            fenced("new_message", [one_line(text_of(context.question), 2 * length)]),
        ]
        return "\n\n".join(filter(None, parts))

    yield Progress("Thinking")
    try:
        reply: _Thought | None = yield from _THINKER.ask(workspace, user, write_request)
    except MemorybotError as error:
        yield Notice(f"Answering without thinking first. {error}", error)
        return ""
    if reply is None:
        yield Notice("The model's thought was not in the form asked for, so the answer goes without it.", quiet=True)
    return one_line(storable(reply.thought), _THOUGHT_CHARACTERS) if reply else ""
