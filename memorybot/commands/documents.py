"""Commands that put sources into the current store, and look after them."""

import os
from pathlib import Path

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import split_arguments, whole_argument, whole_number
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events
from memorybot.services import following, indexing, sources, syncing


@command("/add-docs", "/docs", takes="PATH...", completes="path")
def add_docs(state: SessionState, argument: str) -> Events:
    """Add files, folders or patterns. A path is absolute, or relative to docs/, then to the current folder."""
    names, bases = _paths(state, argument), _bases(state)
    yield from sources.add_sources(state.workspace, state.user.store_name, names, bases, state.dialog)
    yield from following.offer_to_follow(state.workspace, state.user.store_name, names, bases, state.dialog)


@command("/follow", takes="FOLDER", completes="path")
def follow(state: SessionState, argument: str) -> Events:
    """Add a folder and keep it current. New, changed, renamed and deleted files are taken up; /remove stops that."""
    names, bases = _paths(state, argument), _bases(state)
    yield from following.follow_folders(state.workspace, state.user.store_name, names, bases, state.dialog)


@command("/add-url", "/url", takes="URL [SELECTOR] [MAX_LINKS] [MIN_CHARS]")
def add_url(state: SessionState, argument: str) -> Events:
    """Crawl a site. It takes the text in SELECTOR (body) of up to MAX_LINKS (20) pages of MIN_CHARS (200) or more."""
    url, *rest = split_arguments(argument)
    selector = rest.pop(0) if rest and not rest[0].isdigit() else "body"
    if len(rest) > 2:
        raise UsageError("/url has too many arguments.", "Quote a selector that has spaces.")
    max_links, min_chars = [*rest, *["20", "200"][len(rest) :]]
    pages = max(1, whole_number(max_links, "MAX_LINKS", most=100_000))
    characters = whole_number(min_chars, "MIN_CHARS", most=1_000_000)
    yield from sources.add_site(state.workspace, state.user.store_name, url, selector, pages, characters, state.dialog)


@command("/add-youtube", "/yt", takes="URL_OR_ID")
def add_youtube(state: SessionState, argument: str) -> Events:
    """Add the transcript of a YouTube video."""
    from memorybot.ingest.youtube import video_id

    if (video := video_id(whole_argument(argument))) is None:
        raise UsageError(f"{argument!r} is not a YouTube video.", "Give a video's link, or its id of 11 characters.")
    yield from sources.add_video(state.workspace, state.user.store_name, video, state.dialog)


@command("/remove", takes="SOURCE", completes="path")
def remove(state: SessionState, argument: str) -> Events:
    """Take a source out of the store. Give a path, name, address, folder or pattern. It stops following a folder."""
    name = whole_argument(argument)
    yield from sources.remove_sources(state.workspace, state.user.store_name, name, _bases(state), state.dialog)


@command("/sync")
def sync(state: SessionState, _: str) -> Events:
    """Read changed files again. It also reads and embeds whatever is waiting."""
    yield from syncing.sync_store(state.workspace, state.user.store_name, state.dialog)


@command("/reindex", takes="[store|memory] [EMBEDDER]")
def reindex(state: SessionState, argument: str) -> Events:
    """Change the embedder. By default to that of the settings: the store's, and the memory's if that differs."""
    words = split_arguments(argument)
    target = words.pop(0).lower() if words and words[0].lower() in ("store", "memory") else ""
    if len(words) > 1:
        raise UsageError("/reindex takes one embedder.", "Write /reindex, /reindex memory or /reindex store local.")
    yield from indexing.reindex(state.workspace, state.user.store_name, target, "".join(words), state.dialog)


def _paths(state: SessionState, argument: str) -> list[str]:
    """The paths in an argument. One that exists needs no quotes."""
    is_one_path = any(os.path.exists(base / os.path.expanduser(argument)) for base in _bases(state))
    return [argument] if is_one_path else split_arguments(argument)


def _bases(state: SessionState) -> list[Path]:
    """Where a relative path is looked for."""
    return [state.workspace.settings.docs_dir, Path.cwd()]
