"""Shows a cited source in its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memorybot.documents.document import location_of, parse_location
from memorybot.documents.ingestion import content_of, digest
from memorybot.documents.library import Library
from memorybot.documents.parts import Part
from memorybot.documents.reading import read_part
from memorybot.documents.store import ContextStore
from memorybot.errors import SourceError
from memorybot.ingest.limits import check_file
from memorybot.memory.browsing import PastConversations
from memorybot.memory.excerpts import speaker_of
from memorybot.memory.recall import in_time_order
from memorybot.storage.sql.passages import StoredPassage
from memorybot.text import short_name
from memorybot.types import Passage
from memorybot.workspace import Workspace

_MESSAGES_AROUND = 2
_ROWS_AROUND = 2
_PAGE_PIXELS = 1_600


@dataclass(frozen=True)
class Surroundings:
    before: str
    text: str
    after: str
    link: str = ""
    source: str = ""  # a document's path or address, as it is now
    page: int = 0  # on which the text begins, if the source has pages


def surroundings(workspace: Workspace, user: str, library: Library, cited: Sequence[Passage]) -> Surroundings | None:
    """The text around what one citation's number stands for. None if that has changed or gone since."""
    if cited[0].kind == "memory":
        return _in_conversation(workspace, user, library.store.name, cited)
    passage = cited[0]
    source = next((one for one in library.catalog.by_id.values() if one.key == passage.source), None)
    if passage.positions is None:  # the result of a query
        result = passage.text or "The result of a query is kept only until you quit."
        return source and Surroundings("", result, "", link_to(passage), source.key)
    first, last = passage.positions
    if not source or source.id > 0:  # an edit above it, or a move of its file, leaves a stored passage its id
        if not (now := still_stored(library.store, [passage]).get(passage.id)):
            return None
        source, first, last = library.catalog.by_id.get(now.parent_id), now.position, now.position + last - first
    if not source or not (stored := (document := library.document(source)).fetch(first, first + 1)):
        return None

    def text(start: int, stop: int) -> str:
        reading = read_part(document, Part(range(max(start, 0), stop)), float("inf"), lambda _: 0)
        return "\n\n".join(block.text for block in reading.blocks)

    reach = _ROWS_AROUND if document.extent.unit == "row" else 1
    link = link_to(replace(passage, source=source.key, location=stored[0].location))
    page = at.first if (at := location_of(stored[0])).unit == "page" else 0
    texts = text(first - reach, first), text(first, last + 1), text(last + 1, last + 1 + reach)
    return Surroundings(*texts, link, source.key, page)


def still_stored(store: ContextStore, cited: Sequence[Passage]) -> dict[int, StoredPassage]:
    """Those of the cited passages that the store still has, by id.

    The file's name has to agree too, since a new store with a deleted one's name gives out the same ids.
    """
    sources = store.catalog().by_id
    stored = {one.id: one for one in store.corpus.record.fetch({one.id for one in cited})}
    return {
        one.id: now
        for one in cited
        if (now := stored.get(one.id))
        and (source := sources.get(now.parent_id))
        and (source.key == one.source or short_name(source.key) == short_name(one.source))
    }


def page_picture(workspace: Workspace, store: ContextStore, around: Surroundings) -> bytes | None:
    """The cited page as a PNG, if the source is a PDF file. Raises if that is no longer the file that was read."""
    path, entry = Path(around.source), store.sources.get(around.source)
    if not (entry and around.page and path.is_absolute() and path.suffix.lower() == ".pdf"):
        return None
    from memorybot.ingest.readers.pdf.pages import render_page

    try:
        check_file(path.stat().st_size, workspace.settings.limits)
        data = path.read_bytes()
    except OSError as error:
        raise SourceError(
            f"The page cannot be shown: {error.strerror}.", "Put the file back, or add it again."
        ) from None
    if content_of(digest(data)) != content_of(entry.digest):
        raise SourceError("The page is not shown, since the file has changed.", "/sync reads it again.")
    return render_page(data, around.page, _PAGE_PIXELS)


def link_to(passage: Passage) -> str:
    """An address that opens the source, at its page or moment where it can. Empty if the file is not at hand."""
    location = parse_location(passage.location, "")
    page = f"#page={location.first}" if location.unit == "page" else ""
    if "://" in passage.source:
        return passage.location if passage.location.startswith(passage.source) else passage.source + page
    path = Path(passage.source)
    return path.as_uri() + page if path.is_absolute() and path.is_file() else ""


def _in_conversation(workspace: Workspace, user: str, store: str, cited: Sequence[Passage]) -> Surroundings | None:
    past = PastConversations(workspace.memory, user, store)
    found = [past.around(one.id, _MESSAGES_AROUND) for one in cited]
    found = [around for around in found if around and around[0].passage.source == cited[0].source]
    if not found:
        return None
    messages = in_time_order(list({one.place.message_id: one for around in found for one in around}.values()))
    positions = [around[0].place.position for around in found]

    def text(start: float, stop: float) -> str:
        said = (one for one in messages if start <= one.place.position < stop)
        return "\n\n".join(f"{speaker_of(one.place)}: {one.passage.text}" for one in said)

    first, stop = min(positions), max(positions) + 1
    return Surroundings(text(0, first), text(first, stop), text(stop, float("inf")))
