"""Shows a store's sources, and their text, to a person."""

from memorybot.documents.library import Library
from memorybot.events import Events, Notice, Result, Steps, Table
from memorybot.services.lookups.context import LookupContext
from memorybot.services.lookups.list_sources import SourceListing
from memorybot.services.lookups.read import read
from memorybot.text import cite
from memorybot.types import Passage
from memorybot.workspace import Workspace


def read_source(workspace: Workspace, user: str, library: Library, name: str, part: str) -> Steps[list[Passage]]:
    """All of a source, or of one part, in its own order. Gaps in it come as a notice."""
    result = yield from read(LookupContext(workspace, user, library), name, part)
    if result.after:
        yield Notice(result.after)
    return list(result.passages)


def show_passages(passages: list[Passage]) -> Events:
    if passages:
        yield Result("\n\n".join(f"[{cite(passage)}]\n{passage.text}" for passage in passages))


def sources_table(listed: list[SourceListing]) -> Table | Result:
    rows = [(one.source, one.size, f"{one.passages:,}", str(one.added.date()) if one.added else "-") for one in listed]
    return (
        Table(("source", "size", "passages", "added"), tuple(rows))
        if rows
        else Result("This store has no sources yet.")
    )
