import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot.errors import SourceError
from memorybot.ingest.readers import read

TABLE = [["Name", "Code", "Price"], ["Zoë", "007", "1,50"], ["Lee, Al", "01/02/2024", "2,00"]]
ROWS = ["Name: Zoë\nCode: 007\nPrice: 1,50", "Name: Lee, Al\nCode: 01/02/2024\nPrice: 2,00"]


def sections(text, encoding="utf-8"):
    return [(section.place, section.text) for section in read("a.csv", text.encode(encoding))]


def texts(text):
    return [text for _, text in sections(text)]


def written(rows, **options):
    file = io.StringIO()
    csv.writer(file, **options).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_keep_their_values_as_typed(separator, encoding):
    expected = [("row 2", ROWS[0]), ("row 3", ROWS[1])]
    assert sections(written(TABLE, delimiter=separator), encoding) == expected
    assert sections(f"sep={separator}\n" + written(TABLE, delimiter=separator), encoding) == expected


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "above",
    [
        [["Price list"]],
        [["Price list", "", ""], ["", "", ""]],
        [["Prices, spring"], ["By Al, Bo, Cy"], ["Net, in euros"], []],
        [["Price list"], ["Exported:", "2024-05-01"], []],
        [["Author", "Al", ""]],
    ],
)
def test_notes_above_the_header_get_a_section_of_their_own(separator, above):
    notes, *rows = sections(written(above + TABLE, delimiter=separator))
    assert rows == [(f"row {len(above) + 2}", ROWS[0]), (f"row {len(above) + 3}", ROWS[1])]
    assert all(cell in notes[1] for row in above for cell in row)


def test_rows_are_numbered_as_in_a_spreadsheet():
    assert sections('\nTitle\nNote\na,b\n"one\r\ntwo" ,x\n\n,\ny,z') == [
        ("rows 2-3", "Title\nNote"),
        ("row 5", "a: one\ntwo\nb: x"),
        ("row 8", "a: y\nb: z"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (",,\n\n", []),
        ("a,b\n", ["a, b"]),
        (",a,,b,\n,1,,2,\n", ["a: 1\nb: 2"]),
        ('a, b\nx, "y, z"\n', ["a: x\nb: y, z"]),
        (",a,a\n0,x,y\n", ["Column 1: 0\na: x\na (2): y"]),
        (",a\nx,y\n", ["Column 1: x\na: y"]),
        ("a,b\nx\nx,y,z\nx,y\n", ["a: x", "a: x\nb: y\nColumn 3: z", "a: x\nb: y"]),
        ("a,b\n1,2,3,4\n", ["a: 1\nb: 2\nColumn 3: 3\nColumn 4: 4"]),
        ("1,2\n3,4\n", ["Column 1: 1\nColumn 2: 2", "Column 1: 3\nColumn 2: 4"]),
        (",2024-01,2024-02\nRent,900,950", ["Column 1: Rent\n2024-01: 900\n2024-02: 950"]),
        ("Budget\n,1,2\nRent,900,950", ["Budget", "Column 1: Rent\n1: 900\n2: 950"]),
        (",1,2\nRent,paid,due\nGas,3,4", ["Column 1: Rent\n1: paid\n2: due", "Column 1: Gas\n1: 3\n2: 4"]),
        (",1,2\n,3,4\n", ["Column 2: 1\nColumn 3: 2", "Column 2: 3\nColumn 3: 4"]),
        ("Staff, May\na,b,c,d\nw,x,y,z\n", ["Staff, May", "a: w\nb: x\nc: y\nd: z"]),
        ("Town,2023\nRome,4\n", ["Town: Rome\n2023: 4"]),
        ("Name\nAl\nLee, Bo\nCy\n", ["Name: Al", "Name: Lee, Bo", "Name: Cy"]),
        ("Price\n1,50\n2,00\n", ["Price: 1,50", "Price: 2,00"]),
        ("Prices, net\na;b, EUR\nx;1,5\n", ["Prices, net", "a: x\nb, EUR: 1,5"]),
        ("a,tags\n1,x;y;z\n2,u;v;w\n", ["a: 1\ntags: x;y;z", "a: 2\ntags: u;v;w"]),
        ('a;b\nx;"1, 2\n3, 4\n5, 6"\n', ["a: x\nb: 1, 2\n3, 4\n5, 6"]),
        ('a,b\n5" nail,x\n', ['a: 5" nail\nb: x']),
    ],
)
def test_odd_shapes(text, expected):
    assert texts(text) == expected


@pytest.mark.parametrize("title", ["", "Players,,,\n"])
@pytest.mark.parametrize("shapes", ["-+-", "+-", "-+" * 20, "+--" * 13, "-++++" * 8])
def test_remarks_in_unnamed_columns_do_not_make_a_header(title, shapes):
    lines = {"-": "Ann,Red,,\n", "+": "Bob,Blue,captain,left\n"}
    rows = {"-": "Name: Ann\nTeam: Red", "+": "Name: Bob\nTeam: Blue\nColumn 3: captain\nColumn 4: left"}
    found = texts(title + "Name,Team,,\n" + "".join(lines[shape] for shape in shapes))
    assert found == ["Players"] * bool(title) + [rows[shape] for shape in shapes]


def test_a_very_long_cell_is_whole():
    cell = "many; words\n" * 100_000 + "end"
    assert texts(written([["a", "b"], ["x", cell]])) == [f"a: x\nb: {cell}"]


@pytest.mark.parametrize("rest", ["u,v\n", 'u,"v"\nw,x\n'])
def test_an_unclosed_quote_names_its_row(rest):
    with pytest.raises(SourceError, match="quote that opens in row 3 is not closed"):
        sections('a,b\n1,2\n3,"oops\n' + rest)


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text('ab1é ,;\t|"\n', max_size=8), min_size=3, max_size=3), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_csv_writes_comes_back(rows, separator, quoting):
    text = written([["x", "y", "z"], *rows], delimiter=separator, quoting=quoting)
    expected = [
        (f"row {number}", "\n".join(lines))
        for number, row in enumerate(rows, 2)
        if (lines := [f"{name}: {cell.strip()}" for name, cell in zip("xyz", row, strict=True) if cell.strip()])
    ]
    assert sections(text, "utf-8-sig") == (expected or [("row 1", f"{separator.strip()} ".join("xyz"))])
