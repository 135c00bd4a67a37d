"""The lookup `query_table`: one SELECT on a table, as a passage to cite."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

from memorybot.documents.catalog import SourceName
from memorybot.documents.reading import READ_SCORE
from memorybot.documents.tables.formatting import format_column, format_prose_table, format_row
from memorybot.documents.tables.prose import ProseTable
from memorybot.documents.tables.table import Table, quoted
from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.services.lookups.context import LookupContext, LookupResult, sentences
from memorybot.text import count, one_line, some_of, storable
from memorybot.types import HIDDEN, Passage

if TYPE_CHECKING:
    from memorybot.documents.tables.query import QueryResult

_NARROWER_CELLS = (400, 80, 20)  # characters, tried in turn until a row fits
_COLUMNS_IN_AN_ERROR = 600  # characters
_NO_ROOM = "More notes on these columns did not fit: list_sources has them."


def query_table(
    context: LookupContext,
    source: Annotated[str, "A spreadsheet, a CSV file or a document with tables"],
    sql: Annotated[str, "One SQLite SELECT on the table t. Its columns have the header's names"],
    sheet: Annotated[str, "Which table, if list_sources shows several"] = "",
) -> Steps[LookupResult]:
    """Run SQL on all rows of a table. Use it for any total, count, average, ranking or filter."""
    found = context.library.catalog.one(source)
    yield from context.announce(f"Querying {', '.join(filter(None, [found.name, sheet]))}: {sql}")
    table = _choose([*context.library.tables(found), *context.library.prose_tables(found)], found.name, sheet)
    try:
        result = yield from _run(table, sql, found.name)
    except UsageError as error:
        cause = one_line(error.message, 200)
        quoting = "Put a name in double quotes, and text in single quotes." * ("no such column" in cause)
        raise UsageError(f"The query failed: {cause}", sentences(quoting, _columns(table))) from error
    return _result(context, found, table, sql, result)


def _run(table: Table, sql: str, name: str) -> Steps["QueryResult"]:
    """Run a query. Small models call the table by its file's or sheet's name, so that works too."""
    from memorybot.documents.tables.query import run_query  # not at the start of every turn

    try:
        return (yield from run_query(table, sql))
    except UsageError:
        names = "|".join(map(re.escape, [name, PurePath(name).name, PurePath(name).stem, table.sheet or name]))
        mended = re.sub(rf"""\b(FROM|JOIN)\s+["'`[]?(?:{names})["'`\]]?(?![\w.])""", r"\1 t", sql, flags=re.IGNORECASE)
        if mended == sql:
            raise
    return (yield from run_query(table, mended))


def _choose(tables: Sequence[Table | ProseTable], name: str, sheet: str) -> Table:
    """The table of that sheet. A source without sheets that has one table has that, whatever a model calls it."""
    if not tables:
        raise UsageError(f"{name} is not a table with rows of data, and holds none.", "Use read or search on it.")
    wanted = one_line(sheet).casefold().removesuffix(HIDDEN)
    named = [one for one in tables if one_line(one.sheet).casefold() == wanted]
    file = re.compile(rf"(?:^|[/ ]){re.escape(wanted)}(?:$| > |, )")  # in an archive, or attached to a message
    named = named or [one for one in tables if "." in wanted and file.search(one.sheet.casefold())]
    named = named or [
        one for one in tables if one_line(one.sheet).casefold().removesuffix(HIDDEN).endswith(f" > {wanted}")
    ]
    named = named or [one for one in tables if isinstance(one, ProseTable) and wanted and one.is_called(wanted)]
    if not named and len(tables) == 1 and (not wanted or not tables[0].sheet or isinstance(tables[0], ProseTable)):
        named = [tables[0]]
    if not (named or wanted) and len(with_rows := [one for one in tables if one.rows]) == 1:
        named = with_rows  # the other sheets have only a title or a note
    if len(named) != 1:
        names = [format_prose_table(one, 80) if isinstance(one, ProseTable) else one.sheet for one in named or tables]
        kind = "sheets" if isinstance(tables[0], Table) else "tables"
        raise UsageError(f"{name} has the {kind} {some_of(names, 30)}.", "Name one of them as sheet.")
    if not (table := named[0].typed() if isinstance(named[0], ProseTable) else named[0]).database:
        raise UsageError(f"{name} is too large to be queried.", "Split it into parts.")
    return table


def _columns(table: Table) -> str:
    """The columns in a few lines: with their types if there is room, or else as many names as fit."""
    listed = ", ".join(map(format_column, table.columns))
    if len(listed) > _COLUMNS_IN_AN_ERROR:
        listed = ", ".join(quoted(column.name) for column in table.columns)
    if len(listed) > _COLUMNS_IN_AN_ERROR:
        listed = f"{one_line(listed, _COLUMNS_IN_AN_ERROR)} (list_sources has all {len(table.columns):,})"
    return f"The table t has the columns {listed}."


def _result(context: LookupContext, source: SourceName, table: Table, sql: str, result: "QueryResult") -> LookupResult:
    """The SQL, the rows that fit and the notes. Notes take their room before rows, which mislead without them."""
    from memorybot.documents.tables.query import LONGEST_CELL

    def size_of(line: str) -> int:
        return context.count(line) + 1

    used = [column for column in table.columns if column.name in result.used]
    statement = f"SQL: {storable(sql).strip()}"
    while size_of(statement) > context.room / 4 and len(statement) > 40:
        statement = one_line(statement, len(statement) // 2)
    all_notes = [*table.notes, *(column.note for column in used if column.note)]
    all_notes += [] if any(cell not in (None, 0) for row in result.rows for cell in row) else [_columns(table)]
    notes = context.fitting(all_notes, size_of, share=0.6)
    notes = [f"Note: {note}" for note in [*notes, *[_NO_ROOM] * (len(notes) < len(all_notes))]]

    share = 1 - sum(map(size_of, [statement, *notes])) / max(context.room, 1) if context.count(statement) else 1
    decimals = max((column.decimals for column in used), default=0)
    rows: list[Sequence[float | str | None]] = [result.names, *result.rows]
    for width in (LONGEST_CELL, *_NARROWER_CELLS):
        all_lines = (format_row(row, decimals, width) for row in rows)
        lines = context.fitting(all_lines, size_of, share) if context.room > 0 else []
        if len(lines) > bool(result.rows):
            break
    shown = max(len(lines) - 1, 0)
    has_cut_cells = any(isinstance(cell, str) and len(cell) > width for row in result.rows[:shown] for cell in row)
    ending = sentences(_extent(result, shown), has_cut_cells and "Cells that end in … are cut: substr() has the rest.")
    text = "\n".join([statement, *lines, f"({ending})", *notes])
    location = ", ".join(filter(None, [table.sheet, f"query on {count(table.rows, 'row')}"]))
    return LookupResult(passages=(Passage(0, text, source.key, location, READ_SCORE, name=source.name),))


def _extent(result: "QueryResult", shown: int) -> str:
    """How many rows the result has, and how to get those that are not shown."""
    total = f"{'more than ' * result.has_more}{count(len(result.rows), 'row')}"
    if shown == len(result.rows) and not result.has_more:
        return f"{total}."
    if not shown:
        return f"The result has {total}, but not even one fits. Select fewer columns."
    return (
        f"This is cut short: the first {shown:,} of {total}. "
        f"Go on with LIMIT {shown} OFFSET {shown}, added to any offset so far, or aggregate."
    )
