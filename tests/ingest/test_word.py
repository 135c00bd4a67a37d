import re
import zipfile
from io import BytesIO

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.readers import read
from tests.support.office import (
    add_notes,
    alternatives,
    control,
    document_of,
    field,
    lines_of,
    paragraph,
    run,
    saved,
    tag,
)

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0")


def sections(document):
    return [(section.place or section.headings, section.text) for section in read("a.DOCX", saved(document))]


def test_sections_follow_the_heading_path():
    document = docx.Document()
    document.add_paragraph("Draft")
    document.add_heading("Greenhouse", 0)
    document.add_heading("Care", 1)
    document.add_paragraph("Daily.")
    document.add_heading("Water", 3)
    document.add_heading("", 1)
    document.add_paragraph("Rain only.")
    document.add_heading("Empty", 2)
    document.add_heading("Heat", 1)
    assert sections(document) == [
        ((), "Draft"),
        (("Greenhouse", "Care"), "Greenhouse\n\nCare\n\nDaily."),
        (("Greenhouse", "Care", "Water"), "Water\n\nRain only."),
        (("Greenhouse", "Care", "Empty"), "Empty"),
        (("Greenhouse", "Heat"), "Heat"),
    ]


@pytest.mark.parametrize(
    ("style", "own", "path"),
    [
        (tag("name", val="heading 2"), "", ("Top", "Next")),
        (tag("name", val="Überschrift 1") + tag("pPr", tag("outlineLvl", val=0)), "", ("Next",)),
        (tag("name", val="Clause") + tag("basedOn", val="Heading2"), "", ("Top", "Next")),
        (tag("name", val="Plain"), tag("outlineLvl", val=1), ("Top", "Next")),
        (tag("basedOn", val="Heading1") + tag("pPr", tag("outlineLvl", val=9)), "", ("Top",)),
        (tag("name", val="Author") + tag("basedOn", val="Title"), "", ("Top",)),
        (tag("basedOn", val="Eigen"), "", ("Top",)),
    ],
    ids=["localised id", "localised name", "based on", "own level", "body level", "based on title", "based on itself"],
)
def test_what_makes_a_heading(style, own, path):
    document = document_of(
        paragraph("Top", tag("pStyle", val="Heading1")), paragraph("Next", tag("pStyle", val="Eigen"), own)
    )
    document.styles.element.append(parse_xml(tag("style", style, type="paragraph", styleId="Eigen")))
    assert sections(document)[-1][0] == path


