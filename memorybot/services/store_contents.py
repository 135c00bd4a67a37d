"""The list of what a store holds. It is drawn often, so it reads only the names, which the store keeps at hand."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memorybot.dialog import Dialog
from memorybot.documents.catalog import SourceName
from memorybot.errors import UsageError
from memorybot.events import Events, Notice
from memorybot.services.following import followed
from memorybot.services.sources import remove_sources
from memorybot.text import short_name
from memorybot.workspace import Workspace


@dataclass(frozen=True)
class StoreContents:
    total: int = 0  # sources in the store
    matches: int = 0
    sources: Sequence[SourceName] = ()  # the newest of the matches
    folders: Sequence[Path] = ()  # that it follows


def store_contents(workspace: Workspace, store: str, wanted: str, limit: int) -> StoreContents:
    """The newest sources that a name, a part of one, a folder or a pattern means, or the newest of all."""
    if not workspace.stores.has(store):
        return StoreContents()
    catalog = workspace.stores.open(store).catalog()
    try:
        ids = [source.id for source in catalog.matching(wanted)] if wanted else list(catalog.by_id)
    except UsageError:  # nothing matches
        ids = []
    newest = [catalog.by_id[id] for id in heapq.nlargest(limit, reversed(ids))]
    return StoreContents(len(catalog), len(ids), newest, [folder.path for folder in followed(workspace, store)])


def remove_listed(workspace: Workspace, store: str, key: str, dialog: Dialog) -> Events:
    """Remove one source or followed folder. If it has gone, its key must not be read as a pattern for others."""
    if workspace.stores.open(store).sources.get(key) or any(str(one.path) == key for one in followed(workspace, store)):
        yield from remove_sources(workspace, store, key, [workspace.settings.home], dialog)
    else:
        yield Notice(f"{short_name(key)} is no longer in the store {store}.")
