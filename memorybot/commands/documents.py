"""Commands that put sources into the current store, and look after them."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.indexing import index_waiting
from memorybot.commands.registry import command, split_arguments, whole_argument, whole_number
from memorybot.config import user_language
from memorybot.errors import UsageError
from memorybot.events import Events, Result, Table
from memorybot.text import count, short_name, some_of

if TYPE_CHECKING:
    from memorybot.documents.ingestion import Ingestion

_ADDRESS = re.compile(r"https?://|(www\.|m\.)?youtu(be\.com|\.be)/", re.IGNORECASE)


@command("/add-docs", "/docs", takes="PATH...", completes="path")
def add_docs(state: ChatState, argument: str) -> Events:
    """Add files, folders or patterns. A path is absolute, or relative to docs/, then to the current folder."""
    bases = _bases(state)
    is_one_path = any(os.path.exists(base / os.path.expanduser(argument)) for base in bases)
    yield from add_sources(state, state.ingestion(), [argument] if is_one_path else split_arguments(argument), bases)


@command("/add-url", "/url", takes="URL [SELECTOR] [MAX_LINKS] [MIN_CHARS]")
def add_url(state: ChatState, argument: str) -> Events:
    """Crawl a site. It takes the text in SELECTOR (body) of up to MAX_LINKS (20) pages of MIN_CHARS (200) or more."""
    from memorybot.documents.remote import add_site

    url, *rest = split_arguments(argument)
    selector = rest.pop(0) if rest and not rest[0].isdigit() else "body"
    if len(rest) > 2:
        raise UsageError("/url has too many arguments.", "Quote a selector that has spaces.")
    max_links, min_chars = [*rest, *["20", "200"][len(rest) :]]
    pages = whole_number(max_links, "MAX_LINKS", most=100_000)
    characters = whole_number(min_chars, "MIN_CHARS", most=1_000_000)
    ingestion = state.ingestion()
    yield from add_site(ingestion, url, selector, max(1, pages), characters)
    yield from _conclude(state, ingestion)


@command("/add-youtube", "/yt", takes="URL_OR_ID")
def add_youtube(state: ChatState, argument: str) -> Events:
    """Add the transcript of a YouTube video."""
    from memorybot.documents.remote import add_video
    from memorybot.ingest.youtube import video_id

    if (video := video_id(whole_argument(argument))) is None:
        raise UsageError(f"{argument!r} is not a YouTube video.", "Give a video's link, or its id of 11 characters.")
    ingestion = state.ingestion()
    yield from add_video(ingestion, video, user_language(state.workspace.settings.values))
    yield from _conclude(state, ingestion)


@command("/sources")
def sources(state: ChatState, _: str) -> Events:
    """List the store's sources."""
    rows = [(one.key, f"{one.passages:,}", str(one.added.date())) for one in state.store.sources.summaries()]
    yield Table(("source", "passages", "added"), tuple(rows)) if rows else Result("This store has no sources yet.")


@command("/remove", takes="SOURCE", completes="path")
def remove(state: ChatState, argument: str) -> Events:
    """Take a source out of the store. Give a path, name, address, folder or pattern. The file itself stays."""
    store = state.store
    keys = _matching(whole_argument(argument), [entry.key for entry in store.sources.entries()], _bases(state))

    def take_out() -> Events:
        store.sources.remove(keys, for_good=True)
        yield from store.corpus.catch_up()
        yield Result(f"Removed {some_of(keys)} from the store {store.name}.")

    yield from take_out() if len(keys) == 1 else state.confirm(f"Remove {count(len(keys), 'source')}?", take_out)


@command("/sync")
def sync_store(state: ChatState, _: str) -> Events:
    """Read changed files again. It also follows docs/, and embeds whatever is waiting."""
    from memorybot.documents.sync import sync

    workspace, ingestion = state.workspace, state.ingestion()
    yield from sync(ingestion, workspace.stores, workspace.settings.default_store, outside_docs=True)
    yield Result(f"Store {ingestion.store.name}: {ingestion.report}.")
    yield from workspace.memory.split_messages()
    yield from index_waiting(state, [ingestion.store.corpus, workspace.memory.corpus])


def add_sources(state: ChatState, ingestion: "Ingestion", names: Sequence[str], bases: Sequence[Path]) -> Events:
    yield from ingestion.add_paths([name for name in names if not _ADDRESS.match(name)], bases)
    for address in filter(_ADDRESS.match, names):
        from memorybot.documents.remote import add_address

        yield from add_address(ingestion, address, user_language(state.workspace.settings.values))
    yield from _conclude(state, ingestion)


def _conclude(state: ChatState, ingestion: "Ingestion") -> Events:
    yield Result(f"Store {ingestion.store.name}: {ingestion.report}.")
    yield from index_waiting(state, [ingestion.store.corpus])


def _bases(state: ChatState) -> list[Path]:
    return [state.workspace.settings.docs_dir, Path.cwd()]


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
    if fitting := [key for key in keys if fnmatchcase(key, name) or fnmatchcase(short_name(key), name)]:
        return fitting
    raise UsageError(f"This store has no source {name}.", "/sources lists them.")
