"""Tables that stand in a document's text, as queries see them."""

from memorybot.documents.catalog import SourceName
from memorybot.documents.document import Document
from memorybot.documents.tables.prose import ProseTable, prose_tables
from memorybot.ingest.pipe_tables import pipe_table
from memorybot.ingest.split import split_sections
from memorybot.storage.sql.passages import StoredPassage
from memorybot.types import Section
from tests.support.chat import write
from tests.support.provider import Reply

HEADER = ["Boat", "Fee"]
FEES = [[f"Boat {n}", f"${n}.50"] for n in range(1, 301)]


def tables_on(*pages: str) -> list[ProseTable]:
    pieces = split_sections("", [Section(text, place=f"page {n}") for n, text in enumerate(pages, 1)])
    stored = [StoredPassage(n, 1, n, one.location, one.context, one.text, None) for n, one in enumerate(pieces)]
    return prose_tables(Document(SourceName(1, "a", "a"), len(stored), lambda start, stop: stored[start:stop]))


def test_a_table_that_goes_on_over_pages_is_one() -> None:
    (table,) = tables_on(
        f"Moorings\n\n{pipe_table([HEADER, *FEES[:150]])}\n\n1",
        f"Moorings, continued\n\n{pipe_table([HEADER, *FEES[150:280]])}",
        pipe_table(FEES[280:], 0),
    )
    assert (table.sheet, table.caption, table.names, table.rows) == ("pages 1-3", "Moorings", HEADER, FEES)
    assert "page 2 begins at rowid 151 (after '1 Moorings, continued')" in table.typed().notes[-1]
    assert table.is_called("page 2")


def test_tables_with_text_between_them_or_other_columns_stay_apart() -> None:
    fees, other = pipe_table([HEADER, *FEES[:3]]), pipe_table([["Boat", "Length"], ["Tern", "7"]])
    tables = tables_on(f"{fees}\n\n{'The harbour is shut in winter. ' * 10}", f"{fees}\n\n{fees}", other)
    assert [table.sheet for table in tables] == ["page 1", "page 2", "page 2 (2)", "page 3"]


def test_a_model_lists_queries_and_counts_them(open_chat, home, provider) -> None:
    fuel = "Boat | Litres\n--|--:\nTern | **40**\nGull | 2"
    text = f"# Fees\n\n{pipe_table([HEADER, *FEES])}\n\n# Fuel\n\nTable 7: Diesel\n\n{fuel}\n\n```\n{fuel}\n```\n"
    write(home / "docs" / "harbour.md", text)
    calls = (
        ("list_sources", {"source": "harbour.md"}),
        ("query_table", {"source": "harbour.md", "sql": "SELECT SUM(Fee) FROM t"}),
        ("query_table", {"source": "harbour.md", "sql": "SELECT SUM(Fee) FROM t", "sheet": "fees"}),
        ("query_table", {"source": "harbour.md", "sql": "SELECT SUM(Litres) FROM t", "sheet": "Table 7"}),
        ("search", {"query": "fee", "exact": True}),
    )
    provider.say(Reply("", "tool_calls", calls=calls), "Done.")
    open_chat()("/sync", "Work it out.")
    outline, unnamed, fees, litres, counted = provider.results()
    assert "Fees (lines 1-304)" in outline
    assert outline.removesuffix("\n</lookup_result>").endswith(
        '"Fees" (300 rows: "Boat", "Fee")\n"Fuel" (2 rows under \'Table 7: Diesel\': "Boat", "Litres")'
    )
    assert 'has the tables "Fees" (300 rows' in unnamed
    assert "Fees, query on 300 rows" in fees
    assert "\n45300\n" in fees
    assert "\n42\n" in litres
    assert "occurs 1 time in" in counted
