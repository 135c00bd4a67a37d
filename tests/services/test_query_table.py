import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from memorybot import events
from memorybot.documents.tables import query
from memorybot.ingest import readers
from memorybot.types import Header, Row, Section
from tests.conftest import ROOT
from tests.support.chat import files_holding, write
from tests.support.provider import KEY, Reply, call

SALES = """Sales, spring

Code;Item;Amount;Day
00731;Trowel;1.234,50 €;03.04.2024
00732;Rake;0,10 €;2024-04-20
00733;Hose;n/a;
00734;Seeds;(0,20 €);1 May 2024
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def chat(open_chat, home):
    write(home / "docs" / "sales.csv", SALES)
    chat = open_chat()
    chat("/sync")
    return chat


@pytest.fixture
def select(chat, provider):
    """Runs statements as the lookups of one turn, and returns their results."""

    def select(*statements, source="sales.csv", **more):
        calls = tuple(("query_table", {"source": source, "sql": sql, **more}) for sql in statements)
        provider.say(Reply("", "tool_calls", calls=calls), "Done.")
        chat("Work it out.")
        return provider.results() if len(statements) > 1 else provider.results()[0]

    return select


def drop_stored_tables(home):
    """Leave only the passages, as the first format has them."""
    with closing(sqlite3.connect(home / "db" / "default" / "record.sqlite")) as record, record:
        record.execute("DELETE FROM source_tables")


def test_a_result_is_cited_and_opens_with_its_sql(chat, provider):
    provider.say(call("query_table", source="sales.csv", sql="SELECT SUM(Amount) FROM t"), "It is 1234.4 [1].")
    shown = chat("/cc 1", "Zzz?")
    (result,) = provider.results()
    number = result.partition("] sales.csv, query on 4 rows")[0].rpartition("[")[2]
    assert "Querying sales.csv" in shown
    assert "SUM(Amount)\n1234.4\n(1 row.)" in result
    assert "NULL in 1 cell without a number: 'n/a'" in result
    assert "SELECT SUM(Amount) FROM t" in chat(f"/open {number}")


def test_types_and_the_cells_as_written(select):
    rows, dated, written, noise, window = select(
        "SELECT rowid, * FROM t WHERE Amount > 1 OR Amount IS NULL",
        "SELECT COUNT(*), MAX(Amount) FROM t WHERE Day BETWEEN '2024-04-10' AND '2024-05-01';",
        "SELECT Item FROM t JOIN raw ON raw.rowid = t.rowid WHERE raw.Amount = 'n/a'",
        "SELECT 1234.6 - Amount, Amount * 1.1 FROM t WHERE Code = '00731'",
        "SELECT SUM(Amount) OVER (ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) AS s FROM t",
    )
    assert "4 | 00731 | Trowel | 1234.5 | 2024-04-03\n6 | 00733 | Hose | NULL | NULL\n" in rows
    assert "\n2 | 0.1\n" in dated
    assert "\nHose\n" in written
    assert "\n0.1 | 1357.95\n" in noise
    assert "\nNULL\n1234.5\n1234.6\n0.1\n" in window


def test_a_long_sum_is_exact(select):
    tenths = "SELECT SUM(x), SUM(x) = 0 FROM (SELECT iif(i > 9000, -900, 0.1) AS x FROM n LIMIT 9001)"
    assert "\n0 | 1\n" in select(ENDLESS + tenths)


def test_a_wrong_query_gets_its_cause_and_the_columns(select, tmp_path):
    causes = {
        'SELECT SUM("Amont") FROM t': "no such column: Amont",
        "SELECT SUM(Item) FROM t": "met the text 'Trowel'",
        "SELECT 1; SELECT 2": "one statement",
        "DELETE FROM t": "Only a SELECT",
        "WITH x AS (SELECT 1) UPDATE t SET Item = 1": "Only a SELECT",
        "ATTACH 'other.db' AS other": "Only a SELECT",
        "VACUUM INTO 'other.db'": "Only a SELECT",
        "PRAGMA query_only = OFF": "Only a SELECT",
        "SELECT load_extension('other')": "not authorized",
        "SELECT zeroblob(900000000)": "limit of 20 MB",
        ENDLESS + "SELECT zeroblob(5000000) || i AS b FROM n ORDER BY b": "limit of 256 MB",
    }
    for result, cause in zip(select(*causes), causes.values(), strict=True):
        assert cause in result
        assert '"Amount" (number, such as 1234.5)' in result
    assert not (tmp_path / "other.db").exists()


@pytest.fixture
def processes(monkeypatch):
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started


def test_a_slow_query_ends_at_the_limit_or_with_its_turn(chat, select, provider, processes, monkeypatch):
    provider.say(call("query_table", source="sales.csv", sql=ENDLESS + "SELECT MAX(i) FROM n"))
    with closing(chat.session.handle("Count for ever.")) as turn:
        next(event for event in turn if event == events.Progress("Running the query"))
        assert processes[-1].poll() is None
    assert processes[-1].returncode is not None
    monkeypatch.setattr(query, "MOST_SECONDS", 0.2)
    assert "limit of 0.2 seconds" in select(ENDLESS + "SELECT MAX(i) FROM n")
    assert processes[-1].returncode is not None


def test_a_cut_result_fits_and_says_how_to_go_on(select):
    many, wide = select(ENDLESS + "SELECT i, hex(i * 1e9) FROM n", "SELECT hex(zeroblob(9000)) AS h")
    shown = int(many.partition("OFFSET ")[2].partition(",")[0])
    assert f"the first {shown:,} of more than 1,000 rows" in many
    assert (f"\n{shown} | " in many, f"\n{shown + 1} | " in many) == (True, False)
    assert "0…\n(1 row. Cells that end in … are cut" in wide


def test_odd_headers_ragged_rows_and_a_total(chat, select):
    write(Path("odd.tsv"), 'name\tName\t\trowid\tSum "net"\na\tb\tc\t7\t5\nd\t\t\t\t6\textra\ne\nİcmal\t\t\t\t11\n')
    chat("/docs odd.tsv")
    result = select('SELECT *, "Sum ""net""" + 1 AS more FROM t', source="odd.tsv")
    assert 'name | Name (2) | Column 3 | rowid | Sum "net" | Column 6 | more\na | b | c | 7 | 5 | NULL | 6\n' in result
    assert "Row 5 ('İcmal') equals the sum" in result
    assert "WHERE _rowid_ <> 5" in result
    assert "header is shorter than 1 row (3)" in result


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("Item,Price\nA,1\nB,5\nC,2\nSource: the till\n", "Row 5 ('Source: the till') has fewer values"),
        ("Mass,Length\nkg,m\n1,9\n5,3\n2,4\n", "Row 2 ('kg') has fewer values"),
        ("2024-05-01,Rent,900\n2024-05-02,Gas,40\n", "t lacks its first row"),
    ],
)
def test_a_row_that_is_unlike_the_rest_is_named(chat, select, rows, note):
    chat(f"/docs {write(Path('odd.csv'), rows)}")
    assert note in select("SELECT COUNT(*) FROM t", source="odd.csv")


