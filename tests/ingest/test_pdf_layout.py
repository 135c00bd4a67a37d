"""What a PDF says by position: order, columns, tables, marks and running lines."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memorybot.ingest.layout.elements import Word
from memorybot.ingest.layout.rows import text_of
from memorybot.ingest.readers import read
from tests.support.pdfs import draw_pdf, put, rule, saved


def sections(*pages, **options):
    return list(read("a.pdf", saved(draw_pdf(*pages, **options))))


def text(page, **options):
    return sections(page, **options)[0].text


def lines(x, y, texts, step=12):
    return [put(x, y + step * number, line) for number, line in enumerate(texts)]


def cells(rows, xs=(50, 170, 290, 410), y=100, step=16):
    """The operators of a table's cells, row by row."""
    return [
        [put(x, y + step * at, cell) if cell else "" for x, cell in zip(xs, row, strict=False)]
        for at, row in enumerate(rows)
    ]


def by_row(rows, **options):
    return "".join(map("".join, cells(rows, **options)))


def by_column(rows):
    return "".join(map("".join, zip(*cells(rows), strict=True)))


def table(*rows):
    return "\n".join([rows[0], "|" + " --- |" * (rows[0].count("|") - 1), *rows[1:]])


LEFT = [
    "The ferry leaves the north quay when",
    "the tide has covered the bar, and it",
    "takes an hour to cross to the far side",
    "of the sound in fair weather, or two",
]
RIGHT = [
    "when the wind is from the west and",
    "the skipper has to go round behind",
    "the islands to keep out of the swell",
    "that runs in from the open sea.",
]
FERRIES = [
    ("Boat", "Seats", "Cars", "Built"),
    ("Tern", "120", "", "1988"),
    ("Skua", "", "14", "2004"),
    ("Auk", "60", "8", ""),
]
FERRY_TABLE = table(
    "| Boat | Seats | Cars | Built |", "| Tern | 120 | | 1988 |", "| Skua | | 14 | 2004 |", "| Auk | 60 | 8 | |"
)


def test_lines_drawn_out_of_order_are_read_from_the_top():
    page = put(50, 124, "third") + put(75, 100, "line") + put(50, 112, "second") + put(50, 100, "First")
    assert text(page) == "First line\nsecond\nthird"


@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_an_article_is_read_column_after_column(is_drawn_across):
    left, right = lines(50, 100, LEFT), lines(240, 100, RIGHT)
    body = [line for pair in zip(left, right, strict=True) for line in pair] if is_drawn_across else left + right
    title = "A title that runs across both of the columns below it"
    assert text(put(50, 70, title, 14) + "".join(body)).split("\n") == [title, *LEFT, *RIGHT]


@pytest.mark.parametrize("draw", [by_row, by_column])
def test_an_unruled_table_keeps_its_rows_and_blank_cells(draw):
    assert text(put(50, 70, "Fleet") + draw(FERRIES)) == f"Fleet\n\n{FERRY_TABLE}"


@pytest.mark.parametrize(
    ("matrix", "rotation"),
    [("0 1 -1 0 792 0", 90), ("-1 0 0 -1 612 792", 180), ("0 -1 1 0 -200 700", 270), ("1 0 0 1 0 0", 90)],
)
def test_a_turned_page_is_read_as_its_text_runs(matrix, rotation):
    writer = draw_pdf(f"{matrix} cm\n{by_column(FERRIES)}")
    writer.pages[0].rotate(rotation)
    assert [section.text for section in read("a.pdf", saved(writer))] == [FERRY_TABLE]


def test_wrapped_cells_and_currency_signs_stay_in_their_rows():
    rows = [
        ("Job", "Note", "Cost"),
        ("Paint", "two coats on the", "$"),
        ("", "hull and deck", ""),
        ("Rig", "new stays", "$"),
    ]
    amounts = put(320, 112, "1,200") + put(328, 136, "340")
    assert text(by_row(rows, step=12) + amounts) == table(
        "| Job | Note | Cost |", "| Paint | two coats on the hull and deck | $ 1,200 |", "| Rig | new stays | $ 340 |"
    )


def test_a_heading_over_several_columns_is_given_to_each():
    rows = [("Port", "In", "Out", "In", "Out"), ("Oban", "5", "6", "", "8")]
    page = put(175, 84, "May") + put(275, 84, "June") + by_row(rows, xs=(50, 150, 200, 250, 300))
    assert text(page) == table("| Port | May In | May Out | June In | June Out |", "| Oban | 5 | 6 | | 8 |")


