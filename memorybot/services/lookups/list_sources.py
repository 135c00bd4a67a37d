"""The lookup `list_sources`: what a store holds, or the outline of one source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath
from typing import Annotated

from memorybot.documents.catalog import SourceName
from memorybot.documents.document import Document, Location, holds_files, parse_location
from memorybot.documents.library import Library
from memorybot.documents.parts import describe_size, outline
from memorybot.documents.tables.formatting import format_column, format_prose_table
from memorybot.documents.tables.table import Table
from memorybot.events import Steps
from memorybot.services.lookups.context import LookupContext, LookupResult
from memorybot.text import count

_COLUMNS_OF_A_TABLE = 400  # characters, for one that stands in a text


@dataclass(frozen=True)
class SourceListing:
    name: str
    source: str  # its path or address
    kind: str  # a file's extension, "web page" or "video"
    size: str  # such as "20 pages"
    passages: int
    added: datetime | None  # None for an attached file

    def __str__(self) -> str:
        return f"{self.name}: {self.kind}, {self.size}, {f'added {self.added.date()}' if self.added else 'attached'}"


def list_sources(
    context: LookupContext,
    source: Annotated[str, "A folder or pattern to list, or one source for its outline"] = "",
) -> Steps[LookupResult]:
    """List the user's documents, or one document's headings, tables and columns."""
    listed = listings(context.library, source)
    if source and len(listed) == 1:
        yield from context.announce(f"Looking at the outline of {listed[0].name}")
        return _outline(context, context.library.catalog.one(listed[0].source), listed[0])
    yield from context.announce(f"Listing {source or 'the sources'}")
    total = f"{count(len(listed), 'source')} in all{':' if listed else '.'}"
    return _lines(context, total, list(map(str, listed)), "A folder or pattern as source lists them.")


def listings(library: Library, pattern: str = "") -> list[SourceListing]:
    """The sources that a name, a folder or a pattern means, or all, in the order of their paths."""
    wanted: Iterable[SourceName] = library.catalog.matching(pattern) if pattern else library.catalog.by_id.values()
    stored = {summary.id: summary for summary in library.store.sources.summaries()}
    listed = []
    for source in sorted(wanted, key=lambda source: source.key):
        if summary := stored.get(source.id):
            passages, added, end = summary.passages, summary.added, parse_location(summary.last_location, "")
            rows = summary.table_rows
        elif source.id in library.attachments:
            passages, added, end = (document := library.document(source)).size, None, document.extent
            rows = sum(table.rows for table in tables) if (tables := library.tables(source)) else None
        else:
            continue  # removed just now
        size = _size(passages, Location("") if holds_files(source.key) else end, rows)
        listed.append(SourceListing(source.name, source.key, _kind(source.key), size, passages, added))
    return listed


def _size(passages: int, end: Location, rows_of_data: int | None) -> str:
    if rows_of_data is not None and end.unit == "row":
        return count(rows_of_data, "row")
    if end.unit == "row":  # stored without its table. This counts the header and blank rows too
        return f"up to row {end.last:,}"
    return count(end.last, end.unit) if end.unit else count(passages, "passage")


def _kind(key: str) -> str:
    if "://" in key:
        return "video" if key.startswith("https://www.youtube.com/watch") else "web page"
    return PurePath(key).suffix[1:].partition(" ")[0].lower() or "text"


def _outline(context: LookupContext, source: SourceName, listing: SourceListing) -> LookupResult:
    document, tables = context.library.document(source), context.library.tables(source)
    lines = [format_prose_table(table, _COLUMNS_OF_A_TABLE) for table in context.library.prose_tables(source)]
    if tables and document.extent.unit == "row":
        listing = replace(listing, size=count(sum(table.rows for table in tables), "row"))
        heading = f"{listing}. Its columns for query_table:"
        return _lines(context, heading, [*_columns(tables), *lines], "Reading a row shows its columns.")
    if not (lines := [*lines, *_columns(tables)]):
        return _headings(context, document, listing)
    heading = "Its tables for query_table, each by the name that sheet takes:"
    listed = _lines(replace(context, tokens=context.tokens / 2), heading, lines, "query_table takes those too.")
    rest = replace(context, tokens=context.tokens - context.count(listed.before))
    headings = _headings(rest, document, listing)
    return replace(listed, before="\n".join(filter(None, [headings.before, headings.after, listed.before])))


def _headings(context: LookupContext, document: Document, listing: SourceListing) -> LookupResult:
    if not (headings := outline(document)):
        return LookupResult(f"{listing}. It has {describe_size(document)}, and no headings.")
    # Where not all fit, the deepest give way, so that the outline still reaches the end.
    for depth in range(max(len(one.path) for one in headings), 0, -1):
        lines = [
            f"{'  ' * (len(one.path) - 1)}{one.path[-1]} ({one.place})" for one in headings if len(one.path) <= depth
        ]
        if context.count("\n".join(lines)) + len(lines) <= context.room or depth <= 2:
            break
    which = "Its headings" if len(lines) == len(headings) else f"The top {depth} levels of its headings"
    return _lines(context, f"{listing}. {which}:", lines, "A search finds them.")


def _columns(tables: Sequence[Table]) -> list[str]:
    lines = []
    for table in tables:
        if table.sheet:
            lines.append(f"Sheet {table.sheet}, {count(table.rows, 'row')}:")
        lines += map(format_column, table.columns)
        lines += (f"Note: {note}" for note in (*table.notes, *(one.note for one in table.columns)) if note)
        lines += [] if table.database else ["It is too large to be queried."]
    return lines


def _lines(context: LookupContext, heading: str, lines: Sequence[str], how_to_go_on: str) -> LookupResult:
    shown = context.fitting(lines, lambda line: context.count(line) + 1)
    more = f"{len(lines) - len(shown):,} more are not shown. {how_to_go_on}" if len(shown) < len(lines) else ""
    return LookupResult("\n".join([heading, *shown]), after=more)
