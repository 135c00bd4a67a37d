from datetime import date

import pytest

from tests.support.chat import write
from tests.support.mail import make_zip
from tests.support.provider import Reply
from tests.support.workbooks import Cell, bold, make_xlsx

EUROS = '#,##0.00 "€"'
SHEETS = {
    "Orders": [
        ["Orders, spring"],
        [],
        bold("Code", "Day", "Weight", "Price", "Tax", "Postage"),
        [Cell(731, "00000"), date(2026, 4, 3), 1.234, Cell(10.005, EUROS), Cell(0.07, "0%"), Cell(5, height=2)],
        [Cell(732, "00000"), Cell(46115.5, "d.m.yy"), 2.345, Cell(-0.5, EUROS), Cell(0.19, "0%")],
        [],
        bold("Carrier", "Days"),
        ["Post", 3],
    ],
    "_Costs": [["Item", "Cost"], ["Wax", 21]],
}


@pytest.fixture
def chat(open_chat, home):
    write(home / "docs" / "shop.xlsx", make_xlsx(SHEETS))
    chat = open_chat()
    chat("/sync")
    return chat


@pytest.fixture
def look_up(chat, provider):
    def look_up(name, *arguments):
        calls = tuple((name, {"source": "shop.xlsx", **more}) for more in arguments)
        provider.say(Reply("", "tool_calls", calls=calls), "Done.")
        chat("Work it out.")
        return provider.results()

    return look_up


def test_a_sheet_is_queried_by_its_saved_values(look_up):
    sums, row, below, hidden, unnamed = look_up(
        "query_table",
        {"sheet": "orders", "sql": "SELECT SUM(Weight), SUM(Price), SUM(Postage) FROM t WHERE Day = '2026-04-03'"},
        {"sheet": "Orders", "sql": "SELECT rowid, Code, Tax FROM t WHERE Code = '00732'"},
        {"sheet": "Orders rows 7-8", "sql": "SELECT * FROM t"},
        {"sheet": "_Costs (hidden)", "sql": "SELECT Cost FROM t"},
        {"sql": "SELECT 1"},
    )
    assert "shop.xlsx, Orders, query on 2 rows" in sums
    assert "\n3.579 | 9.505 | 5\n" in sums
    assert "ambiguous" not in sums
    assert 'Name another as sheet: "Orders rows 7-8"' in sums
    assert "\n5 | 00732 | 19\n" in row
    assert "is in %" in row
    assert "Carrier | Days\nPost | 3\n" in below
    assert "Cost\n21\n" in hidden
    assert "The sheet is hidden." in hidden
    assert "has the sheets Orders, Orders rows 7-8, _Costs" in unnamed


def test_sheets_are_listed_and_read(chat, look_up):
    (listed,) = look_up("list_sources", {})
    assert 'Sheet Orders, 2 rows:\n"Code" (text, such as \'00731\')\n"Day" (date' in listed
    assert "Sheet _Costs, 1 row:" in listed
    assert "Item: Wax" in chat("/read shop.xlsx _costs")
    row = chat("/read shop.xlsx Orders 5")
    assert "Orders, row 5" in row
    assert "00732" in row
    assert "00731" not in row
    assert "Carrier: Post" in chat("/read shop.xlsx Orders rows 7-8")
    assert "has the sheets Orders, _Costs (hidden)" in chat("/read shop.xlsx 5")


def test_the_only_sheet_with_rows_needs_no_name(chat, home, look_up):
    write(home / "docs" / "shop.xlsx", make_xlsx({"Cover": [["Costs of the shop"]], "Costs": SHEETS["_Costs"]}))
    chat("/sync")
    (result,) = look_up("query_table", {"sql": "SELECT Cost FROM t"})
    assert "Cost\n21\n" in result


def test_a_sheet_in_an_archive_is_found_by_its_own_name(chat, home, look_up):
    write(home / "shop.zip", make_zip({"old/shop.xlsx": make_xlsx(SHEETS)}))
    chat(f'/add-docs "{home / "shop.zip"}"')
    [result] = look_up("query_table", {"source": "shop.zip", "sheet": "Orders", "sql": "SELECT SUM(Weight) FROM t"})
    assert "\n3.579\n" in result
