import pytest

from memorybot.documents.tables import columns
from memorybot.documents.tables.columns import type_columns
from memorybot.documents.tables.totals import find_totals


def typed(*columns, separator=""):
    """The first of these columns, each given with bars between its cells."""
    return type_columns(list("abc"[: len(columns)]), [one.split("|") for one in columns], separator)[0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("7.654,25|1.000|3", [7654.25, 1000, 3]),
        ("$7,654.25|-$2|$-3.5|($1,000)|$(4)", [7654.25, -2, -3.5, -1000, -4]),
        ("7 654,25 €|7\u202f000\u00a0€|12,- €", [7654.25, 7000, 12]),
        ("CHF 7'654.25|CHF 1’000’000", [7654.25, 1_000_000]),
        ("₹9,87,654|12,34,56,789.5", [987_654, 123_456_789.5]),
        ("\u22124|5-|\u20136|+7||0", [-4, -5, -6, 7, None, 0]),
        ("12,5 %|-3%", [12.5, -3]),
        ("R$ 1.000.000|R$ 2.500", [1_000_000, 2500]),
        ("0.125|2.500|.5", [0.125, 2.5, 0.5]),
        ("1234,567|2,500", [1234.567, 2.5]),
        ("1.5E+03|2e-2", [1500, 0.02]),
        ("12 kg|3.5 kg", [12, 3.5]),
        ("9223372036854775807|1", [2**63 - 1, 1]),
        ("+12000000|-300", [12_000_000, -300]),
        ("１，２００．５|－３", [1200.5, -3]),
        ("١٢٫٥|٣", [12.5, 3]),
    ],
)
def test_numbers(cells, values):
    column = typed(cells)
    assert (column.values, column.column.type, column.is_doubtful) == (values, "number", False)


@pytest.mark.parametrize(
    "cells",
    [
        "00412|98103",
        "+4930123456|+48 601 234 567",
        "(020) 555-0100|555.010.0199|555-0123",
        "92233720368547758070|1",
        "12E45|13E46",
        "Room 12|Room 14",
        "12 A|12 B|14",
        "10²|1½",
        "A-1|A-2",
        "10.0.0.1|192.168.100.200",
        "1.2.10|1.3.11",
        "10-12|5-7",
        "Emma|Ulysses|Dune|1984",
        "9" * 5_000,
    ],
    ids=lambda cells: cells[:20],
)
def test_codes_stay_text(cells):
    assert typed(cells).values == cells.split("|")


@pytest.mark.parametrize(
    ("columns", "values", "note"),
    [
        (["4|k. A.|-|k. A.|k. A."], [4, None, None, None, None], "NULL in 4 cells without a number: 'k. A.' (3), '-'"),
        (["4.321|2.000"], [4.321, 2], "4.321 was read as 4.321, but could mean 4321"),
        (["4.321|20"], [4321, 20], "4.321 was read as 4321, but could mean 4.321"),
        (["4,321|2,000"], [4321, 2000], "ambiguous"),
        (["4.321|2.000", "0,5|1"], [4321, 2000], "follows the decimal comma"),
        (["4.321|2.000", "0,5|1", "0.5|1"], [4.321, 2], "ambiguous"),
        (["1,5|2.25"], [1.5, 2.25], "mixes decimal points and decimal commas"),
        (["$5|6 €"], [5, 6], "mixes units ($, €)"),
        (["5%|0.2"], [5, 0.2], "mixes units"),
        (["03/04/2024|05/06/2024"], ["2024-03-04", "2024-05-06"], "month first, but nothing in the file decides"),
        (["13/04/2024|04/14/2024"], ["2024-04-13", "2024-04-14"], "day first and with the month first"),
        (["2024-04-01|soon"], ["2024-04-01", None], "'soon' (1)"),
    ],
)
def test_a_guess_or_a_gap_is_noted(columns, values, note):
    column = typed(*columns)
    assert (column.values, column.is_doubtful) == (values, True)
    assert note in column.column.note


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("03/04/2024|25/4/24", ["2024-04-03", "2024-04-25"]),
        ("3/4/2024 1:05 PM|4/25/2024 12:00 AM", ["2024-03-04 13:05:00", "2024-04-25 00:00:00"]),
        ("03.04.2024|2024/4/5", ["2024-04-03", "2024-04-05"]),
        ("5 Sept 2024|March 1st, 2024|07-Feb-99", ["2024-09-05", "2024-03-01", "1999-02-07"]),
        ("2024-04-03T10:00:00Z", ["2024-04-03 10:00:00Z"]),
    ],
)
def test_dates(cells, values):
    column = typed(cells)
    assert (column.values, column.is_doubtful) == (values, False)


@pytest.mark.parametrize(
    ("numbers", "filled", "totals"),
    [
        ([[5, 7, 12]], [2, 2, 2], [2]),
        ([[33.33, 33.33, 33.33, 100.0], [1, 2, 3, 2]], [3, 3, 3, 3], [3]),
        ([[5, 7, 12, None]], [2, 2, 2, 1], [2]),
        ([[5, 7, 12, 1, 3, 4, 16]], [3, 3, 2, 3, 3, 2, 2], [2, 5, 6]),
        ([[1, 2, 3, 4, 5]], [2] * 5, []),
        ([[1, 2, 3], [9, 4, 6]], [3] * 3, []),
        ([[5, 5]], [2, 2], []),
        ([[0, 0, 0]], [2] * 3, []),
    ],
)
def test_totals(numbers, filled, totals):
    assert find_totals(numbers, filled) == totals


def test_a_no_break_space_in_text_is_a_space():
    assert typed("Ann\u00a0Lee||Bo Ray").values == ["Ann Lee", None, "Bo Ray"]


def test_a_table_too_large_to_hold_parsed_is_typed_like_any_other(monkeypatch):
    names, cells = ["Unclear", "Day", "Clear"], [["1.234", "2.500"], ["03/04/2026", "25/04/2026"], ["1,5", "2,25"]]
    usual = columns.type_columns(names, cells)
    monkeypatch.setattr(columns, "_MOST_CELLS_HELD", 2)
    assert columns.type_columns(names, cells) == usual
    assert list(usual[0].values) == [1234, 2500]
