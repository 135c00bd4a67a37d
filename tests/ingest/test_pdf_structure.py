"""What a PDF keeps beside its pages' text: form fields, comments and the outline."""

import pytest
from pypdf.generic import ArrayObject, DictionaryObject, Fit, FloatObject, NameObject, NumberObject, TextStringObject

from memorybot.ingest.readers import read
from tests.support.pdfs import draw_pdf, put, saved


def as_pdf(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{key}"): as_pdf(one) for key, one in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(as_pdf, value))
    if isinstance(value, str):
        return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return NumberObject(value) if isinstance(value, int) else FloatObject(value)


def widget(x, width=100, **entries):
    """A field on the line whose baseline is 100 points below the top."""
    return {"Subtype": "/Widget", "Rect": [x, 688, x + width, 703], **entries}


def text_with(page, *annotations):
    writer = draw_pdf(page)
    writer.pages[0][NameObject("/Annots")] = as_pdf(list(annotations))
    return "\n".join(section.text for section in read("a.pdf", saved(writer)))


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"FT": "/Tx", "V": "Zoë Brandt"}, " Zoë Brandt"),
        ({"FT": "/Tx", "V": "שלום עולם 12"}, " שלום עולם 12"),
        ({"Parent": {"FT": "/Tx", "V": "Two\rlines"}}, " Two lines"),
        ({"FT": "/Tx"}, ""),
        ({"FT": "/Tx", "V": "secret", "Ff": 1 << 13}, ""),
        ({"FT": "/Tx", "V": "hidden", "F": 2}, ""),
        ({"FT": "/Ch", "V": "no", "Opt": [["se", "Sweden"], ["no", "Norway"]]}, " Norway"),
        ({"FT": "/Ch", "V": ["Oars", "Sail"], "Opt": ["Oars", "Sail", "Motor"]}, " Oars, Sail"),
        ({"FT": "/Btn", "V": "/Yes", "AS": "/Yes"}, " ☒"),
        ({"FT": "/Btn", "V": "/Ja", "AS": "/Off", "AP": {"N": {"Ja": {}, "Off": {}}}}, " ☒"),
        ({"FT": "/Btn", "V": "/Off", "AS": "/Off"}, " ☐"),
        ({"FT": "/Btn", "Ff": 1 << 16}, ""),
        ({"Subtype": "/FreeText", "Contents": "typed on"}, " typed on"),
        ({"FT": "/Tx", "V": "lost", "Rect": [1, 2]}, ""),
    ],
)
def test_a_value_stands_beside_its_label(entries, expected):
    page = put(50, 100, "The answer given:") + put(50, 116, "Next line")
    assert text_with(page, widget(150, **entries)) == f"The answer given:{expected}\nNext line"


def test_only_the_chosen_radio_button_is_ticked():
    group = {"FT": "/Btn", "Ff": 1 << 15, "V": "/b"}
    buttons = [widget(x, 10, Parent=group, AP={"N": {state: {}}}) for x, state in ((50, "a"), (150, "b"))]
    assert text_with(put(64, 100, "Day") + put(164, 100, "Night"), *buttons) == "☐ Day\t☒ Night"


def test_a_value_replaces_its_blank_and_is_not_read_twice():
    page = put(50, 100, "Paid ________ by", font="M") + put(200, 100, "Ada")
    assert text_with(page, widget(80, 48, FT="/Tx", V="12.50"), widget(198, FT="/Tx", V="Ada")) == "Paid 12.50 by\tAda"


def test_comments_and_strike_outs_are_marked():
    note = {"Subtype": "/Text", "T": "Ada", "Contents": "Too low"}
    strike = {"Subtype": "/StrikeOut", "QuadPoints": [74, 701, 86, 701, 74, 690, 86, 690]}
    assert text_with(put(50, 100, "Fee 40", font="M"), note, strike) == "[Comment by Ada: Too low]\n\nFee ~~40~~"


