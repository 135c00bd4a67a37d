import re
import zipfile
from io import BytesIO

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.readers import read

NAMESPACES = (
    f'{nsdecls("w", "m")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0")


def tag(name, *inside, **attributes):
    written = "".join(f' w:{key}="{value}"' for key, value in attributes.items())
    return f"<w:{name} {NAMESPACES}{written}>{''.join(inside)}</w:{name}>"


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, *properties):
    return tag("p", tag("pPr", *properties), run(text))


def field(code, result):
    begin, separate, end = (tag("r", tag("fldChar", fldCharType=mark)) for mark in ("begin", "separate", "end"))
    return begin + tag("r", tag("instrText", "IF")) + code + separate + result + end


def control(content, *properties):
    return tag("sdt", tag("sdtPr", *properties), tag("sdtContent", content))


def alternatives(new, old):
    versions = f'<mc:Choice Requires="v">{new}</mc:Choice><mc:Fallback>{old}</mc:Fallback>'
    return tag("r", f"<mc:AlternateContent>{versions}</mc:AlternateContent>")


def document_of(*blocks):
    document = docx.Document()
    for block in blocks:
        document.element.body.sectPr.addprevious(parse_xml(block))
    return document


def add_notes(document, kind, *texts):
    notes = [tag(kind, paragraph(text), id=number) for number, text in enumerate(texts, 1)]
    content_type = getattr(CONTENT_TYPE, f"WML_{kind.upper()}S")
    part = Part(PackURI(f"/word/{kind}s.xml"), content_type, tag(f"{kind}s", *notes).encode(), document.part.package)
    document.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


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


def test_each_distinct_header_and_footer_is_read_once():
    document = document_of(paragraph("Body"))
    for header, footer in [("Acme", "Private"), ("Acme", "2"), ("Annex", "")]:
        section = document.add_section()
        section.header.is_linked_to_previous = section.footer.is_linked_to_previous = False
        section.header.paragraphs[0].text = header
        section.footer.paragraphs[0].text = footer
    assert sections(document) == [((), "Body"), ("header", "Acme"), ("header", "Annex"), ("footer", "Private")]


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
        (b"", "damaged"),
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