def test_tables_are_read_in_place_with_merged_cells_repeated():
    document = docx.Document()
    document.add_paragraph("Before")
    table = document.add_table(4, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    table.cell(0, 2).text = "Two\nlines"
    table.cell(0, 2).add_paragraph("and more")
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Tall"
    table.cell(1, 2).text = "7"
    table.cell(2, 1).text = "8"
    inner = table.cell(2, 2).add_table(2, 2)
    for index, text in enumerate("abcd"):
        inner.cell(*divmod(index, 2)).text = text
    document.add_paragraph("After")
    rows = [
        "| Wide | Wide | Two lines / and more |",
        "| --- | --- | --- |",
        "| Tall | | 7 |",
        r"| Tall | 8 | (a \| b; c \| d) |",
    ]
    assert sections(document) == [((), "\n".join(["Before\n", *rows, "\nAfter"]))]


def test_deleted_rows_go_and_rows_in_content_controls_stay():
    deleted = tag("tr", tag("trPr", tag("del")), tag("tc", paragraph("Gone")))
    kept = control(tag("tr", tag("tc", paragraph("a")), control(tag("tc", paragraph("b")))))
    assert sections(document_of(tag("tbl", deleted, kept), control(paragraph("Block")))) == [((), "a | b\n\nBlock")]


def test_notes_follow_the_text_that_refers_to_them():
    def mark(kind, number):
        return tag("r", tag(f"{kind}Reference", id=number))

    document = document_of(
        tag("p", tag("pPr", tag("pStyle", val="Heading1")), run("Costs"), mark("footnote", 1)),
        tag("p", run("It is 40"), mark("endnote", 1), run(" euros."), tag("del", mark("footnote", 2))),
        tag("tbl", tag("tr", tag("tc", tag("p", run("Cell"), mark("footnote", 3))))),
    )
    add_notes(document, "footnote", "Net.", "Withdrawn.", "Rounded.")
    add_notes(document, "endnote", "In 2020.")
    assert sections(document) == [
        (("Costs",), "Costs\n\nFootnote: Net.\n\nIt is 40 euros.\n\nEndnote: In 2020.\n\nCell\n\nFootnote: Rounded.")
    ]


def test_text_boxes_are_read_once():
    box = tag("txbxContent", paragraph("Boxed"), paragraph("twice"))
    old = tag("pict", f"<v:shape><v:textbox>{box}</v:textbox></v:shape>")
    document = document_of(
        tag("p", run("An"), alternatives(tag("drawing", box), old), run("chor")), tag("p", tag("r", old))
    )
    assert sections(document) == [((), "Anchor\n\nBoxed\n\ntwice\n\nBoxed\n\ntwice")]


def test_a_shape_from_a_slide_is_read():
    shape = f"<a:txBody {nsdecls('a')}><a:p><a:r><a:t>Pasted</a:t></a:r></a:p></a:txBody>"
    assert sections(document_of(tag("p", tag("r", tag("drawing", shape))))) == [((), "Pasted")]


def test_each_distinct_header_and_footer_is_read_once():
    document = document_of(paragraph("Body"))
    for header, footer in [("Acme", "Private"), ("Acme", "2"), ("Annex", "")]:
        section = document.add_section()
        section.header.is_linked_to_previous = section.footer.is_linked_to_previous = False
        section.header.paragraphs[0].text = header
        section.footer.paragraphs[0].text = footer
    assert sections(document) == [((), "Body"), ("header", "Acme"), ("header", "Annex"), ("footer", "Private")]


def styled(text, *properties):
    return tag("r", tag("rPr", *properties), tag("t", text))


def form_field(data, code="FORM"):
    begin = tag("fldChar", tag("ffData", data), fldCharType="begin")
    return tag("r", begin) + tag("r", tag("instrText", code)) + tag("r", tag("fldChar", fldCharType="end"))


def math(name, *inside):
    parts = (part if part.startswith("<") else f"<m:r><m:t>{part}</m:t></m:r>" for part in inside)
    return f"<m:{name}>{''.join(parts)}</m:{name}>"


RAISED, LOWERED = tag("vertAlign", val="superscript"), tag("vertAlign", val="subscript")
INLINE = {
    "insertion": (tag("ins", run("new")), "new"),
    "deletion": (tag("del", tag("r", tag("delText", "old"), tag("tab"))), ""),
    "deleted insertion": (tag("ins", tag("del", run("old"))), ""),
    "move": (tag("moveFrom", run("from")) + tag("moveTo", run("to")), "to"),
    "hyperlink": (tag("hyperlink", run("link"), anchor="top"), "link"),
    "content control": (control(run("filled")), "filled"),
    "empty content control": (control(run("Click here"), tag("showingPlcHdr")), ""),
    "simple field": (tag("fldSimple", run("May"), instr="DATE"), "May"),
    "nested field": (field(field("", run("operand")), run("result")), "result"),
    "tab and breaks": (tag("r", tag("tab"), tag("br"), tag("cr")), "\t\n\n"),
    "hyphens": (run("K") + tag("r", tag("noBreakHyphen")) + run("44") + tag("r", tag("softHyphen")), "K-44"),
    "hidden": (tag("r", tag("rPr", tag("vanish")), tag("t", "hidden")), ""),
    "unhidden": (tag("r", tag("rPr", tag("vanish", val=0)), tag("t", "shown")), "shown"),
    "emoji": (alternatives("", tag("t", "🌱")), "🌱"),
    "struck": (styled("40", tag("dstrike")), "~~40~~"),
    "exponent in two runs": (run("10") + styled("–", RAISED) + styled("12", RAISED), "10^-12"),
    "raised by position": (run("2") + styled("8", tag("position", val=8)), "2^8"),
    "subscripts": (run("CO") + styled("2", LOWERED) + run(" 101") + styled("2", LOWERED), "CO2 101_2"),
    "ordinal": (run("3") + styled("rd", RAISED), "3rd"),
    "typed fraction": (run("2") + styled("1", RAISED) + run("/") + styled("4", LOWERED), "2 1/4"),
    "symbol font": (run("5 ") + styled("m", tag("rFonts", ascii="Symbol")) + run("g"), "5 μg"),
    "symbol": (tag("r", tag("sym", font="Wingdings", char="F0FE")), "☒"),
    "symbol field": (tag("fldSimple", instr=r"SYMBOL 179 \f &quot;Symbol&quot;"), "≥"),
    "ticked field": (form_field(tag("checkBox", tag("default", val=0), tag("checked"))), "☒"),
    "ticked by default": (form_field(tag("checkBox", tag("default", val=1))), "☒"),
    "unticked field": (form_field(tag("checkBox", tag("default", val=1), tag("checked", val=0))), "☐"),
    "drop-down": (form_field(tag("ddList", tag("result", val=1), *(tag("listEntry", val=v) for v in "AB"))), "B"),
    "ticked control": (control(run("x"), '<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>'), "☒"),
    "unticked control": (control(run("x"), '<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>'), "☐"),
    "mixed number": (run("2") + math("oMath", math("f", math("num", "3"), math("den", "4"))), "2 3/4"),
    "sum over a product": (math("oMath", math("f", math("num", "a+b"), math("den", "2c"))), "(a+b)/(2c)"),
    "cube root": (math("oMath", math("rad", math("deg", "3"), math("e", "27"))), "(27)^(1/3)"),
    "base before an equation": (run("10") + math("oMath", math("sSup", math("e", ""), math("sup", "9"))), "10^9"),
    "equation field": (run("1") + form_field("", r"EQ \f(1,\r(2))"), "1 1/(√(2))"),
    "equation field with decimal commas": (form_field("", r"EQ \f(1,5;3)"), "1,5/3"),
    "reading aid in a field": (form_field("", r"EQ \* jc2 \o\ad(\s\up 9(やま),山)") + run("へ"), "山へ"),
    "object": (tag("r", tag("object", '<o:OLEObject ProgID="Equation.3"/>')), "[Embedded object, not read]"),
    "equation": ("<m:oMath><m:r><m:t>x=1</m:t></m:r></m:oMath>", "x = 1"),
}


@pytest.mark.parametrize("case", INLINE)
def test_inside_a_paragraph(case):
    xml, expected = INLINE[case]
    tab_stop = tag("pPr", tag("tabs", tag("tab", val="left", pos=720)))
    assert sections(document_of(tag("p", tab_stop, run("["), xml, run("]")))) == [((), f"[{expected}]")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (OLE + "EncryptedPackage".encode("utf-16-le"), "protected by a password"),
        (OLE + "WordDocument".encode("utf-16-le"), r"old \.doc format"),
        (saved(docx.Document())[:5000], "damaged"),
        (b"", "It is empty"),
    ],
    ids=["password", "old", "cut short", "empty"],
)
def test_an_unreadable_file_names_its_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        list(read("a.docx", data))


