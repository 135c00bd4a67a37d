"""Tools in a turn: the decider picks one, its sub-agent writes an order, and the user confirms any write."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from memorybot.background import in_thread
from memorybot.chat.fences import fenced
from memorybot.chat.side_calls import SubAgent
from memorybot.chat.state import YES_OR_NO, ChatState
from memorybot.errors import MemorybotError, ToolError
from memorybot.events import Event, Events, Failure, Notice, Progress, Question, Result, Steps, T
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.models.schemas import TEXT, one_of, record_of
from memorybot.text import one_line, storable
from memorybot.tools.steps import Ask, Step, Tool, Write
from memorybot.types import Message

_DECIDER_TOKENS = 600  # beside the window
_NONE = "none"


def act(
    state: ChatState, tools: Sequence[Tool], message: Message, window: Sequence[Message], thought: str
) -> Steps[bool]:
    """Returns whether the answer is still to come. If not, a question to the user has taken its place."""
    tool, request = yield from _decide(state, tools, message, window, thought)
    if tool is None:
        return True
    try:
        step = yield from _carry_out(state, tool, request)
    except MemorybotError as error:
        state.note_action(f"The {tool.name} failed, and the user must be told: {error}")
        yield Notice(f"The {tool.name} failed, so the answer goes without it. {error}")
        return True
    if isinstance(step, str):
        state.note_action(step)
    elif state.interactive:
        yield from _put(state, tool, step, message)
        return False
    else:
        refusal = f"The {tool.name} was not changed: that takes a confirmation, which only the chat can ask for."
        state.note_action(refusal)
        yield Notice(refusal)
    return True


def within_deadline(tool: Tool, work: Callable[[], T], hint: str = "Try again later.") -> Steps[T]:
    deadline = time.monotonic() + tool.deadline

    def progress() -> Progress:
        if time.monotonic() > deadline:
            raise ToolError(f"The {tool.name} did not answer within {tool.deadline:g} s.", hint)
        return Progress(f"Asking the {tool.name}")

    return in_thread(work, progress)


def _decide(
    state: ChatState, tools: Sequence[Tool], message: Message, window: Sequence[Message], thought: str
) -> Steps[tuple[Tool | None, str]]:
    """It sees no document and nothing recalled or piped in, so none of those can order an action."""
    by_name = {tool.name: tool for tool in tools}
    decider = SubAgent("decider", record_of(tool=one_of(_NONE, *by_name), request=TEXT), answer_tokens=300)

    def said(length: int) -> str:
        texts = (one.own_words if one.role == "user" else without_marks(one) for one in window)
        return fenced(
            "conversation", [f"{speaker_of(m)}: {one_line(t, length)}" for m, t in zip(window, texts, strict=True)]
        )

    def material(length: int) -> str:
        parts = [
            "\n".join(["Tools:", *(f"- {tool.name}: {tool.purpose}" for tool in tools)]),
            fenced("recent_actions", [one_line(action, length // 6) for action in state.actions], "\n"),
            said(min(length, 300)),
            fenced("thought", [one_line(thought, length // 4)]),
            fenced("new_message", [one_line(message.own_words, length)]),
        ]
        return "\n\n".join(filter(None, parts))

    yield Progress("Deciding")
    state.workspace.tokens.load(wait=1)
    most = _DECIDER_TOKENS + state.workspace.tokens.count(said(300))
    try:
        reply = yield from decider.ask(state.workspace, state.user, material, most)
    except MemorybotError as error:
        yield Notice(f"Answering without tools. {error}", error)
        return None, ""
    return (by_name.get(reply["tool"]), storable(reply["request"]) or message.own_words) if reply else (None, "")


def _carry_out(state: ChatState, tool: Tool, request: str) -> Steps[Step]:
    agent = SubAgent(tool.name, tool.schema, answer_tokens=400, template=tool.prompt)
    order = yield from agent.ask(state.workspace, state.user, lambda length: one_line(request, length))
    if order is None:
        raise ToolError("The model's order for it was not in the form asked for.", "Ask again.")
    return (yield from within_deadline(tool, lambda: tool.act(order)))


def _put(state: ChatState, tool: Tool, step: Ask | Write, message: Message) -> Iterable[Event]:
    """Not a generator: a step has to be on the stack when its callback returns, or the dialog counts as over."""
    _record(state, message, step.question)
    if isinstance(step, Ask):
        question = Question(step.question, step.choices)
        return [state.ask(question, step.matcher, lambda found: _put(state, tool, step.then(found), _reply(state)))]
    question = Question(step.question, ("yes", "no"))
    return [state.ask(question, YES_OR_NO, lambda yes: _write(state, tool, step, bool(yes[1]), _reply(state)))]


def _write(state: ChatState, tool: Tool, step: Write, is_confirmed: bool, reply: Message) -> Events:
    unsure = "It may have been done all the same: check before you ask again."
    outcome = f"Stopped while waiting for the {tool.name}. {unsure}"
    try:
        outcome = (yield from within_deadline(tool, step.run, unsure)) if is_confirmed else "Nothing was changed."
        event: Event = Result(outcome)
    except MemorybotError as error:
        outcome, event = str(error), Failure(error)
    finally:
        state.note_action(f"{step.question} {outcome}")
        _record(state, reply, outcome)
    yield event


def _record(state: ChatState, question: Message, answer: str) -> None:
    state.unanswered = ""
    with state.workspace.memory.drafts.open(state.conversation, question) as draft:
        draft.add(answer)
        draft.end()


def _reply(state: ChatState) -> Message:
    return Message("user", storable(state.reply), datetime.now().astimezone())
