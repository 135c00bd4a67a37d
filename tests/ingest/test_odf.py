import pytest

from memorybot.ingest.readers import read
from tests.support.office import lines_of, open_document


def text_style(name, properties):
    return f'<style:style style:name="{name}" style:family="text"><style:text-properties {properties}/></style:style>'


def level(number, form, more=""):
    return f'<text:list-level-style-number text:level="{number}" style:num-format="{form}" {more}/>'


STYLES = "".join(
    [
        text_style("up", 'style:text-position="super 58%"'),
        text_style("down", 'style:text-position="-33% 58%"'),
        text_style("struck", 'style:text-line-through-style="solid"'),
        text_style("hidden", 'text:display="none"'),
        '<text:list-style style:name="clauses">',
        level(1, "1", 'style:num-suffix="."') + level(2, "1", 'text:display-levels="2"'),
        level(3, "a", 'style:num-prefix="(" style:num-suffix=")"'),
        f'</text:list-style><text:outline-style style:name="Outline">{level(1, "I")}</text:outline-style>',
    ]
)
BEFORE = """
<office:forms><form:form>
  <form:checkbox form:id="on" form:label="Towels" form:current-state="checked"/>
  <form:checkbox form:id="off" form:label="Soap"/>
  <form:text form:id="name" form:value="Name?" form:current-value="Heron"/>
  <form:listbox form:id="size">
    <form:option form:label="S" form:selected="true"/><form:option form:label="L" form:current-selected="true"/>
  </form:listbox>
</form:form></office:forms>
<text:tracked-changes><text:changed-region text:id="c1">
  <text:deletion><text:p>old</text:p></text:deletion>
</text:changed-region></text:tracked-changes>
"""
HALF = '<math xmlns="http://www.w3.org/1998/Math/MathML"><mfrac><mn>1</mn><mn>2</mn></mfrac></math>'


def lines(body):
    return lines_of("a.odt", open_document(BEFORE + body, STYLES, parts={"Half/content.xml": HALF}))


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def p(text):
    return f"<text:p>{text}</text:p>"


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("10" + span("up", "6"), ["10^6"]),
        ("11" + span("down", "2"), ["11_2"]),
        (span("struck", "40") + " 55" + span("hidden", "0"), ["~~40~~ 55"]),
        ('a<text:change text:change-id="c1"/><text:s text:c="2"/>b<text:line-break/>c', ["a  b", "c"]),
        ('2<draw:frame><draw:object xlink:href="./Half"/></draw:frame> cups', ["2 1/2 cups"]),
        ('<draw:control draw:control="on"/><draw:control draw:control="off"/>', ["☒ Towels ☐ Soap"]),
        ('Boat:<draw:control draw:control="name"/>, <draw:control draw:control="size"/>', ["Boat: Heron, L"]),
        (
            f"4<office:annotation><dc:creator>Ed</dc:creator>{p('Or 5')}</office:annotation>",
            ["4", "[Comment by Ed: Or 5]"],
        ),
        (
            f"4<text:note><text:note-citation>1</text:note-citation><text:note-body>{p('Net')}</text:note-body></text:note>",
            ["4", "Footnote: Net"],
        ),
        (f"An<draw:frame><draw:text-box>{p('Boxed')}</draw:text-box></draw:frame>chor", ["Anchor", "Boxed"]),
        ("<draw:frame><draw:image/><svg:desc>A map</svg:desc></draw:frame>", ["[Image: A map]"]),
        ("<draw:frame><draw:object-ole/></draw:frame>", ["[Embedded object, not read]"]),
    ],
)
def test_inside_a_paragraph(xml, expected):
    assert lines(p(xml)) == expected


def test_lists_are_numbered_and_go_on_only_where_they_say_so():
    def items(*contents, settings=""):
        inside = "".join(f"<text:list-item>{content}</text:list-item>" for content in contents)
        return f'<text:list text:style-name="clauses" {settings}>{inside}</text:list>'

    first = items(p("a") + p("more") + items(p("b"), p("c") + items(p("d"))))
    assert lines(first + items(p("e") + items(p("f")), settings='text:continue-numbering="true"') + items(p("g"))) == [
        *["1. a", "more", "1.1 b", "1.2 c", "(a) d"],
        *["2. e", "2.1 f", "1. g"],
    ]


def test_headings_have_their_numbers():
    body = "".join(f'<text:h text:outline-level="1">{name}</text:h>{p("Text")}' for name in ("Rent", "Notice"))
    assert [one.headings for one in read("a.odt", open_document(body, STYLES))] == [("I Rent",), ("II Notice",)]


def test_blank_merged_and_repeated_cells_keep_their_columns():
    def cell(text, **counts):
        written = " ".join(f'table:number-{name.replace("_", "-")}="{count}"' for name, count in counts.items())
        return f"<table:table-cell {written}>{p(text)}</table:table-cell>"

    covered = "<table:covered-table-cell/>"
    rows = [
        "".join(map(cell, "ABCD")),
        cell("tall", rows_spanned=2) + cell("wide", columns_spanned=2) + covered + cell("1"),
        covered + cell("", columns_repeated=2) + cell("2"),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    assert lines(f"<table:table>{table}</table:table>") == [
        "| A | B | C | D |",
        "| tall | wide | wide | 1 |",
        "| tall | | | 2 |",
    ]


def test_values_keep_their_columns_where_covered_cells_are_left_out():
    def cell(text, span=""):
        return f"<table:table-cell {span}>{p(text)}</table:table-cell>"

    tall, wide = 'table:number-rows-spanned="2"', 'table:number-columns-spanned="2"'
    rows = [
        "".join(map(cell, "ABCD")),
        cell("tall", tall) + cell("wide", wide) + cell("end", tall),
        cell("1") + cell("2"),
        cell("wide", wide) + cell("") + cell("3") + cell("4"),  # a blank cell stands in for the covered one
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    assert lines(f"<table:table>{table}</table:table>")[1:] == [
        "| tall | wide | wide | end |",
        "| tall | 1 | 2 | end |",
        "| wide | | 3 | 4 |",
    ]


def test_a_presentation_is_cited_by_slide():
    title = f'<draw:frame presentation:class="title"><draw:text-box>{p("Plan")}</draw:text-box></draw:frame>'
    notes = (
        f"<presentation:notes><draw:frame><draw:text-box>{p('Smile')}</draw:text-box></draw:frame></presentation:notes>"
    )
    (slide,) = read("a.odp", open_document(f"<draw:page/><draw:page>{notes}{title}</draw:page>", kind="presentation"))
    assert (slide.place, slide.headings, slide.text) == ("slide 2", ("Plan",), "Plan\n\nSpeaker notes: Smile")
