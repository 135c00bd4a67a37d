"""Tools in a turn: the decider picks one, its sub-agent writes an order, and the user confirms any write."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from memorybot.chat.fences import fenced
from memorybot.chat.state import ChatState
from memorybot.chat.sub_agent import SubAgent
from memorybot.errors import MemorybotError, ToolError
from memorybot.events import Event, Events, Failure, Notice, Progress, Question, Result, Steps
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.models.schemas import TEXT, one_of, record_of
from memorybot.text import one_line, storable
from memorybot.tools.deadline import Deadline, Stopwatch
from memorybot.tools.steps import Ask, Step, Tool, Write
from memorybot.types import Message

_DECIDER_TOKENS = 600  # beside the window
_NONE = "none"
# Wider than the yes to an erasure, which cannot be undone. Its group is set for a yes.
_CONSENT = r"(?:(y|yes|yeah|yep|ok|okay|sure)|n|no|nope)(?:,? (?:please|thanks))?[.!]?"


def act(
    state: ChatState,
    tools: Sequence[Tool],
    message: Message,
    window: Sequence[Message],
    thought: str,
    old_answer_id: int,
) -> Steps[str | None]:
    """Returns a failure for this turn's answer alone to tell, or "". None if a question takes the answer's place."""
    deciding = Stopwatch()
    try:
        tool, request = yield from _decide(state, tools, message, window, thought, deciding)
    except MemorybotError as error:
        yield Notice(f"Answering without tools. {error}", error)
        return "No tool could be used for the new message, so nothing was looked up or changed."
    if tool is None:
        return ""
    # A model that is slow to decide, as on a CPU, is slower still to write the longer order.
    deadline = Deadline(tool, extra_seconds=2 * int(deciding.read()))
    try:
        step = yield from _carry_out(state, tool, request, deadline)
    except MemorybotError as error:
        yield Notice(f"The {tool.name} failed, so the answer goes without it. {error}")
        return f"The {tool.name} failed, and the user must be told: {error}"
    if isinstance(step, str):
        state.note_action(step)
    elif state.interactive:
        yield from _put(state, tool, step, message, old_answer_id)
        return None
    else:
        refusal = f"The {tool.name} was not changed: that takes a confirmation, which only the chat can ask for."
        state.note_action(refusal)
        yield Notice(refusal)
    return ""


def is_from_a_tool(state: ChatState, answer: Message) -> bool:
    """Whether the conversation's last answer is a tool's question or outcome, which no model may rewrite."""
    return bool(state.workspace.memory.settings.all(state.user).get(_last_tool_answer(state)) == answer.id)


def _decide(
    state: ChatState,
    tools: Sequence[Tool],
    message: Message,
    window: Sequence[Message],
    thought: str,
    stopwatch: Stopwatch,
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
    reply = yield from decider.ask(state.workspace, state.user, material, most, while_waiting=stopwatch.read)
    if reply is None:
        raise ToolError("The model's choice of a tool was not in the form asked for.", "/retry asks again.")
    return by_name.get(reply["tool"]), storable(reply["request"]) or message.own_words


def _carry_out(state: ChatState, tool: Tool, request: str, deadline: Deadline) -> Steps[Step]:
    agent = SubAgent(tool.name, tool.schema, answer_tokens=400, template=tool.prompt)
    order = yield from agent.ask(
        state.workspace,
        state.user,
        lambda length: one_line(request, length),
        while_waiting=lambda: deadline.check("The model was still writing its order. /retry asks again."),
    )
    if order is None:
        raise ToolError("The model's order for it was not in the form asked for.", "Ask again.")
    return (yield from deadline.wait_for(lambda: tool.act(order)))


def _put(state: ChatState, tool: Tool, step: Ask | Write, message: Message, old_answer_id: int = 0) -> Iterable[Event]:
    """Not a generator: a step has to be on the stack when its callback returns, or the dialog counts as over."""

    def go_on(found: Any) -> Iterable[Event]:
        if isinstance(step, Ask):
            return _put(state, tool, step.then(found), _reply(state))
        return _write(state, tool, step, bool(found[1]), _reply(state))

    if isinstance(step, Ask) and step.known is not None:
        state.dialog.set(step.matcher, go_on)
        return _put(state, tool, step.then(step.known), message, old_answer_id)
    _record(state, message, step.question, old_answer_id)
    matcher, choices = (step.matcher, step.choices) if isinstance(step, Ask) else (_CONSENT, ("yes", "no"))
    dropped = f"The {tool.name} was not changed, because its question lapsed: {step.question.splitlines()[-1]}"
    return [state.ask(Question(step.question, choices), matcher, go_on, dropped)]


def _write(state: ChatState, tool: Tool, step: Write, is_confirmed: bool, reply: Message) -> Events:
    state.if_dropped = ""
    unsure = "It may have been done all the same: check before you ask again."
    outcome = f"Stopped while waiting for the {tool.name}. {unsure}"
    try:
        outcome = (yield from Deadline(tool).wait_for(step.run, unsure)) if is_confirmed else "Nothing was changed."
        event: Event = Result(outcome)
    except MemorybotError as error:
        outcome, event = str(error), Failure(error)
    finally:
        state.note_action(f"{step.question} {outcome}")
        _record(state, reply, outcome)
    yield event


def _record(state: ChatState, question: Message, answer: str, old_answer_id: int = 0) -> None:
    memory, state.unanswered = state.workspace.memory, ""
    with memory.drafts.open(state.conversation, question, replaces=old_answer_id) as draft:
        draft.add(answer)
        draft.end(is_whole=True)
    for recorded in memory.conversations.last_messages(state.conversation, 1):
        memory.settings.set(state.user, _last_tool_answer(state), recorded.id)


def _last_tool_answer(state: ChatState) -> str:
    """The name under which its id is saved, so that it is still known when the conversation is resumed."""
    return f"tool answer {state.conversation.name}"


def _reply(state: ChatState) -> Message:
    return Message("user", storable(state.reply), datetime.now().astimezone())