def test_a_ruled_table_repeats_merged_cells():
    across = [rule(45, y, 405, y) for y in (88, 104, 120, 152)] + [rule(165, 136, 405, 136)]
    down = [rule(x, 88, x, 152) for x in (45, 165, 405)] + [rule(285, 104, 285, 152)]
    rows = [("Quay", "Depth", ""), ("", "Low", "High"), ("North", "2", "6"), ("", "", "7")]
    assert text("".join(across + down) + by_row(rows)) == table(
        "| Quay | Depth Low | Depth High |", "| North | 2 | 6 |", "| North | | 7 |"
    )


def test_a_grid_without_lines_between_its_rows_still_has_rows():
    grid = [rule(45, y, 525, y) for y in (88, 104, 154)] + [rule(x, 88, x, 154) for x in range(45, 526, 120)]
    assert text("".join(grid) + by_row(FERRIES)) == FERRY_TABLE


def test_a_table_that_goes_on_over_the_page_keeps_its_header():
    pages = sections(by_row(FERRIES, y=680), by_row([("Gannet", "", "22", "2019")]))
    assert pages[1].text == table("| Boat | Seats | Cars | Built |", "| Gannet | | 22 | 2019 |")


def test_a_header_that_every_page_repeats_is_no_running_line():
    pages = [by_row([FERRIES[0], *[(f"Hull {page}{row}", "9", "4", "1") for row in "abc"]], y=50) for page in "ABCD"]
    assert [page.text.count("| Boat | Seats |") for page in sections(*pages)] == [1] * 4


def test_a_list_is_no_table():
    assert text(by_row([("1.", "Cast off"), ("2.", "Steer west"), ("3.", "Moor")], xs=(50, 80))) == (
        "1. Cast off\n2. Steer west\n3. Moor"
    )


def test_a_listing_keeps_its_indentation():
    assert text(put(50, 100, "if wet:", font="M") + put(74, 112, "bail()", font="M")) == "if wet:\n    bail()"


def test_overprinted_text_is_read_once():
    line = "Berth 1100 allows 25 tonnes"
    whole = put(50, 100, line) + put(50.4, 100.3, line)
    by_letter = "".join(
        put(x + shift, 112, digit) for x, digit in zip((50, 55.6, 61.2), "100", strict=True) for shift in (0, 0.5)
    )
    assert text(whole + by_letter) == f"{line}\n100"


@pytest.mark.parametrize(
    ("base", "rise", "script", "expected"),
    [
        ("10", 4, "6", "10^6"),
        ("10", 4, "-3", "10^-3"),
        ("x", 4, "n+1", "x^(n+1)"),
        ("$250", 4, "2", "$250[2]"),
        ("in 1998.", 4, "12", "in 1998.[12]"),
        ("4", 4, "th", "4th"),
        ("101", -2, "2", "101_2"),
        ("CO", -2, "2", "CO2"),
    ],
)
def test_raised_and_lowered_text_is_not_fused(base, rise, script, expected):
    end = 50 + 6 * len(base)
    page = put(50, 100, base, font="M") + put(end + 24, 100, "on") + put(end, 100 - rise, script, 7)
    assert text(page) == f"{expected} on"


def test_a_stacked_fraction_is_spelled_out():
    stack = put(56.5, 96, "1", 7) + rule(56.4, 97.5, 60.5, 97.5) + put(56.5, 103.5, "2", 7)
    assert text(put(50, 100, "3") + stack + put(64, 100, "cups")) == "3 1/2 cups"


def test_struck_text_is_marked_and_underlined_text_is_not():
    page = put(50, 100, "Fee 40 euros 30", font="M") + rule(74, 97, 122, 97) + rule(128, 101.5, 140, 101.5)
    assert text(page) == "Fee ~~40 euros~~ 30"


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("םלוע םולש", "שלום עולם"),
        (".םויה 1,250.50 הלוע Dell XPS 13 בשחמה", "המחשב Dell XPS 13 עולה 1,250.50 היום."),
        ("(החנה 15%) ריחמ", "מחיר (15% הנחה)"),
        ("It says םלוע םולש on page 3", "It says שלום עולם on page 3"),
        ("ﺭﺎﻨﻳﺩ ١٢٥ ﺮﻌﺴﻟﺍ", "السعر ١٢٥ دينار"),
        ("ﻡﻼﺳ", "سلام"),
    ],
)
def test_right_to_left_text_is_in_reading_order(shown, expected):
    assert text(put(50, 100, shown, font="U"), unicode=shown) == expected


def test_a_right_to_left_table_starts_on_the_right():
    rows = [("תומכ", "םש"), ("12", "חופת"), ("7", "סגא")]
    page = "".join(
        put(x, 100 + 16 * at, cell, font="U")
        for at, row in enumerate(rows)
        for x, cell in zip((50, 150), row, strict=True)
    )
    assert text(page, unicode=str(rows)) == table("| שם | כמות |", "| תפוח | 12 |", "| אגס | 7 |")


