import re
import struct
from datetime import date, datetime
from io import BytesIO

import pytest
import xlsxwriter
import xlwt

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.readers import read
from memorybot.ingest.readers.sheets import markup
from tests.support.workbooks import WRITERS, Cell, bold, make_xls, make_xlsx, ods_package, rewritten

ACCOUNTING = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'
FORMATTED = [
    (0.125, "0.0%", "12.5%"),
    (0.07, "0%", "7%"),
    (0.336, "0%", "33.6% (shown as 34%)"),
    (12, '0"%"', "12%"),
    (731, "00000", "00731"),
    (12345678, "000-00-0000", "012-34-5678"),
    (42, '"INV-"0', "INV-42"),
    (1234567, "#\\ ###\\ ##0", "1234567"),
    (1234.5, "$#,##0.00", "$1234.50"),
    (-1234.5, "#,##0.00 [$€-407];[Red]-#,##0.00 [$€-407]", "-1234.50 €"),
    (-12, ACCOUNTING, "-$12.00"),
    (0, ACCOUNTING, "$0"),
    (1234567, "#,##0,", "1234567 (shown as 1235)"),
    (4500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "4500 (shown as 4.5K)"),
    (2.675, "0.00", "2.675 (shown as 2.68)"),
    (3, '0 "days"', "3 days"),
    (1, '"Yes";;"No"', "1 (shown as Yes)"),
    (1.5, "# ?/8", "1.5"),
    (1.5e-7, "0.00E+00", "0.00000015"),
    (0.1 + 0.2, "General", "0.3"),
    (4006381333931, "General", "4006381333931"),
    (46037, "d mmm yy", "2026-01-15"),
    (46023, "mmm-yy", "2026-01"),
    (46037.5, "dd.mm.yyyy hh:mm", "2026-01-15 12:00"),
    (1, "yyyy-mm-dd", "1900-01-01"),
    (0.55, "h:mm AM/PM", "13:12"),
    (1.5, "[h]:mm", "36:00"),
    (1e12, "yyyy-mm-dd", "1000000000000"),
]


def sections(data, suffix="xlsx"):
    return [(", ".join([*one.headings, one.place]), one.text) for one in read(f"a.{suffix}", data)]


def texts(data, suffix="xlsx"):
    return [text for _, text in sections(data, suffix)]


@pytest.fixture(params=WRITERS)
def read_rows(request):
    """Reads one sheet in each format, and returns each section on one line, by its place."""

    def read_rows(*rows):
        found = sections(WRITERS[request.param]({"S": rows}), request.param)
        return {place.removeprefix("S, "): text.replace("\n", " | ") for place, text in found}

    return read_rows


def written(write, **options):
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        write(book, book.add_worksheet("S"))
    return file.getvalue()


def ods_rows(*rows, styles="", columns=""):
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return ods_package(f'<table:table table:name="S">{columns}{body}</table:table>', styles)


def ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


@pytest.mark.parametrize("suffix", WRITERS)
def test_rows_are_cited_by_sheet_and_number(suffix):
    orders = [
        ["Spring orders"],
        [],
        [None, "Code", "Due", "Paid", "Sum"],
        [None, "007", date(2026, 1, 15), True, 12],
        [],
        [None, "008", None, False, 0.5],
    ]
    data = WRITERS[suffix](
        {"Orders": orders, "Blank": [], "_Old": [["Item", "Due"], ["Wick", datetime(2025, 3, 4, 9)]]}
    )
    assert sections(data, suffix.upper()) == [
        ("Orders, row 1", "Spring orders"),
        ("Orders, row 4", "Code: 007\nDue: 2026-01-15\nPaid: TRUE\nSum: 12"),
        ("Orders, row 6", "Code: 008\nPaid: FALSE\nSum: 0.5"),
        ("_Old (hidden), row 2", "Item: Wick\nDue: 2025-03-04 09:00"),
    ]
    assert sections(data, "xls") == sections(data, "xlsm") == sections(data, "ods")


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_number_format_says_what_a_number_means(suffix):
    rows = [["V"], *([Cell(number, code)] for number, code, _ in FORMATTED)]
    assert texts(WRITERS[suffix]({"S": rows}), suffix) == [f"V: {text}" for _, _, text in FORMATTED]


