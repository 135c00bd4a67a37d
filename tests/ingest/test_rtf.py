import pytest

from memorybot.ingest.readers import read
from tests.support.office import lines_of, rich_text


def lines(body):
    return lines_of("a.rtf", rich_text(body))


def field(code, form="", result=""):
    return r"{\field{\*\fldinst " + code + (form and r"{\*\formfield{" + form + "}}") + r"}{\fldrslt " + result + "}}"


CASES = {
    "code pages": (r"\'80 {\f2 \'c4\'e0} {\f3 \'95\\} \'e9", ["€ Да 表 é"]),
    "unicode": (r"\u8364? {\uc2\u26085\'93\'fa}\uc0\u-10180\u-8399 !", ["€ 日🌱!"]),
    "escapes": (r"\{a\\b\}\emdash c", [r"{a\b}—c"]),
    "symbol font": (r"5 {\f1 m}g", ["5 μg"]),
    "scripts": (r"10{\super -6} 11\sub 2\nosupersub  2{\up6 8}", ["10^-6 11_2 2^8"]),
    "struck": (r"\strike 40\strike0  55", ["~~40~~ 55"]),
    "deleted and hidden": (r"5{\deleted 0}{\v 1}{\revised 2}", ["52"]),
    "equation": (r"{\mmath{\*\moMath{\mf{\mnum{\mr 1}}{\mden{\mr 2}}}}{\mmathPict{\pict 00ff}}}", ["1/2"]),
    "equation field": (field(r"EQ \\f(3,4)"), ["3/4"]),
    "link": (field('HYPERLINK "x"', result="here"), ["here"]),
    "ticked": (field("FORMCHECKBOX", r"\fftype1\ffres25\ffdefres1"), ["☒"]),
    "unticked": (field("FORMCHECKBOX", r"\fftype1\ffres0\ffdefres1"), ["☐"]),
    "no state": (field("FORMCHECKBOX"), ["[Check box, state not saved]"]),
    "drop-down": (field("FORMDROPDOWN", r"\fftype2\ffres1{\*\ffl S}{\*\ffl L}"), ["L"]),
    "footnote": (r"4{\super\chftn}{\footnote{\super\chftn} Net}0", ["40", "Footnote: Net"]),
    "comment": (r"4{\*\atnauthor Ed}\chatn{\*\annotation Or 5}", ["4", "[Comment by Ed: Or 5]"]),
    "text box": (r"a{\shp{\*\shpinst{\shptxt Boxed}}{\shprslt Boxed}}", ["a", "Boxed"]),
    "pictures": (r"a{\pict\pngblip 89504e47}{\pict\bin3 }{}}b", ["ab"]),
    "object": (r"{\object{\*\objdata 01}{\result{\pict 00}}}", ["[Embedded object, not read]"]),
    "written numbers": (r"{\listtext 4.2\tab}a\par{\pntext\f1\'b7\tab}b\par", ["4.2 a", "- b"]),
    "old list": (r"{\*\pn\pnlvlbody\pnlcltr\pnstart2{\pntxta )}}x\par y\par\pard z", ["b) x", "c) y", "z"]),
}


@pytest.mark.parametrize("case", CASES)
def test_text(case):
    body, expected = CASES[case]
    assert lines(body) == expected


def test_numbers_that_are_not_written_out_are_counted():
    levels = r"{\listlevel\levelnfc0\levelstartat4{\leveltext\'02\'00.;}}{\listlevel{\leveltext\'03\'00.\'01;}}"
    lists = r"{\*\listtable{\list" + levels + r"\listid7}}{\*\listoverridetable{\listoverride\listid7\ls1}}"
    assert lines(lists + r"\ls1 a\par\ilvl1 b\par c\par\ilvl0 d\par") == ["4. a", "4.1 b", "4.2 c", "5. d"]


def test_blank_merged_and_nested_cells_keep_their_columns():
    nested = r"\itap2 a\nestcell b\nestcell{\*\nesttableprops\trowd\cellx1\cellx2\nestrow}\itap1 "
    rows = [
        r"\cellx1000\cellx2000\cellx3000\intbl A\cell B\cell C\cell",
        r"\clvmgf\cellx1000\cellx3000\intbl tall\cell wide\cell",
        r"\clvmrg\cellx1000\cellx2000\cellx3000\intbl\cell\cell 7\cell",
        r"\clmgf\cellx1000\clmrg\cellx2000\cellx3000\intbl sum\cell\cell" + nested + r"\cell",
    ]
    assert lines("".join(rf"\trowd{row}\row" for row in rows) + r"\pard After") == [
        "| A | B | C |",
        "| tall | wide | wide |",
        "| tall | | 7 |",
        r"| sum | sum | a \| b |",
        "After",
    ]


@pytest.mark.parametrize("name", ["a.rtf", "misnamed.docx"])
def test_headings_and_a_header_that_stays_out_of_sentences(name):
    data = rich_text(r"{\stylesheet{\s1 heading 1;}}{\info{\author X}}\s1 Rent\par\pard It is {\header Draft}due.")
    assert [(one.place or one.headings, one.text) for one in read(name, data)] == [
        (("Rent",), "Rent\n\nIt is due."),
        ("header", "Draft"),
    ]
