"""Keeping a store in step with its files: on the way to other work, and when the user asks for it."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.events import Event, Events, Failure, Notice, Result, Steps, T, as_notices, watched
from memorybot.services.followed_history import take_up_histories
from memorybot.services.indexing import index_waiting
from memorybot.text import short_name, some_of
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.ingestion import Ingestion, Report
    from memorybot.documents.sync.batches import Agreed, Batch
    from memorybot.documents.sync.changes import Depth

_WAIT_SECONDS = 10  # for another process's sync, after which a question is answered from what is there


def refresh(
    workspace: Workspace,
    store: str,
    *,
    is_start: bool = False,
    before_embedding: Iterable[Event] = (),
    waits: bool = True,
) -> Steps[bool]:
    """Take up what has changed, and leave what needs a yes waiting. False if another sync was in the way.

    A failure comes as a notice, since the user's own request goes ahead all the same.
    """
    from memorybot.documents.sync.run import syncing

    ingestion = workspace.ingestion(store)
    report = ingestion.report

    def take_up() -> Events:
        for batch in (yield from take_up_changes(workspace, ingestion, "start" if is_start else "followed")):
            yield Notice(_reminder(batch))

    def work() -> Events:
        yield from as_notices(without_repeats(ingestion, take_up(), is_first=is_start))
        yield from before_embedding
        changed = [*report.added, *report.updated, *report.moved, *report.removed]
        if changed or is_start:
            yield from as_notices(index_waiting(workspace, [ingestion.store.corpus], None))
        if changed:
            docs = os.path.join(ingestion.docs_dir.resolve(), "")
            is_from_docs = all(key.startswith(docs) for key in changed)
            origin = ", from docs/" if is_from_docs else f" ({some_of([short_name(key) for key in changed])})"
            yield Notice(f"Store {store}{origin}: {report}.", quiet=not is_start)

    is_done = yield from syncing(ingestion.store, work(), _WAIT_SECONDS if waits else 0)
    if waits and not is_done:
        yield Notice("Another memorybot is still reading this store's files, so the newest changes may be missing.")
    return is_done


def sync_store(workspace: Workspace, store: str, dialog: Dialog) -> Steps["Report"]:
    """Take up every change, also of copies and followed histories, and embed all that is waiting, in the memory too."""
    from memorybot.documents.sync.run import syncing

    ingestion = workspace.ingestion(store)
    waiting: list[Batch] = []

    def embed() -> Events:
        yield Result(f"Store {store}: {ingestion.report}.")
        yield from take_up_histories(workspace, embeds=False)
        yield from workspace.memory.split_messages()
        yield from index_waiting(workspace, [ingestion.store.corpus, workspace.memory.corpus], dialog)

    def first() -> Events:
        changes = take_up_changes(workspace, ingestion, "full")
        waiting.extend((yield from without_repeats(ingestion, changes, is_first=True)))
        ingestion.store.sync_notices.update(map(_reminder, waiting))  # the question says it
        if not waiting:
            yield from embed()

    def agreed() -> Events:
        yield from without_repeats(ingestion, take_up_changes(workspace, ingestion, "start", lambda _: True))
        yield from embed()

    def then(work: Callable[[], Events]) -> Events:
        yield from syncing(ingestion.store, work())

    yield from then(first)
    if waiting:
        question = f"Read {', and '.join(batch.what for batch in waiting)}?"
        yield from dialog.confirm(question, lambda: then(agreed), "They wait for a later /sync.", lambda: then(embed))
    return ingestion.report


def take_up_changes(
    workspace: Workspace, ingestion: "Ingestion", depth: "Depth", agreed: "Agreed" = lambda _: False
) -> Steps[list["Batch"]]:
    """Record the changes, and return the batches that wait for a yes."""
    from memorybot.documents.sync.run import sync

    return sync(ingestion, workspace.stores, workspace.settings, depth, agreed)


def without_repeats(ingestion: "Ingestion", steps: Steps[T], *, is_first: bool = False) -> Steps[T]:
    """Hold back what the store's last sync has said, such as that a folder is missing, unless `is_first`."""
    store = ingestion.store
    said, store.sync_notices = set() if is_first else store.sync_notices, set()

    def is_news(event: Event) -> bool:
        if not isinstance(event, Notice | Failure):
            return True
        store.sync_notices.add(text := event.text if isinstance(event, Notice) else str(event.error))
        return text not in said

    return watched(steps, is_news)


def _reminder(batch: "Batch") -> str:
    return f"Waiting for your yes to read {batch.what}. Run /sync, or memorybot sync."
