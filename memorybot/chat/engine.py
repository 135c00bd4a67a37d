"""One turn: retrieve, assemble, stream, record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memorybot.chat.prompt import Prompt, PromptBuilder
from memorybot.chat.state import ChatState
from memorybot.chat.templates import base_template
from memorybot.errors import MemorybotError, ProviderError, UsageError
from memorybot.events import Answered, Event, Notice, Progress, Steps, Text, watched
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.memory.excerpts import cited_numbers
from memorybot.memory.recall import CHARACTERS_PER_CONVERSATION
from memorybot.retrieval.query import Query
from memorybot.text import storable
from memorybot.types import Answer, Message, Source, Usage

_SUBJECT_MESSAGES = 10  # how far back a follow-up looks for its subject


def take_turn(state: ChatState, text: str) -> Steps[Answer]:
    """What fails a search often fails the answer too, so its notice waits until it is clear whether it did."""
    held: list[Notice] = []

    def hold(event: Event) -> bool:
        if isinstance(event, Notice) and event.cause:
            held.append(event)
        return event not in held

    try:
        answer = yield from watched(_take_turn(state, text), hold)
    except MemorybotError as error:
        yield from (notice for notice in held if notice.cause and notice.cause.message != error.message)
        raise
    yield from held
    return answer


def _take_turn(state: ChatState, text: str) -> Steps[Answer]:
    workspace, settings = state.workspace, state.workspace.settings
    question = Message("user", storable(text), datetime.now().astimezone())
    if not question.text.strip():
        raise UsageError("The message is empty.", "Ask something.")
    yield from workspace.models.chat.prepare()
    prompt = state.last_prompt = yield from _assemble(state, question.text)

    yield Progress(f"Asking {settings.model}")
    pieces: list[str] = []

    def keep(event: Event) -> bool:
        if isinstance(event, Text):
            pieces.append(event.text)
        return True

    finish = None
    try:
        finish = yield from watched(workspace.models.chat.stream(prompt.messages, settings.max_answer_tokens), keep)
    finally:
        # After Ctrl-C or a broken stream too: what the user has seen is kept, marked as cut.
        text = storable("".join(pieces))
        is_cut = finish is None or finish.reason in ("length", "content_filter")
        if text.strip():
            sources = _record(state, question, text, prompt.sources, is_cut)
    if not text.strip():
        hint = "Its reasoning used up MAX_ANSWER_TOKENS: raise that." if finish.reason == "length" else "Ask again."
        raise ProviderError(f"{settings.model} gave an empty answer.", hint)

    counter = workspace.tokens
    usage = finish.usage or Usage(counter.count_request(prompt.messages), counter.count(text), estimated=True)
    answer = Answer(text, sources, usage, is_cut)
    yield Answered(answer)
    if finish.reason == "length":
        yield Notice(f"The answer was cut at MAX_ANSWER_TOKENS ({settings.max_answer_tokens:,}). Ask it to go on.")
    elif is_cut:
        yield Notice("The answer was cut by the provider's content filter.")
    return answer


def _assemble(state: ChatState, text: str) -> Steps[Prompt]:
    workspace, settings, preferences = state.workspace, state.workspace.settings, state.preferences
    window_size = settings.window_messages if preferences.window else 0
    earlier = workspace.memory.conversations.last_messages(state.conversation, max(window_size, _SUBJECT_MESSAGES))
    window = earlier[-window_size:] if window_size else []
    template = base_template(settings)
    # No token is shorter than a byte.
    for_retrieval = preferences.passages * PASSAGE_BYTES + preferences.conversations * CHARACTERS_PER_CONVERSATION
    known = "\n".join([template, text, *(message.text for message in window)])
    workspace.tokens.load_if_tight(known, settings.max_prompt_tokens - for_retrieval)
    builder = PromptBuilder(template, text, workspace.tokens, settings.max_prompt_tokens)

    query = Query.in_conversation(text, earlier)
    documents = yield from state.store.search(query, preferences.passages)
    in_window = builder.fit_window(window, documents, preferences.conversations)
    recalled = yield from workspace.memory.recall(
        query, state.user, state.store_name, preferences.conversations, in_window
    )
    return builder.build(documents, recalled)


def _record(state: ChatState, question: Message, text: str, sent: Sequence[Source], is_cut: bool) -> tuple[Source, ...]:
    cited = cited_numbers(text)
    sources = tuple(replace(source, cited=source.number in cited) for source in sent)
    answer = Message(
        "assistant",
        text,
        datetime.now().astimezone(),
        status="cut" if is_cut else "whole",
        source_count=sent[-1].number if sent else 0,
    )
    try:
        state.workspace.memory.conversations.append(state.conversation, [question, answer])
    finally:
        state.workspace.chat_log.append(state.store_name, question, answer, sources)
    return sources
