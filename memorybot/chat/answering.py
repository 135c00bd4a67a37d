"""Streams an answer's requests, counts their tokens, and reports the answer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from memorybot.chat.state import SessionState
from memorybot.errors import ProviderError, StoreError
from memorybot.events import Answered, Event, Events, Notice, Steps, Text, Unchecked, watched
from memorybot.memory.draft import Draft
from memorybot.memory.excerpts import cited_numbers
from memorybot.models.protocols import Finish
from memorybot.types import Answer, ChatMessage, Passage, Source, ToolSpec, Usage


def stream_request(
    state: SessionState,
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolSpec],
    keep: Callable[[str], None],
    max_tokens: int | None = None,
) -> Steps[Finish]:
    """Stream one request, and hand each piece to `keep` before it is shown. Its tokens count however it ends."""
    workspace, counter, cap = state.workspace, state.workspace.tokens, state.workspace.settings.max_answer_tokens
    pieces: list[str] = []

    def watch(event: Event) -> bool:
        if isinstance(event, Text):
            keep(event.text)
            pieces.append(event.text)
        return True

    finish = None
    try:
        finish = yield from watched(workspace.models.chat.stream(messages, min(max_tokens or cap, cap), tools), watch)
    finally:
        if (text := "".join(pieces)).strip() or finish:
            usage = finish and finish.usage
            usage = usage or Usage(counter.count_request(messages, tools), counter.count(text), estimated=True)
            state.last_turn.add_request(usage)
            with suppress(StoreError):  # recording the exchange fails likewise, and says so
                workspace.memory.usage.add(state.user.id, "answers", usage)
    return finish


def begin_answer(state: SessionState, draft: Draft) -> Events:
    """Mark the small model's words as unchecked, for the user and in the record, before the first of them."""
    if state.workspace.settings.has_small_model:
        draft.is_unchecked = True
        yield Unchecked()


def announce(
    state: SessionState, draft: Draft, sources: Sequence[Source], finish: Finish, best: tuple[Passage, ...] = ()
) -> Steps[Answer]:
    """Report the answer with the sources that it cites, and say if it was cut. An unchecked one cites none."""
    settings, text, unchecked = state.workspace.settings, draft.text, draft.is_unchecked
    if not text.strip():
        raise empty_answer(settings.model, finish)
    cited = cited_numbers(text)
    marked = tuple(replace(one, cited=not unchecked and (one.cited or one.number in cited)) for one in sources)
    answer = Answer(text, marked, state.last_turn.usage or Usage(0, 0), finish.is_cut, unchecked, best)
    yield Answered(answer)
    if draft.is_erased:
        yield Notice("This exchange is not kept in the memory: another session erased from it meanwhile.")
    if finish.reason == "length":
        yield Notice(f"The answer was cut at MAX_ANSWER_TOKENS ({settings.max_answer_tokens:,}). Ask it to go on.")
    elif finish.is_cut:
        yield Notice("The answer was cut by the provider's content filter.")
    return answer


def empty_answer(model: str, finish: Finish) -> ProviderError:
    if finish.reply:
        return ProviderError(f"{model} went on asking for lookups, and gave no answer.", "Ask again, or raise LOOKUPS.")
    hint = "Its reasoning used up MAX_ANSWER_TOKENS: raise that." if finish.reason == "length" else "Ask again."
    return ProviderError(f"{model} gave an empty answer.", hint)