def test_strict_open_xml_is_read():
    strict = BytesIO()
    with zipfile.ZipFile(BytesIO(saved(document_of(paragraph("Strict"))))) as old, zipfile.ZipFile(strict, "w") as new:
        for name in old.namelist():
            usual = rb"schemas.openxmlformats.org/(officeDocument|wordprocessingml)/2006"
            new.writestr(name, re.sub(usual, rb"purl.oclc.org/ooxml/\1", old.read(name)))
    assert [section.text for section in read("a.docx", strict.getvalue())] == ["Strict"]


def test_the_unpacked_size_is_limited():
    document_of(paragraph("x" * 1_000_000)).save(file := BytesIO())
    with pytest.raises(SourceError, match="limit of 1 MB for an unpacked archive"):
        list(read("a.docx", file.getvalue(), Limits(max_unpacked_mb=1)))


def lines(document):
    return lines_of("a.docx", saved(document))


def item(text, depth, number=90, *properties):
    return paragraph(text, tag("numPr", tag("ilvl", val=depth), tag("numId", val=number)), *properties)


def with_lists(document):
    """Add list 90, list 91 that goes on with it, and list 92 that restarts it at 7."""
    forms = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("upperRoman", "%4")]
    levels = [
        tag("lvl", tag("start", val=1), tag("numFmt", val=form), tag("lvlText", val=text), ilvl=depth)
        for depth, (form, text) in enumerate(forms)
    ]
    use, restart = tag("abstractNumId", val=90), tag("lvlOverride", tag("startOverride", val=7), ilvl=0)
    uses = [tag("num", use, numId=90), tag("num", use, numId=91), tag("num", use, restart, numId=92)]
    for xml in [tag("abstractNum", *levels, abstractNumId=90), *uses]:
        document.part.numbering_part.element.append(parse_xml(xml))
    return document


