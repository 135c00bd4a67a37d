"""Embedding what was recorded, and changing the embedder, with the user's consent where that is costly."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError
from memorybot.events import Events, Failure, Notice, Result
from memorybot.services.languages import suggest_multilingual
from memorybot.text import count
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.retrieval.corpus import Corpus
    from memorybot.retrieval.embedding import EmbeddingJob


def reindex(workspace: Workspace, store: str, target: str, embedder_name: str, dialog: Dialog) -> Events:
    """Embed a target again: "store", "memory", or "" for the store and a memory whose vectors differ."""
    models, memory = workspace.models, workspace.memory
    embedder = models.embedder(embedder_name or models.preferred_embedder)
    corpora = [] if target == "memory" else [workspace.stores.open(store).corpus]
    if target == "memory" or (not target and not (yield from memory.corpus.embedding.uses(embedder))):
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
            if corpus is memory.corpus:
                memory.facts.forget_vectors()
            yield from corpus.catch_up()
            yield Result(f"{corpus.embedding.label} now uses the embedder {embedder.name}.")

    yield from _if_agreed(workspace, jobs, change, dialog)


def index_waiting(workspace: Workspace, corpora: Sequence["Corpus"], dialog: Dialog | None) -> Events:
    """Embed and index all that is waiting, also from an earlier run that was cut short.

    Costly work that is not agreed to is deferred, and then only a call with a dialog looks at it again.
    """
    jobs = [corpus.embedding.backlog if dialog else corpus.embedding.recent for corpus in corpora]

    def embed() -> Events:
        for corpus, job in zip(corpora, jobs, strict=True):
            if dialog:
                job.record.defer(-1)
            try:
                yield from job.run()
                yield from corpus.embedding.mention_deferred()
            except MemorybotError as error:
                waiting = count(len(corpus.embedding.record.missing()), "passage")
                kept = f"The text is kept; only keywords find {waiting} until you repeat this or run /sync."
                yield Failure(type(error)(error.message, f"{error.hint} {kept}"))
            yield from corpus.catch_up()
        if dialog:  # without one, this is on the way to a search or an answer
            yield from suggest_multilingual(workspace, corpora)

    yield from _if_agreed(workspace, jobs, embed, dialog, defers=True)


def _if_agreed(
    workspace: Workspace,
    jobs: Sequence["EmbeddingJob"],
    work: Callable[[], Events],
    dialog: Dialog | None,
    *,
    defers: bool = False,
) -> Events:
    tokens = sum(job.cost_to_confirm(workspace.tokens) for job in jobs)
    if not tokens:
        yield from work()
        return
    for job in jobs if defers else ():  # until a yes, however the question ends
        job.defer()
    if dialog:
        declined = "Nothing was sent. Text that has no vectors is found by keywords; /reindex local is free."
        yield from dialog.confirm(f"Send about {tokens:,} tokens to a paid embedder?", work, declined)
    else:
        yield Notice(
            f"About {tokens:,} tokens wait for a paid embedder, and only keywords find them. /sync sends them."
        )