def guide():
    first = put(50, 100, "Preface text.") + put(50, 112, "1 Engines") + put(50, 124, "Check the oil.")
    second = put(50, 100, "Check it daily.") + put(50, 112, "Fuel") + put(50, 124, "Diesel only.")
    writer = draw_pdf(first, second + put(50, 136, "Reef early."))
    engines = writer.add_outline_item(title="Engines", page_number=0)
    writer.add_outline_item(title="Fuel", page_number=1, parent=engines)
    writer.add_outline_item(title="Sails", page_number=1, fit=Fit.xyz(0, 792 - 127))
    return saved(writer)


def test_the_outline_cuts_pages_at_its_titles_or_where_it_points():
    assert [(section.headings, section.place, section.text) for section in read("a.pdf", guide())] == [
        ((), "page 1", "Preface text."),
        (("Engines",), "page 1", "1 Engines\nCheck the oil."),
        (("Engines",), "page 2", "Check it daily."),
        (("Engines", "Fuel"), "page 2", "Fuel\nDiesel only."),
        (("Sails",), "page 2", "Reef early."),
    ]


def test_a_pdf_is_read_by_heading_and_by_page(tmp_path, open_chat):
    (tmp_path / "a.pdf").write_bytes(guide())
    chat = open_chat()
    chat("/docs a.pdf")
    by_heading, by_page = chat("/read a.pdf Engines"), chat("/read a.pdf 2")
    assert [word in by_heading for word in ("Preface", "oil", "Diesel", "Reef")] == [False, True, True, False]
    assert [word in by_page for word in ("oil", "daily", "Diesel", "Reef")] == [False, True, True, True]


def field_at(x, y, value, **entries):
    """A text field whose top is `y` points below the page's."""
    return {"Subtype": "/Widget", "FT": "/Tx", "V": value, "Rect": [x, 774 - y, x + 120, 792 - y], **entries}


def test_a_value_goes_to_the_label_above_it():
    page = put(50, 100, "Skipper") + put(50, 140, "Phone") + put(50, 180, "Crew on board?")
    fields = [field_at(50, 104, "Ada"), field_at(50, 144, ""), field_at(50, 184, "4")]
    assert text_with(page, *fields) == "Skipper: Ada\nPhone\nCrew on board? 4"


def test_a_field_without_a_label_gives_its_name():
    fields = [field_at(50, 200, "K-4", T="f1", TU="Sail number"), field_at(50, 300, "7", T="draught")]
    assert text_with(put(50, 100, "Entry"), *fields) == "Entry\nSail number: K-4\ndraught: 7"


def test_a_grid_of_fields_is_a_table():
    rows = [("Rope", "", "5"), ("Tar", "2", "9")]
    fields = [
        field_at(50 + 130 * x, 104 + 20 * y, cell, T="f") for y, row in enumerate(rows) for x, cell in enumerate(row)
    ]
    page = put(50, 100, "Item") + put(180, 100, "Tins") + put(310, 100, "Cost")
    assert text_with(page, *fields) == "| Item | Tins | Cost |\n| --- | --- | --- |\n| Rope | | 5 |\n| Tar | 2 | 9 |"


def test_the_frames_of_fields_that_touch_are_no_table():
    labels = put(50, 100, "Boat") + put(216, 100, "Home port") + put(50, 118, "Owner")
    text = text_with(f"{labels}100 688 100 16 re S 100 672 140 16 re S", widget(100, FT="/Tx", V="Tern"))
    assert text == "Boat Tern\tHome port\nOwner"


def test_a_line_above_a_title_goes_with_it():
    writer = draw_pdf(put(50, 100, "Check the oil."), put(50, 100, "Chapter 2") + put(50, 112, "Sails"))
    writer.add_outline_item(title="Sails", page_number=1, fit=Fit.fit_horizontally(720))
    assert [(one.headings, one.text) for one in read("a.pdf", saved(writer))][1:] == [(("Sails",), "Chapter 2\nSails")]
