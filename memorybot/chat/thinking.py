"""The short private thought that /think puts before an answer."""

from collections.abc import Sequence

from memorybot.chat.fences import fenced
from memorybot.chat.state import ChatState
from memorybot.chat.sub_agent import SubAgent
from memorybot.errors import MemorybotError
from memorybot.events import Notice, Progress, Steps
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.models.schemas import TEXT, record_of
from memorybot.text import one_line, storable
from memorybot.types import Fact, Message

_THOUGHT_CHARACTERS = 800
_THINKER = SubAgent("think", record_of(thought=TEXT), answer_tokens=400)


def think(
    state: ChatState, message: Message, window: Sequence[Message], facts: Sequence[Fact], *, own_words_only: bool
) -> Steps[str]:
    """Empty if there is none to be had: the answer goes ahead without it."""

    def text_of(one: Message) -> str:
        return one.own_words if own_words_only and one.role == "user" else without_marks(one)

    def material(length: int) -> str:
        said = [f"{speaker_of(one)}: {one_line(text_of(one), length // 2)}" for one in window]
        parts = [
            fenced("conversation", said),
            fenced("facts", [one_line(str(fact), length // 4) for fact in facts[:12]], "\n"),
            fenced("new_message", [one_line(text_of(message), 2 * length)]),
        ]
        return "\n\n".join(filter(None, parts))

    yield Progress("Thinking")
    try:
        reply = yield from _THINKER.ask(state.workspace, state.user, material)
    except MemorybotError as error:
        yield Notice(f"Answering without thinking first. {error}", error)
        return ""
    if reply is None:
        yield Notice("The model's thought was not in the form asked for, so the answer goes without it.", quiet=True)
    return one_line(storable(reply["thought"]), _THOUGHT_CHARACTERS) if reply else ""