def test_dates_that_count_from_1904_or_have_a_built_in_format():
    assert texts(make_xlsx({"S": [["Due"], [date(2026, 1, 15)]]}, date_1904=True)) == ["Due: 2026-01-15"]

    def write(book, sheet):
        sheet.write("A1", "V")
        for row, (number, built_in) in enumerate([(46037, 14), (46037, 31), (0.5, 9), (0.75, 20)], 1):
            sheet.write(row, 0, number, book.add_format({"num_format": built_in}))

    assert texts(written(write)) == ["V: 2026-01-15", "V: 2026-01-15", "V: 50%", "V: 18:00"]


def test_number_styles_and_repeats_in_ods():
    styles = """
    <number:number-style style:name="N1"><number:number number:min-integer-digits="5"/></number:number-style>
    <number:currency-style style:name="N2P"><number:currency-symbol/><number:number number:decimal-places="2"
        number:min-integer-digits="1"/></number:currency-style>
    <number:currency-style style:name="N2"><number:text>(</number:text><number:currency-symbol/><number:number
        number:decimal-places="2" number:min-integer-digits="1"/><number:text>)</number:text>
        <style:map style:condition="value()&gt;=0" style:apply-style-name="N2P"/></number:currency-style>
    <style:style style:name="code" style:family="table-cell" style:data-style-name="N1"/>
    <style:style style:name="cost" style:family="table-cell" style:data-style-name="N2"/>"""
    cells = [
        ods_cell("00731", 'office:value-type="float" office:value="731"'),
        ods_cell("(£1.234,50)", 'table:style-name="cost" office:value-type="currency" office:value="-1234.5"'),
        ods_cell("12,5 %", 'office:value-type="percentage" office:value="0.125" table:number-columns-repeated="2"'),
        ods_cell("36:30", 'office:value-type="time" office:time-value="PT36H30M00S"'),
        ods_cell("#DIV/0!", 'table:formula="of:=1/0" office:value-type="float" office:value="0"'),
        '<table:table-cell office:value-type="string"><office:annotation><dc:creator>Kim</dc:creator><text:p>Sure?'
        "</text:p></office:annotation><text:p>one</text:p><text:p>two</text:p></table:table-cell>",
        '<table:table-cell table:number-columns-repeated="16000"/>',
    ]
    columns = '<table:table-column table:default-cell-style-name="code"/>'
    data = ods_rows("".join(map(ods_cell, "ABCDEFG")), "".join(cells), styles=styles, columns=columns)
    blank = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row></table:table>'
    assert texts(rewritten(data, lambda xml: xml.replace("</table:table>", blank)), "ods") == [
        "A: 00731\nB: -£1234.50\nC: 12.5%\nD: 12.5%\nE: 36:30\nF: #DIV/0!\nG: one\ntwo [Comment by Kim: Sure?]"
    ]


def test_formulas_give_their_saved_values():
    def write(book, sheet):
        sheet.write_row("A1", ["Sum", "Zero", "Word", "Error"])
        for column, value in enumerate([253, 0, "late", "#DIV/0!"]):
            sheet.write_formula(1, column, "=X1", None, value)

    assert texts(written(write)) == ["Sum: 253\nZero: 0\nWord: late\nError: #DIV/0!"]


@pytest.mark.parametrize("saved", ["<v>0</v>", "<v></v>", ""])
def test_a_formula_that_was_never_worked_out_is_not_zero(saved):
    data = rewritten(
        make_xlsx({"S": [["N", "Twice"], [4, "=A2*2"]]}),
        lambda xml: xml.replace("<v>0</v></c></row>", f"{saved}</c></row>"),
    )
    assert texts(data) == ["N: 4\nTwice: =A2*2 (formula without a saved value)"]


