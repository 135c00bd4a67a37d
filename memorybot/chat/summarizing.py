"""Summarises a whole source: in one request if it fits, and otherwise part by part."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from memorybot.chat.answering import announce, begin_answer, stream_request
from memorybot.chat.fences import fenced
from memorybot.chat.state import SessionState
from memorybot.chat.templates import load_template
from memorybot.documents.document import Document
from memorybot.documents.parts import describe_size
from memorybot.documents.reading import READ_SCORE
from memorybot.errors import ProviderError, UsageError
from memorybot.events import Events, Progress, Steps, T, Text, mapped
from memorybot.models.tokens import TokenCounter
from memorybot.types import ChatMessage, Message, Passage, Source

COMMAND = "/summarize "  # how the record has the question, by which /retry knows a summary

_CONFIRM_ABOVE_TOKENS = 100_000
_LARGEST_PART = 30_000  # tokens; models pass over the middle of a longer one
_SMALLEST_PART = 300
_TOKENS_AROUND_A_PART = 60  # its fence, and the words that say which part it is
_SUMMARIES_PER_PART = 4  # at least, so that each level has fewer parts than the last


def summarize(state: SessionState, name: str, replaces: int = 0) -> Events:
    """Summarise a source as an answer of the conversation, so that one can ask about it. A long one is confirmed."""
    yield from state.restore_files()
    library, counter = state.library(), state.workspace.tokens
    document = library.document(library.catalog.one(name))
    if not (texts := list(_texts(document))):
        raise UsageError(f"{document.source.name} has no text.", "Add it again.")
    counter.load(wait=1)
    if (tokens := sum(map(counter.count, texts))) <= _CONFIRM_ABOVE_TOKENS:
        yield from _answer(state, document, texts, replaces)
    else:
        question = f"Send about {tokens:,} tokens to {state.workspace.settings.model} to summarise {name}?"
        yield from state.dialog.confirm(
            question, lambda: _answer(state, document, texts, replaces), "Nothing was sent."
        )


def _texts(document: Document) -> Iterator[str]:
    """Its passages, with the place before each one that begins a new page or section."""
    for location, passages in groupby(document.passages(), key=lambda passage: passage.location):
        first, *others = (passage.text for passage in passages)
        yield from (f"({location})\n{first}" if location else first, *others)


def _answer(state: SessionState, document: Document, texts: Sequence[str], replaces: int) -> Events:
    workspace, settings, name = state.workspace, state.workspace.settings, document.source.name
    budget = workspace.models.prompt_budget(settings.max_answer_tokens)
    room = min(
        budget - workspace.tokens.count_request(_request(state, name, "")) - _TOKENS_AROUND_A_PART, _LARGEST_PART
    )
    if room < _SMALLEST_PART:
        raise UsageError(f"A summary's prompt does not fit in {budget:,} tokens.", "Raise MAX_PROMPT_TOKENS.")
    yield from workspace.models.chat.prepare()
    state.last_turn.begin(None, workspace.memory.last_erasure(), ())
    what = f"all of {name}"
    while len(parts := list(_parts(texts, room, workspace.tokens))) > 1:
        texts = yield from _summarize_parts(state, name, parts, room // _SUMMARIES_PER_PART)
        what = f"summaries of all the parts of {name}, in order"

    workspace.memory.sort_before_now(state.user.id)
    question = Message("user", COMMAND + name, datetime.now().astimezone())
    first = next(document.passages())
    whole = Passage(
        first.id, first.text, document.source.key, describe_size(document), READ_SCORE, name=name, positions=(0, 0)
    )
    state.last_turn.sources = sources = (Source(1, whole, cited=True),)
    yield Progress(f"Summarising {name}")
    with workspace.memory.drafts.open(state.user.conversation, state.user.moves_seen, question, replaces) as draft:
        yield from begin_answer(state, draft)
        draft.cite(sources, state.files.paths)
        _, finish = yield from stream_request(state, _request(state, what, parts[0]), (), draft)
        draft.end(is_whole=not finish.is_cut)
    yield from announce(state, draft, sources, finish)


def _summarize_parts(state: SessionState, name: str, parts: Sequence[str], longest: int) -> Steps[list[str]]:
    """A summary of each part, in at most `longest` tokens. The user sees only the progress."""
    summaries = []
    for number, part in enumerate(parts, 1):
        yield (progress := Progress(f"Summarising {name}", number - 1, len(parts)))
        what = f"part {number} of {len(parts)} of {name}"
        request = _request(state, f"{what}. Keep its summary under {longest // 2} words", part)
        summary, finish = yield from _unseen(stream_request(state, request, (), None, max_tokens=longest), progress)
        if finish.reason == "length" and not summary.strip() and longest < state.workspace.settings.max_answer_tokens:
            summary, _ = yield from _unseen(stream_request(state, request, (), None), progress)  # with room to reason
        if not (summary := summary.strip()):
            raise ProviderError(f"{state.workspace.settings.model} gave no summary of {what}.", "Try again.")
        while state.workspace.tokens.count(summary) > longest:  # a server may ignore the cap
            summary = summary[: len(summary) * 9 // 10]
        summaries.append(f"Part {number}: {summary}")
    return summaries


def _unseen(request: Steps[T], progress: Progress) -> Steps[T]:
    """The same request, with `progress` in the place of its text."""
    return mapped(request, lambda event: progress if isinstance(event, Text | Progress) else event)


def _parts(texts: Sequence[str], room: int, counter: TokenCounter) -> Iterator[str]:
    """The texts joined into runs of up to `room` tokens."""
    part: list[str] = []
    used, step = 0, room // 4  # a character is at most four tokens
    for text in texts:
        for piece in (
            [text] if counter.count(text) < room else [text[at : at + step] for at in range(0, len(text), step)]
        ):
            if (used := used + counter.count(piece) + 1) > room and part:
                yield "\n\n".join(part)
                part, used = [], counter.count(piece) + 1
            part.append(piece)
    yield "\n\n".join(part)


def _request(state: SessionState, what: str, text: str) -> list[ChatMessage]:
    template = load_template(state.workspace.settings.home, "summarize.md")
    return [
        ChatMessage("system", template),
        ChatMessage("user", fenced("documents", [f"This is {what}.", text]) + "\n\nSummarise it."),
    ]
