"""Streams an answer's requests, counts their tokens, and reports the answer."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from memorybot.chat.reasoning import CLOSING, HoldingBack, ReasoningFilter
from memorybot.chat.state import SessionState
from memorybot.errors import ProviderError, StoreError
from memorybot.events import Answered, Events, Notice, Progress, Steps, Text, Unchecked, Withdrawn
from memorybot.memory.draft import Draft
from memorybot.models.protocols import Finish, longest_answer, longest_reply
from memorybot.text import one_line, storable
from memorybot.types import Answer, ChatMessage, Passage, Source, ToolSpec, Usage
from memorybot.workspace import Workspace


def stream_request(
    state: SessionState,
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolSpec],
    draft: Draft | None,
    max_tokens: int | None = None,
) -> Steps[tuple[str, Finish]]:
    """Stream one request, and return its text. Each piece is in the draft before it is shown.

    Its tokens count however it ends.
    """
    workspace, counter = state.workspace, state.workspace.tokens
    cap = min(max_tokens or workspace.settings.max_answer_tokens, workspace.settings.max_answer_tokens)
    reply, finish = _Reply(workspace, draft, cap), None
    try:
        finish = yield from reply.read(workspace.models.chat.stream(messages, cap, tools))
    finally:
        if (written := "".join(reply.written)).strip() or finish:
            usage = finish and finish.usage
            usage = usage or Usage(counter.count_request(messages, tools), counter.count(written), estimated=True)
            state.last_turn.add_request(usage)
            with suppress(StoreError):  # recording the exchange fails likewise, and says so
                workspace.memory.usage.add(state.user.id, "answers", usage)
    return reply.text, replace(finish, reply=finish.reply and replace(finish.reply, content=storable(reply.text)))


class _Reply:
    """The text of one streamed reply, without the model's reasoning and within our own bound on its length."""

    def __init__(self, workspace: Workspace, draft: Draft | None, max_tokens: int) -> None:
        self.written: list[str] = []  # all that the model wrote
        self.text = ""
        self._draft = draft
        self._max_tokens = max_tokens
        self._holding = HoldingBack(workspace)
        self._filter = ReasoningFilter(self._holding.is_on, is_topic=bool(draft and _is_about_tag(draft)))
        self._is_too_long = False

    def read(self, stream: Steps[Finish]) -> Steps[Finish]:
        try:
            finish = yield from self._follow(stream)
        except ProviderError:
            yield from self._end(is_answer=False, is_cut=True)
            raise
        is_cut = finish.reason in ("length", "content_filter")  # a reason that we do not know may be a usual end
        is_answer = not (is_cut or finish.reply)
        yield from self._end(is_answer=is_answer, is_cut=is_cut)
        if is_answer or self._filter.has_only_closed:
            with suppress(StoreError):
                self._holding.learn(has_only_closed=self._filter.has_only_closed)
        return Finish("length", finish.usage) if self._is_too_long else finish

    def _follow(self, stream: Steps[Finish]) -> Steps[Finish]:
        with closing(stream):
            while not self._is_too_long and self._filter.size <= longest_reply(self._max_tokens):
                try:
                    event = next(stream)
                except StopIteration as stop:
                    finish: Finish = stop.value
                    return finish
                if isinstance(event, Text):
                    self.written.append(event.text)
                    yield from self._show(*self._filter.add(event.text))
                    if not self.text:
                        yield Progress("Thinking")
                else:
                    yield event
        return Finish("length", None)

    def _end(self, *, is_answer: bool, is_cut: bool) -> Events:
        is_all_reasoning = is_cut and self._holding.is_sure and not self._filter.has_closed
        if not is_all_reasoning:
            yield from self._show(*self._filter.end(is_answer=is_answer))

    def _show(self, withdrawn: str, settled: str) -> Events:
        if withdrawn:
            self.text = ""
            if self._draft:
                self._draft.withdraw(withdrawn)
                yield Withdrawn("That was the model's reasoning. It is not kept, or shown again.", reasoning=withdrawn)
        room = longest_answer(self._max_tokens) - len(self.text)
        self._is_too_long |= len(settled) > room
        if piece := settled[:room]:
            if self._draft:
                self._draft.add(piece)
            self.text += piece
            yield Text(piece)


def _is_about_tag(draft: Draft) -> bool:
    """Whether the question or a document has `</think>`. The memory is no sign: old answers may hold reasoning."""
    documents = (source.passage.text for source in draft.given.sources if source.passage.kind == "document")
    return any(CLOSING in text for text in (draft.question.text, *documents))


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
    cited = draft.find_marks()
    marked = tuple(replace(one, cited=not unchecked and (one.cited or one.number in cited)) for one in sources)
    answer = Answer(text, marked, state.last_turn.usage or Usage(0, 0), finish.is_cut, unchecked, best)
    yield Answered(answer)
    if draft.is_erased:
        yield Notice("This exchange is not kept in the memory: another session erased from it meanwhile.")
    if finish.reason == "length":
        yield Notice(f"The answer was cut at MAX_ANSWER_TOKENS ({settings.max_answer_tokens:,}). Ask it to go on.")
    elif finish.reason == "content_filter":
        yield Notice("The answer was cut by the provider's content filter.")
    elif finish.is_cut:
        yield Notice(f'The provider ended the answer with the reason "{one_line(finish.reason, 60)}": it may be cut.')
    return answer


def empty_answer(model: str, finish: Finish) -> ProviderError:
    if finish.reply:
        return ProviderError(f"{model} went on asking for lookups, and gave no answer.", "Ask again, or raise LOOKUPS.")
    hint = "Its reasoning used up MAX_ANSWER_TOKENS: raise that." if finish.reason == "length" else "Ask again."
    return ProviderError(f"{model} gave an empty answer.", hint)