def test_raised_and_struck_text_and_comments():
    def write(book, sheet):
        raised, struck = book.add_format({"font_script": 1}), book.add_format({"font_strikeout": True})
        sheet.write_row("A1", ["Count", "Price", "Unused"])
        sheet.write_rich_string("A2", "10", raised, "6", " or ", struck, "more")
        sheet.write("B2", 20, struck)
        sheet.write_comment("B2", "Kim:\nNow 25", {"author": "Kim"})
        sheet.write_comment("A9", "Check", {"author": "Kim"})

    assert sections(written(write)) == [
        ("S, row 1", "Count; Price; Unused"),
        ("S, row 2", "Count: 10^6 or ~~more~~\nPrice: ~~20~~ [Comment by Kim: Now 25]"),
        ("S, row 9", "[Comment by Kim: Check]"),
    ]
    book, file = xlwt.Workbook(), BytesIO()
    sheet = book.add_sheet("S")
    sheet.write_rich_text(0, 0, ["10", ("6", xlwt.easyfont("escapement superscript"))])
    book.save(file)
    assert texts(file.getvalue(), "xls") == ["Column 1: 10^6"]


def test_xlsx_as_other_programs_write_it():
    data = make_xlsx({"S": [["Name", "Due"], ["Zoë\rLee", date(2026, 1, 15)]]})
    changes = [
        lambda xml: xml.replace("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: xml.replace('Target="worksheets/sheet', 'Target="/xl/Worksheets/Sheet'),
        lambda xml: xml.replace("><v>46037</v>", ' t="d"><v>2026-01-15T00:00:00</v>'),
        lambda xml: xml.replace("<t>Name</t>", "<t>Name</t><rPh><t>namae</t></rPh>"),
        lambda xml: xml.replace('t="s"><v>0</v>', 't="inlineStr"><is><t>Name</t></is>'),
    ]
    for change in changes:
        assert (changed := rewritten(data, change)) != rewritten(data, str)
        assert sections(changed) == [("S, row 2", "Name: Zoë\rLee\nDue: 2026-01-15")]


def test_merged_cells_and_a_header_of_two_rows(read_rows):
    assert read_rows(
        [Cell("Sales", width=5)],
        [Cell("Region", height=2), Cell(2024, width=2), None, Cell(2025, width=2)],
        [None, "H1", "H2", "H1", "H2"],
        [Cell("North", height=2), 1, 2, 3, 4],
        [None, 5, None, Cell("closed", width=2)],
        [Cell("Overseas", width=5)],
    ) == {
        "row 1": "Sales",
        "row 4": "Region: North | 2024 H1: 1 | 2024 H2: 2 | 2025 H1: 3 | 2025 H2: 4",
        "row 5": "Region: North | 2024 H1: 5 | 2025 H1: closed | 2025 H2: closed",
        "row 6": "Region: Overseas",
    }


def test_a_merged_name_above_words_takes_no_row_of_data(read_rows):
    rows = read_rows([Cell("Name", width=2), None, "Town"], ["Ann", "Lee", "Hull"], ["Bo", "Ray", "York"])
    assert rows["row 2"] == "Name: Ann | Name (2): Lee | Town: Hull"


@pytest.mark.parametrize("header", [bold, lambda *names: names])
def test_a_table_below_another_has_its_own_header(read_rows, header):
    assert read_rows(
        header("Item", "Cost"),
        ["Wax", 5],
        [],
        ["Wick", "n/a"],
        ["Dye", 2],
        [],
        ["Staff"],
        header("Name", "Hours"),
        ["Ann", 30],
    ) == {
        "row 2": "Item: Wax | Cost: 5",
        "row 4": "Item: Wick | Cost: n/a",
        "row 5": "Item: Dye | Cost: 2",
        "row 7": "Staff",
        "row 9": "Name: Ann | Hours: 30",
    }


def test_a_first_row_of_data_is_no_header(read_rows):
    assert read_rows(["Rent", 1200], ["Food", 300])["row 1"] == "Column 1: Rent | Column 2: 1200"
    assert read_rows(["Client:", "Acme"], ["Total:", 500])["row 2"] == "Column 1: Total: | Column 2: 500"
    assert read_rows(["Size", 8, 10], ["Coat", 70, 60]) == {"row 2": "Size: Coat | 8: 70 | 10: 60"}
    assert read_rows(["Item", 2025, 2024], ["Coat", 70, 60]) == {"row 2": "Item: Coat | 2025: 70 | 2024: 60"}


def with_password(xls):
    """Put the record that announces encryption in the place of the second one."""
    at = xls.index(b"\x09\x08\x10\x00") + 20
    return xls[:at] + struct.pack("<H", 0x2F) + xls[at + 2 :]


def test_a_bad_workbook_is_named_with_its_cause():
    sheets = {"S": [["A"], [1]]}
    xlsx = make_xlsx(sheets)
    files = [
        (xlsx[:-100], "its end is missing"),
        (rewritten(xlsx, lambda xml: xml.replace("</sheetData>", "")), "damaged"),
        (rewritten(xlsx, lambda xml: xml.replace('Target="worksheets', 'Target="gone')), "gone/sheet1.xml is missing"),
        (make_xls(sheets)[:1500], "damaged"),
        (with_password(make_xls(sheets)), "protected by a password"),
        (b"", "empty"),
        (b"a\tb\n1\t2\n", "plain text"),
        (b"<table><tr><td>1</td></tr></table>", "web page"),
        (b'<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Table/></Workbook>', "Excel 2003"),
    ]
    for data, cause in files:
        with pytest.raises(SourceError, match=cause):
            sections(data, "xls")


def test_a_workbook_that_expands_past_the_limits_is_refused_before_its_first_row(monkeypatch):
    def repeated(text, columns, rows):
        data = ods_rows(ods_cell(text, f'office:value-type="string" table:number-columns-repeated="{columns}"'))
        row = f'<table:table-row table:number-rows-repeated="{rows}">'
        return rewritten(data, lambda xml: xml.replace("<table:table-row>", row))

    for data, limit in [
        (repeated("x", 10**9, 1), "5,000,000 cells"),
        (repeated("x", 1000, 10**6), "5,000,000 cells"),
        (repeated("x" * 30_000, 1, 10**6), "100,000,000 characters"),
    ]:
        with pytest.raises(SourceError, match=f"over the limit of {limit} for a workbook"):
            next(read("a.ods", data))
    monkeypatch.setattr(markup, "_TAGS_HELD", markup._TAGS_HELD._replace(usual=5_000))
    padded = rewritten(make_xlsx({"S": [["A"]]}), lambda xml: xml.replace("</row>", "<c/>" * 10_000 + "</row>"))
    with pytest.raises(SourceError, match="5,000 tags and attributes in one row"):
        next(read("a.xlsx", padded))
    with pytest.raises(SourceError, match="1,000 cells"):
        next(read("a.xlsx", padded, Limits(max_reading_mb=0.4)))


def test_a_far_cell_and_a_vast_merge_cost_little():
    def write(book, sheet):
        sheet.write_column("A1", ["Name", "Ann"])
        sheet.write("XFD1048576", "end")

    merge = '</sheetData><mergeCells><mergeCell ref="A2:XFD1048575"/></mergeCells>'
    data = rewritten(written(write), lambda xml: xml.replace("</sheetData>", merge))
    assert sections(data) == [("S, row 2", "Name: Ann"), ("S, row 1048576", "Column 16384: end")]
