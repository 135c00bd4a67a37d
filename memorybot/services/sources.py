"""Adding sources to a store, and taking them out."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.config import user_language
from memorybot.dialog import Dialog
from memorybot.errors import UsageError
from memorybot.events import Events, Result, Steps
from memorybot.services.following import followed, followed_within, stop_following
from memorybot.services.indexing import index_waiting
from memorybot.text import count, short_name, some_of
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.ingestion import Ingestion, Report

_ADDRESS = re.compile(r"https?://|(www\.|m\.)?youtu(be\.com|\.be)/", re.IGNORECASE)


def add_sources(
    workspace: Workspace, store: str, names: Sequence[str], bases: Sequence[Path], dialog: Dialog
) -> Steps["Report"]:
    """Add files, folders, patterns, web pages and videos. A relative path is looked for in each of the `bases`."""

    def add(ingestion: "Ingestion") -> Events:
        yield from ingestion.add_paths([name for name in names if not _ADDRESS.match(name)], bases)
        for address in filter(_ADDRESS.match, names):
            from memorybot.documents import remote

            yield from remote.add_address(ingestion, address, user_language(workspace.settings.values))

    return _ingest(workspace, store, add, dialog)


def add_site(
    workspace: Workspace, store: str, url: str, selector: str, max_pages: int, min_characters: int, dialog: Dialog
) -> Steps["Report"]:
    """Crawl a site from `url`, and add the text that the CSS `selector` finds on its pages."""
    from memorybot.documents import remote

    return _ingest(workspace, store, lambda one: remote.add_site(one, url, selector, max_pages, min_characters), dialog)


def add_video(workspace: Workspace, store: str, video_id: str, dialog: Dialog) -> Steps["Report"]:
    """Add a YouTube video's transcript, in the user's language if it has that."""
    from memorybot.documents import remote

    language = user_language(workspace.settings.values)
    return _ingest(workspace, store, lambda ingestion: remote.add_video(ingestion, video_id, language), dialog)


def remove_sources(workspace: Workspace, store: str, name: str, bases: Sequence[Path], dialog: Dialog) -> Events:
    """Take out the sources that a path, name, address, folder or pattern means. It asks first if they are several.

    A followed folder is no longer followed.
    """
    opened = workspace.stores.open(store)
    keys = _matching(name, [entry.key for entry in opened.sources.entries()], bases)
    if folders := followed_within(workspace, store, name, bases):
        yield from stop_following(workspace, store, folders, keys, dialog)
        return
    if not keys:
        raise UsageError(f"This store has no source {name}.", "/sources, or memorybot sources, lists them.")

    def remove() -> Events:
        prefixes = tuple(one.prefix for one in followed(workspace, store))
        if (yield from workspace.ingestion(store).remove(keys, for_good=True, followed=prefixes)):
            yield from index_waiting(workspace, [opened.corpus], dialog)
        yield from opened.corpus.catch_up()
        yield Result(f"Removed {some_of(keys)} from the store {store}.")

    yield from remove() if len(keys) == 1 else dialog.confirm(f"Remove {count(len(keys), 'source')}?", remove)


def _ingest(workspace: Workspace, store: str, add: Callable[["Ingestion"], Events], dialog: Dialog) -> Steps["Report"]:
    """Record some sources, report on them, and embed them."""
    ingestion = workspace.ingestion(store)
    yield from add(ingestion)
    yield Result(f"Store {store}: {ingestion.report}.")
    yield from index_waiting(workspace, [ingestion.store.corpus], dialog)
    return ingestion.report


def _matching(name: str, keys: Sequence[str], bases: Sequence[Path]) -> list[str]:
    """The sources that a name means. The exact readings come first, and the first that finds any holds."""
    from memorybot.ingest.youtube import video_id

    paths = [os.path.realpath(base / os.path.expanduser(name)) for base in bases]
    video = video_id(name)
    if exact := [key for key in (name, *paths, f"https://www.youtube.com/watch?v={video}") if key in keys]:
        return exact[:1]
    if named := [key for key in keys if key.casefold().replace(os.sep, "/").endswith(f"/{name.casefold()}")]:
        if len(named) > 1:
            raise UsageError(f"{name} could be {some_of(named)}.", "Give its whole path.")
        return named
    for folder in (name.rstrip("/") + "/", *(path + os.sep for path in paths)):
        if name and (inside := [key for key in keys if key.startswith(folder)]):
            return inside
    return [key for key in keys if fnmatchcase(key, name) or fnmatchcase(short_name(key), name)]
