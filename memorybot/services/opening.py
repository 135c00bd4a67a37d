"""Shows a cited source in its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memorybot.documents.document import parse_location
from memorybot.documents.library import Library
from memorybot.documents.parts import Part
from memorybot.documents.reading import read_part
from memorybot.memory.browsing import PastConversations
from memorybot.memory.excerpts import speaker_of
from memorybot.memory.recall import in_time_order
from memorybot.types import Passage
from memorybot.workspace import Workspace

_MESSAGES_AROUND = 2
_ROWS_AROUND = 2


@dataclass(frozen=True)
class Surroundings:
    before: str
    text: str
    after: str
    link: str = ""


def surroundings(workspace: Workspace, user: str, library: Library, cited: Sequence[Passage]) -> Surroundings | None:
    """The text around what one citation's number stands for. None if that has changed or gone since."""
    if cited[0].kind == "memory":
        return _in_conversation(workspace, user, library.store.name, cited)
    passage = cited[0]
    source = next((one for one in library.catalog.by_id.values() if one.key == passage.source), None)
    if source is None:
        return None
    if passage.positions is None:  # the result of a query
        return Surroundings(
            "", passage.text or "The result of a query is kept only until you quit.", "", link_to(passage)
        )
    document, (first, last) = library.document(source), passage.positions
    if not (stored := document.fetch(first, first + 1)) or (source.id > 0 and stored[0].id != passage.id):
        return None

    def text(start: int, stop: int) -> str:
        reading = read_part(document, Part(range(max(start, 0), stop)), float("inf"), lambda _: 0)
        return "\n\n".join(block.text for block in reading.blocks)

    reach = _ROWS_AROUND if document.extent.unit == "row" else 1
    link = link_to(replace(passage, location=stored[0].location))
    return Surroundings(text(first - reach, first), text(first, last + 1), text(last + 1, last + 1 + reach), link)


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
