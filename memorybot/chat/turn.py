"""One turn: gather, stream, record."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from memorybot.chat.context import gather
from memorybot.chat.state import ChatState
from memorybot.chat.tool_use import is_from_a_tool
from memorybot.errors import MemorybotError, ProviderError, StoreError, UsageError
from memorybot.events import Answered, Event, Notice, Progress, Steps, Text, watched
from memorybot.memory.excerpts import cited_numbers
from memorybot.redaction import without_keys
from memorybot.text import storable
from memorybot.types import Answer, Message, Usage


def take_turn(state: ChatState, text: str, attached: str = "") -> Steps[Answer]:
    state.workspace.settings.check_length(len(text) + len(attached))
    if (without_keys(text), without_keys(attached)) != (text, attached):
        text, attached = without_keys(text), without_keys(attached)
        yield Notice("What looks like an API key was replaced by [key].")
    tail = storable(f"\n\n{attached}") if attached else ""
    question = Message("user", storable(text) + tail, datetime.now().astimezone(), attached=len(tail))
    if not question.text.strip():
        raise UsageError("The message is empty.", "Ask something.")
    state.unanswered = question.text
    return (yield from _saying_failures_once(_answer(state, question)))


def retake_turn(state: ChatState) -> Steps[Answer]:
    """Answer the last message again. Its old answer stays until there is a new one."""
    if state.unanswered:
        return (yield from take_turn(state, state.unanswered))
    last = state.workspace.memory.conversations.last_messages(state.conversation, 2)
    if [message.role for message in last] != ["user", "assistant"]:
        raise UsageError("This conversation has no answer to give again.", "Ask something first.")
    if is_from_a_tool(state, last[1]):
        raise UsageError("The last answer is a tool's own, so it stays as it is.", "Say again what you want done.")
    return (yield from _saying_failures_once(_answer(state, last[0], old_answer_id=last[1].id)))


def _saying_failures_once(turn: Steps[Answer]) -> Steps[Answer]:
    """What fails a search often fails the answer too, so its notice waits until it is clear whether it did."""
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


def _answer(state: ChatState, question: Message, old_answer_id: int = 0) -> Steps[Answer]:
    workspace, settings = state.workspace, state.workspace.settings
    drafts = workspace.memory.drafts
    if drafts.is_behind:
        drafts.recover()
    yield from workspace.models.chat.prepare()
    erasure = workspace.memory.last_erasure()
    if (prompt := (yield from gather(state, question, old_answer_id))) is None:
        return Answer(state.question.text if state.question else "", (), Usage(0, 0))
    state.last_prompt, state.erasure_before_prompt = prompt, erasure

    yield Progress(f"Asking {settings.model}")
    with drafts.open(state.conversation, question, prompt.sources, old_answer_id) as draft:

        def keep(event: Event) -> bool:
            if isinstance(event, Text):
                draft.add(event.text)
            return True

        finish = None
        try:
            finish = yield from watched(workspace.models.chat.stream(prompt.messages, settings.max_answer_tokens), keep)
            is_cut = finish.reason in ("length", "content_filter")
            draft.end(is_whole=not is_cut)
        finally:  # after Ctrl-C or a broken stream too
            if (text := draft.text).strip():
                state.unanswered = ""
            if text.strip() or finish:
                counter, reported = workspace.tokens, finish and finish.usage
                usage = reported or Usage(counter.count_request(prompt.messages), counter.count(text), estimated=True)
                state.last_usage = usage
                with suppress(StoreError):  # recording the exchange fails likewise, and says so
                    workspace.memory.usage.add(state.user, "answers", usage)
    if not text.strip():
        hint = "Its reasoning used up MAX_ANSWER_TOKENS: raise that." if finish.reason == "length" else "Ask again."
        raise ProviderError(f"{settings.model} gave an empty answer.", hint)

    cited = cited_numbers(text)
    answer = Answer(text, tuple(replace(one, cited=one.number in cited) for one in prompt.sources), usage, is_cut)
    yield Answered(answer)
    if finish.reason == "length":
        yield Notice(f"The answer was cut at MAX_ANSWER_TOKENS ({settings.max_answer_tokens:,}). Ask it to go on.")
    elif is_cut:
        yield Notice("The answer was cut by the provider's content filter.")
    return answer
