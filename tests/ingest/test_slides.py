from datetime import date

import pptx
import pytest
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml.ns import qn

from tests.support.office import lines_of, saved

PLACE = (0, 0, 900_000, 900_000)


@pytest.fixture
def deck():
    return pptx.Presentation()


def add_slide(deck, title, body=""):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, body
    return slide


def lines(deck):
    return lines_of("a.pptx", saved(deck))


def test_slides_are_cited_and_read_by_their_number(deck, bot, open_chat, tmp_path):
    add_slide(deck, "Roof", "Slate lasts longest")
    deck.slides.add_slide(deck.slide_layouts[6])
    add_slide(deck, "Budget", "We have 900").notes_slide.notes_text_frame.text = "The grant ends in May."
    add_slide(deck, "Spare", "Thatch is cheap").element.set("show", "0")
    deck.save(tmp_path / "plan.pptx")
    bot.add(tmp_path / "plan.pptx")
    assert bot.search("grant")[0].location == "Budget, slide 3"
    assert bot.search("thatch")[0].location == "Spare (hidden), slide 4"
    shown = open_chat()("/read plan.pptx 3")
    assert "We have 900" in shown
    assert "Speaker notes: The grant ends in May." in shown
    assert "Slate" not in shown
    assert "Thatch" not in shown


def test_scripts_and_struck_text(deck):
    line = add_slide(deck, "Count").placeholders[1].text_frame.paragraphs[0]
    for text, settings in [("10", {}), ("6", {"baseline": "30000"}), (" not ", {}), ("40", {"strike": "sngStrike"})]:
        line.add_run().text = text
        *_, run = deck.slides[0].element.iter(qn("a:r"))
        run.insert(0, etree.Element(qn("a:rPr"), settings))
    assert lines(deck) == ["Count", "- 10^6 not ~~40~~"]


def test_an_equation_is_read_once(deck):
    half = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    xml = f"""<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"
        xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"
        xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main">
        <mc:Choice><a14:m><m:oMath>{half}</m:oMath></a14:m></mc:Choice><mc:Fallback/></mc:AlternateContent>"""
    add_slide(deck, "Mix", "Add 2").placeholders[1].element.find(f".//{qn('a:p')}").append(etree.fromstring(xml))
    assert lines(deck) == ["Mix", "- Add 2 1/2"]


def test_automatic_numbers(deck):
    frame = add_slide(deck, "Steps", "Dig\nDeep\nWide\nPour").placeholders[1].text_frame
    outer, inner = {"type": "arabicPeriod", "startAt": "3"}, {"type": "alphaLcParenR"}
    for line, properties in zip(frame.paragraphs, [outer, inner, inner, outer], strict=True):
        line.level = int(properties is inner)
    for element, properties in zip(deck.slides[0].element.iter(qn("a:pPr")), [outer, inner, inner, outer], strict=True):
        etree.SubElement(element, qn("a:buAutoNum"), properties)
    assert lines(deck) == ["Steps", "3. Dig", "  a) Deep", "  b) Wide", "4. Pour"]


def test_tables_and_grouped_shapes(deck):
    shapes = add_slide(deck, "Hire").shapes
    table = shapes.add_table(3, 3, *PLACE).table
    for place, text in enumerate(["Site", "Day", "Night", "Mill", "", "5", "", "Shut", ""]):
        table.cell(*divmod(place, 3)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 1).merge(table.cell(2, 2))
    shapes.add_group_shape().shapes.add_textbox(*PLACE).text_frame.text = "In euros"
    assert lines(deck) == ["Hire", "| Site | Day | Night |", "| Mill | | 5 |", "| Mill | Shut | Shut |", "In euros"]


def test_a_chart_is_a_table_of_its_values(deck):
    data = CategoryChartData(number_format="0%")
    data.categories = [date(2026, 1, 1), date(2026, 2, 1)]
    data.add_series("North", [None, 0.07])
    data.add_series("South", [0.5, 0.25])
    chart = add_slide(deck, "Share").shapes.add_chart(XL_CHART_TYPE.LINE, *PLACE, data).chart
    title = chart.chart_title.text_frame.paragraphs[0]
    title.add_run().text, title.add_run().text = "Of 10", "6"
    *_, exponent = chart.element.iter(qn("a:r"))
    exponent.insert(0, etree.Element(qn("a:rPr"), baseline="30000"))
    assert lines(deck)[1:] == [
        "[Chart: Of 10^6]",
        "| | North | South |",
        "| 2026-01-01 | | 50% |",
        "| 2026-02-01 | 7% | 25% |",
    ]
