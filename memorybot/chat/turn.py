"""One turn, from the user's message to the recorded answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from memorybot.chat.context import TurnContext
from memorybot.chat.state import SessionState
from memorybot.chat.thinking import think
from memorybot.chat.tool_use import ToolUse
from memorybot.config import Settings
from memorybot.errors import MemorybotError, ProviderError, StoreError, UsageError
from memorybot.events import Answered, Event, Notice, Progress, Steps, Text, watched
from memorybot.memory.drafts import Draft
from memorybot.memory.excerpts import cited_numbers
from memorybot.models.protocols import Finish
from memorybot.redaction import without_keys
from memorybot.text import storable
from memorybot.types import Answer, ChatMessage, Message, Source, Usage


def take_turn(state: SessionState, text: str, attached: str = "") -> Steps[Answer]:
    """Answer a new message. `attached` is text that was piped in after it."""
    state.workspace.settings.check_length(len(text) + len(attached))
    if (without_keys(text), without_keys(attached)) != (text, attached):
        text, attached = without_keys(text), without_keys(attached)
        yield Notice("What looks like an API key was replaced by [key].")
    tail = storable(f"\n\n{attached}") if attached else ""
    question = Message("user", storable(text) + tail, datetime.now().astimezone(), attached=len(tail))
    if not question.text.strip():
        raise UsageError("The message is empty.", "Ask something.")
    state.last_turn.unanswered = question.text
    return (yield from _without_repeated_failures(_turn(state, question)))


def retry_turn(state: SessionState) -> Steps[Answer]:
    """Answer the last message again. Its old answer stays until there is a new one."""
    if state.last_turn.unanswered:
        return (yield from take_turn(state, state.last_turn.unanswered))
    last = state.workspace.memory.conversations.last_messages(state.user.conversation, 2)
    if [message.role for message in last] != ["user", "assistant"]:
        raise UsageError("This conversation has no answer to give again.", "Ask something first.")
    if _tool_use(state).wrote(last[1]):
        raise UsageError("The last answer is a tool's own, so it stays as it is.", "Say again what you want done.")
    return (yield from _without_repeated_failures(_turn(state, last[0], replaces=last[1].id)))


def _turn(state: SessionState, question: Message, replaces: int = 0) -> Steps[Answer]:
    """The whole turn. `replaces` is the id of an older answer to the same question."""
    workspace, user, last_turn, memory = state.workspace, state.user, state.last_turn, state.workspace.memory
    if memory.drafts.is_behind:
        memory.drafts.recover()
    yield from workspace.models.chat.prepare()
    erasure = memory.last_erasure()

    context = TurnContext(workspace, user, question, replaces)
    yield from context.find_facts()
    thought = (yield from think(workspace, user.id, context)) if user.preferences.think else ""
    outcome = yield from _tool_use(state).run(context, thought, replaces)
    if outcome.question:  # it takes the answer's place
        return Answer(outcome.question, (), Usage(0, 0))
    prompt = yield from context.build_prompt(thought, [outcome.failure, *last_turn.actions])
    last_turn.prompt, last_turn.erasure = prompt, erasure

    yield Progress(f"Asking {workspace.settings.model}")
    with memory.drafts.open(user.conversation, question, prompt.sources, replaces) as draft:
        finish, usage = yield from _request(state, prompt.messages, draft)
    return (yield from _announce(draft.text, prompt.sources, finish, usage, workspace.settings))


def _tool_use(state: SessionState) -> ToolUse:
    return ToolUse(state.workspace, state.user, state.dialog, state.last_turn)


def _request(state: SessionState, messages: Sequence[ChatMessage], draft: Draft) -> Steps[tuple[Finish, Usage]]:
    """Stream one request into the draft. Its tokens are counted also after Ctrl-C or a broken stream."""
    workspace, counter = state.workspace, state.workspace.tokens

    def keep(event: Event) -> bool:
        if isinstance(event, Text):
            draft.add(event.text)
        return True

    finish = None
    try:
        finish = yield from watched(workspace.models.chat.stream(messages, workspace.settings.max_answer_tokens), keep)
        draft.end(is_whole=not finish.is_cut)
    finally:
        if (text := draft.text).strip():
            state.last_turn.unanswered = ""
        if text.strip() or finish:
            reported = finish and finish.usage
            usage = reported or Usage(counter.count_request(messages), counter.count(text), estimated=True)
            state.last_turn.usage = usage
            with suppress(StoreError):  # recording the exchange fails likewise, and says so
                workspace.memory.usage.add(state.user.id, "answers", usage)
    return finish, usage


def _announce(text: str, sources: Sequence[Source], finish: Finish, usage: Usage, settings: Settings) -> Steps[Answer]:
    """Report the answer with the sources that it cites, and say if it was cut."""
    if not text.strip():
        hint = "Its reasoning used up MAX_ANSWER_TOKENS: raise that." if finish.reason == "length" else "Ask again."
        raise ProviderError(f"{settings.model} gave an empty answer.", hint)
    cited = cited_numbers(text)
    answer = Answer(text, tuple(replace(one, cited=one.number in cited) for one in sources), usage, finish.is_cut)
    yield Answered(answer)
    if finish.reason == "length":
        yield Notice(f"The answer was cut at MAX_ANSWER_TOKENS ({settings.max_answer_tokens:,}). Ask it to go on.")
    elif finish.is_cut:
        yield Notice("The answer was cut by the provider's content filter.")
    return answer


def _without_repeated_failures(turn: Steps[Answer]) -> Steps[Answer]:
    """Hold back notices of failures until the turn ends, since what fails a search often fails the answer too."""
    held: list[Notice] = []

    def hold(event: Event) -> bool:
        if not (isinstance(event, Notice) and event.cause):
            return True
        if all(event.text != notice.text for notice in held):  # documents and memory may both have said it
            held.append(event)
        return False

    try:
        answer = yield from watched(turn, hold)
    except MemorybotError as error:
        yield from (notice for notice in held if notice.cause and notice.cause.message != error.message)
        raise
    yield from held
    return answer
