"""What a store holds, for a list that is drawn often. It reads only the names, which the store keeps at hand."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memorybot.documents.catalog import SourceName
from memorybot.errors import UsageError
from memorybot.services.following import followed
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