def test_running_lines_leave_the_sentences_and_give_the_printed_number():
    bodies = [
        ["The tide turns at noon.", "Boats must"],
        ["wait outside.", "Pilots will"],
        ["board there.", "That is all."],
    ]
    pages = [
        put(50, 40, "Harbour rules") + "".join(lines(50, 100, body)) + put(280, 760, f"Page {number} of 9")
        for number, body in enumerate(bodies, 7)
    ]
    assert [(page.place, page.text) for page in sections(*pages)] == [
        ("page 1 (printed 7)", "Harbour rules\n\nThe tide turns at noon.\nBoats must"),
        ("page 2 (printed 8)", "wait outside.\nPilots will"),
        ("page 3 (printed 9)", "board there.\nThat is all."),
    ]


@pytest.mark.parametrize(("title", "style"), [("Invoice 100{}", [10]), ("Lesson {}", [18]), ("Week {}", [10, "B"])])
def test_titles_that_count_up_are_kept(title, style):
    pages = [put(50, 50, title.format(n), *style) + "".join(lines(50, 200, LEFT)) for n in range(1, 5)]
    assert [page.text.split("\n")[0] for page in sections(*pages)] == [title.format(n) for n in range(1, 5)]


def test_a_slanted_watermark_stays_out_of_the_lines():
    mark = "BT /R 40 Tf 0.7 0.7 -0.7 0.7 60 640 Tm (DRAFT) Tj ET"
    assert text("".join(lines(50, 100, LEFT)) + mark).split("\n") == ["DRAFT", "", *LEFT]


def test_files_can_be_read_from_several_threads():
    data = saved(draw_pdf(*[by_row(FERRIES, y=300)] * 3))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: [section.text for section in read("a.pdf", data)], range(8)))
    assert results == [[FERRY_TABLE] * 3] * 8


def test_rows_that_stand_far_apart_keep_their_blank_cells():
    assert text(by_row(FERRIES, step=55)) == FERRY_TABLE


def test_a_column_of_phrases_stays_with_its_rows():
    rows = [("Knot", "Kind", "What it is used for")]
    rows += [(name, "Loop", "making a line fast to a ring") for name in ("Bowline", "Hitch", "Bend")]
    assert text(by_column(rows)) == table(*(f"| {' | '.join(row)} |" for row in rows))


def test_a_page_that_has_only_its_number_keeps_it():
    assert [page.text for page in sections(put(50, 50, "1"), put(50, 50, "2"))] == ["1", "2"]


def test_a_figure_that_several_pages_happen_to_share_stays_on_each():
    totals = ["Due: 50.00", "Due: 1,270.00", "Due: 50.00", "Due: 50.00"]
    pages = [put(50, 300, f"For {job}.") + put(50, 760, total) for job, total in zip("ABCD", totals, strict=True)]
    assert [total in page.text for page, total in zip(sections(*pages), totals, strict=True)] == [True] * 4


def test_a_counter_leaves_a_footer_with_its_total():
    pages = ["".join(lines(50, 100 + 90 * n, LEFT[n:])) + put(50, 760, f"Tide tables, sheet {n}/2") for n in (1, 2)]
    assert sections(*pages)[0].text.split("\n")[0] == "Tide tables, sheet"


def test_a_part_of_a_word_can_be_struck():
    assert text(put(50, 100, "Fee $4030", font="M") + rule(80, 97, 92, 97)) == "Fee $~~40~~30"


@pytest.mark.parametrize(("line", "is_counted"), [("and the witness went on to say that", True), ("Tern", False)])
def test_numbers_that_count_the_lines_of_prose_are_left_out(line, is_counted):
    page = "".join(put(30, 100 + 20 * n, str(n)) + put(70, 100 + 20 * n, line) for n in range(1, 25))
    assert ("24" not in text(page)) == is_counted


def test_a_gap_within_an_arabic_word_is_no_space():
    shown = [Word(letter, x, x + 5, 100, 10) for letter, x in zip("يلاحوه", (0, 5, 11.7, 16.7, 25, 30), strict=True)]
    assert text_of(shown) == "هو حالي"


def test_headings_that_keep_step_with_a_few_pages_are_no_counter():
    heads = ["Log", "Crew", "Note 7 - Oars", "Note 8 - Sails", "Note 9 - Ropes", "Stores", "Index"]
    pages = [put(50, 50, head) + put(50, 300, "Text.") + put(300, 760, str(n)) for n, head in enumerate(heads, 1)]
    found = [(page.place, page.text.split("\n")[0]) for page in sections(*pages)]
    assert found == [(f"page {n}", head) for n, head in enumerate(heads, 1)]


def test_the_last_lines_of_a_centred_title_head_no_column():
    title = put(124, 72, "The boats that the firm has in service", font="M") + put(196, 84, "(in this year)", font="M")
    assert text(title + by_row(FERRIES)).endswith(f"(in this year)\n\n{FERRY_TABLE}")