def test_a_restored_backup_has_the_table(chat, run, tmp_path):
    run("backup", "copy.zip")
    shutil.unpack_archive("copy.zip", tmp_path / "restored")
    with closing(sqlite3.connect(tmp_path / "restored" / "db" / "default" / "record.sqlite")) as record:
        assert record.execute("SELECT row_count FROM source_tables").fetchall() == [(4,)]


def test_the_outline_has_the_columns(chat, provider, select, handbook):
    provider.say(call("list_sources", source="sales.csv"), "Done.")
    chat("/sync", "Which columns?")
    assert "sales.csv: csv, 4 rows" in provider.results()[0]
    assert "\"Code\" (text, such as '00731')" in provider.results()[0]
    assert "4 rows" in chat("/sources")
    assert "handbook.md is not a table" in select("SELECT 1", source="handbook.md")


def test_the_table_follows_its_source(chat, select, home):
    write(home / "docs" / "sales.csv", f"Item,Amount\n{KEY},2\n")
    chat("/sync")
    assert "\n[key] | 2\n" in select("SELECT * FROM t")
    assert files_holding(home / "db", KEY) == []
    write(home / "docs" / "sales.csv", "Item,Amount\n")
    chat("/sync")
    assert "Item | Amount\n(0 rows.)" in select("SELECT * FROM t")
    chat("/remove sales.csv")
    with closing(sqlite3.connect(home / "db" / "default" / "record.sqlite")) as record:
        assert record.execute("SELECT COUNT(*) FROM source_tables").fetchone() == (0,)


@pytest.mark.slow
def test_an_attached_file(run, provider):
    provider.say(call("query_table", source="a.csv", sql="SELECT AVG(Amount) * 3 FROM t"), "Done.")
    run("ask", "-f", write(Path("a.csv"), SALES), "The mean?")
    assert "\n1234.4\n" in provider.results()[0]


def test_a_source_with_several_tables(chat, select, monkeypatch):
    def read(*_):
        for sheet, value in (("May", "1"), ("June", "2")):
            yield Section(f"n: {value}", (sheet,), "row 2", row=Row(Header(("n",), sheet), 2, (value,)))

    monkeypatch.setattr(readers, "read", read)
    chat(f"/docs {write(Path('book.txt'), 'sheets')}")
    assert "has the sheets May, June" in select("SELECT n FROM t", source="book.txt")
    assert "June, query on 1 row\nSQL: SELECT n FROM t\nn\n2\n" in select(
        "SELECT n FROM t", source="book.txt", sheet="june"
    )


def test_a_home_of_the_first_format(home, open_chat, provider):
    shutil.unpack_archive(ROOT / "tests" / "homes" / "format-1.zip", home)
    provider.say(call("query_table", source="prices.csv", sql="SELECT item, price * 2 FROM t"), "Done.")
    open_chat(store="shop")("What do two cost?")
    assert "\nTrowel | 9\n" in provider.results()[0]


LONG = " ".join(f"Sentence {number} is here." for number in range(150))


@pytest.mark.parametrize(
    "content",
    [
        SALES,
        "Report: May\nName,Team,Pay,Bonus\nAl,,1,\n,Red,2,\nCy,Blue,,4\nDi,Red,5,6\n",
        'Name,Notes,Pay\nAl,"Name: Bo\nName: Cy\nPay: 900",1\nDi,"Call\nRe: rent",2\nEd,Pay: 7,3\nFay,"a\n\nb",4\n',
        f"Name,Notes,No. of items\nAl,{LONG},1\nBo,short,2\nCy,{'x' * 3_000},3\n",
        "Q1: Age,Q1: Town,Price: net\n33,Rome,5\n44,Oslo,6\n",
    ],
    ids=["title", "sparse", "multi-line", "split", "colons"],
)
@pytest.mark.slow
def test_passages_alone_give_the_same_rows(chat, select, home, content):
    chat(f"/docs {write(Path('old.csv'), content)}")
    Path("old.csv").unlink()
    stored = select("SELECT rowid, * FROM t", source="old.csv")
    drop_stored_tables(home)
    recovered = select("SELECT rowid, * FROM t", source="old.csv")
    assert recovered.partition("SQL:")[2].partition(" rows.")[0] == stored.partition("SQL:")[2].partition(" rows.")[0]
    assert " rows." in stored
