"""Embedding what was recorded, with the user's consent where it is costly, and /reindex."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, split_arguments
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Failure, Notice, Result
from memorybot.text import count

if TYPE_CHECKING:
    from memorybot.retrieval.corpus import Corpus
    from memorybot.retrieval.embedding import Job


@command("/reindex", takes="[store|memory] [EMBEDDER]")
def reindex(state: ChatState, argument: str) -> Events:
    """Change the embedder. By default to that of the settings: the store's, and the memory's if it has another."""
    words = split_arguments(argument)
    target = words.pop(0).lower() if words and words[0].lower() in ("store", "memory") else ""
    if len(words) > 1:
        raise UsageError("/reindex takes one embedder.", "Write /reindex, /reindex memory or /reindex store local.")
    models, memory = state.workspace.models, state.workspace.memory
    embedder = models.embedder(words[0] if words else models.preferred_embedder)
    corpora = [] if target == "memory" else [state.store.corpus]
    if target == "memory" or (not target and memory.corpus.embedding.record.embedder() not in ("", embedder.name)):
        yield from memory.split_messages()
        corpora.append(memory.corpus)
    jobs = [corpus.embedding.plan_change(embedder) for corpus in corpora]

    def change() -> Events:
        for corpus in corpora:
            try:
                yield from corpus.embedding.change(embedder)
            except MemorybotError as error:
                kept = "The old vectors stay in use, and /reindex goes on from here."
                raise type(error)(error.message, f"{error.hint} {kept}") from error
            yield from corpus.catch_up()
            yield Result(f"{corpus.embedding.label} now uses the embedder {embedder.name}.")

    yield from _if_agreed(state, jobs, change, may_ask=True)


def index_waiting(state: ChatState, corpora: Sequence["Corpus"], *, may_ask: bool = True) -> Events:
    """Embed and index all that is waiting, also from an earlier run that was cut short."""

    def embed() -> Events:
        for corpus in corpora:
            try:
                yield from corpus.embedding.backlog.run()
            except MemorybotError as error:
                waiting = count(len(corpus.embedding.record.missing()), "passage")
                kept = f"The text is kept; only keywords find {waiting} until you repeat this or run /sync."
                yield Failure(type(error)(error.message, f"{error.hint} {kept}"))
            yield from corpus.catch_up()

    yield from _if_agreed(state, [corpus.embedding.backlog for corpus in corpora], embed, may_ask=may_ask)


def _if_agreed(state: ChatState, jobs: Sequence["Job"], work: Callable[[], Events], *, may_ask: bool) -> Events:
    tokens = sum(job.cost_to_confirm(state.workspace.tokens) for job in jobs)
    if not tokens:
        yield from work()
    elif may_ask:
        declined = "Nothing was sent. Text that has no vectors is found by keywords; /reindex local is free."
        yield from state.confirm(f"Send about {tokens:,} tokens to a paid embedder?", work, declined)
    else:
        yield Notice(
            f"About {tokens:,} tokens wait for a paid embedder, and only keywords find them. /sync sends them."
        )