def test_automatic_numbers_count_on_restart_and_pass_over_deleted_items():
    deleted = item("", 1, 90, tag("rPr", tag("del")))
    items = [item("a", 0), item("b", 1), deleted, item("c", 1), item("d", 2), item("e", 3), paragraph("f")]
    items += [item("g", 0, 91), tag("tbl", tag("tr", tag("tc", item("h", 1)))), item("i", 0, 92), item("j", 1, 92)]
    assert lines(with_lists(document_of(*items))) == [
        *["1. a", "1.1 b", "1.2 c", "(a) d", "I e", "f"],
        *["2. g", "2.1 h", "7. i", "7.1 j"],
    ]


def test_a_heading_numbered_by_its_style_is_cited_with_its_number():
    headings = [paragraph(text, tag("pStyle", val="Clause")) for text in ("Rent", "Notice")]
    document = with_lists(document_of(*headings, item("Unnumbered", 0, 0, tag("pStyle", val="Clause"))))
    inside = tag("basedOn", val="Heading1") + tag("pPr", tag("numPr", tag("numId", val=90)))
    document.styles.element.append(parse_xml(tag("style", inside, type="paragraph", styleId="Clause")))
    assert [path for path, _ in sections(document)] == [("1. Rent",), ("2. Notice",), ("Unnumbered",)]


def test_comments_and_struck_sentences_are_marked_one_by_one():
    document = docx.Document()
    old = document.add_paragraph().add_run("No dogs. No cats.")
    old.font.strike = True
    document.add_comment(old, "Too harsh.\nAsk first.", author="Editor")
    assert lines(document) == [
        "~~No dogs.~~ ~~No cats.~~",
        "[Comment by Editor: Too harsh.]",
        "[Comment by Editor: Ask first.]",
    ]


def test_notes_say_what_they_belong_to_where_that_is_unclear():
    first, second, third = (tag("r", tag("footnoteReference", id=number)) for number in (1, 2, 3))
    head = tag("tr", tag("tc", paragraph("Item")), tag("tc", paragraph("Price")))
    row = tag("tr", tag("tc", paragraph("Oil")), tag("tc", tag("p", run("9"), third)))
    document = document_of(tag("p", run("Rent is 40"), first, run(" and the fee is 5"), second), tag("tbl", head, row))
    add_notes(document, "footnote", "Net.", "Gross.", "A litre.")
    assert lines(document) == [
        "Rent is 40 and the fee is 5",
        'Footnote after "Rent is 40": Net.',
        'Footnote after "the fee is 5": Gross.',
        "| Item | Price |",
        "| Oil | 9 |",
        "(Oil, Price) Footnote: A litre.",
    ]


def test_a_header_in_two_rows_becomes_one_and_a_late_row_keeps_its_columns():
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Site"
    table.cell(0, 1).merge(table.cell(0, 2)).text = "2025"
    for row, column, text in [(1, 1, "Q1"), (1, 2, "Q2"), (2, 0, "North"), (2, 2, "8")]:
        table.cell(row, column).text = text
    late = tag("tr", tag("trPr", tag("gridBefore", val=2)), tag("tc", paragraph("9")))
    document.element.body.tbl_lst[0].append(parse_xml(late))
    assert lines(document) == ["| Site | 2025 Q1 | 2025 Q2 |", "| North | | 8 |", "| | | 9 |"]


def test_a_file_that_only_wraps_another_says_how_to_convert_it():
    with pytest.raises(SourceError, match="yet to convert"):
        lines(document_of(tag("altChunk")))
