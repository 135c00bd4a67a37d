import gc
import re
from email.message import EmailMessage

import pytest
from bs4 import Tag
from docx.parts.document import DocumentPart
from lxml import etree

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest import capacity, split
from memorybot.ingest.failures import named_failures
from memorybot.ingest.readers import plain, read
from memorybot.ingest.readers.pdf import pages
from tests.support.dense import SHAPES
from tests.support.office import open_document, zipped
from tests.support.pdfs import make_pdf

SMALL = Limits(max_reading_mb=2)


@pytest.mark.parametrize("name", SHAPES)
def test_dense_input_is_read_below_its_limit_and_refused_above(name):
    shape, limits = SHAPES[name], Limits(max_reading_mb=6) if name.endswith("x") else SMALL  # room for a template
    assert any(section.text for section in read(name, shape.data(limits, 0.3), limits))
    limit = f"{shape.limit.most(limits):,.0f} {shape.limit.unit}"
    with pytest.raises(SourceError, match=f"limit of {limit}.*MAX_READING_MB"):
        list(read(name, shape.data(limits, 1.1), limits))


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.json", "a.csv", "a.xml", "a.ipynb"])
def test_text_that_is_held_whole_has_a_limit_on_its_size(name):
    with pytest.raises(SourceError, match=r"over the limit of 0\.\d+ MB"):
        next(read(name, b"a" * 200_000, SMALL))


def test_html_in_utf16_is_counted_as_in_utf8():
    assert next(read("a.html", ("<p>ab</p>" * 400).encode("utf-16"), SMALL)).text.count("ab") == 400


def test_the_blank_rows_and_cells_of_an_export_do_not_count():
    data = "Name,Town\n" + f"Ann,Leeds{',' * 50}\n" * 400 + ",,,,\n" * 5_000
    assert len(list(read("a.csv", data.encode(), SMALL))) == 400


def test_a_member_over_a_limit_is_named_and_the_others_are_read():
    data = zipped({"big.json": "[" + '{"a":1},' * 600 + "1]", "small.txt": "Hello"})
    skipped, kept = read("a.zip", data, SMALL)
    assert (skipped.place, kept.text) == ("big.json", "Hello")
    assert "limit of 500 passages" in skipped.cause


@pytest.mark.parametrize(("name", "kind"), [("paragraphs.docx", DocumentPart), ("links.html", Tag)])
def test_a_parsed_file_does_not_stay_in_memory_beside_the_next(name, kind):
    data = SHAPES[name].data(SMALL, 0.5)
    gc.collect()
    gc.disable()  # as good as the command's high threshold
    try:
        before = sum(type(one) is kind for one in gc.get_objects())
        assert list(read(name, data))
        assert sum(type(one) is kind for one in gc.get_objects()) == before
    finally:
        gc.enable()


def attached(files):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.com", "Notes"
    for name, content in files.items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.zip", zipped),
        ("a.eml", attached),
        ("a.zip", lambda files: zipped({f"{name}.zip": zipped({name: data}) for name, data in files.items()})),
    ],
)
def test_what_was_read_of_a_container_leaves_less_for_its_next_file(name, pack):
    dense, text = SHAPES["cells.html"].data(SMALL, 0.9), "Bees swarm in May. 🐝\n".encode() * 3_000
    assert not any(section.gap for section in read(name, pack({"dense.html": dense, "long.txt": text}), SMALL))
    *_, skipped, kept = read(name, pack({"long.txt": text, "dense.html": dense, "small.txt": b"Hello"}), SMALL)
    assert (skipped.gap, kept.text) == ("skipped", "Hello")
    assert re.search(r"elements for HTML\. .* read before it.*on its own, or raise MAX_READING_MB", skipped.cause)


def test_a_container_that_holds_half_of_the_memory_reads_no_more():
    wide = "Bees swarm in May. 🐝\n" * 11_000  # four bytes for each character
    *_, skipped = read("a.zip", zipped({"long.txt": wide, "a.pdf": make_pdf(["Short."])}), SMALL)
    assert (skipped.place, "raise MAX_READING_MB" in skipped.cause) == ("a.pdf", True)


def test_a_page_of_a_pdf_over_a_limit_is_named_and_not_called_damaged(monkeypatch):
    monkeypatch.setattr(pages, "PDF_PAGE_CHARACTERS", capacity.PDF_PAGE_CHARACTERS._replace(usual=20))
    kept, skipped = read("a.pdf", make_pdf(["Short.", "A page with far too many letters."]))
    assert (kept.text, skipped.gap, skipped.place) == ("Short.", "skipped", "page 2")
    assert "limit of 20 characters" in skipped.cause
    with pytest.raises(SourceError, match="limit of 20 characters"):
        next(read("a.pdf", make_pdf(["A page with far too many letters."])))


def test_a_pdf_that_runs_out_of_memory_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(pages, "read_drawings", lambda page: bytes(10**18))
    with pytest.raises(SourceError, match="not enough memory"):
        next(read("a.pdf", make_pdf(["Short."])))


def test_the_xml_parser_s_lack_of_memory_is_not_called_damage():
    with pytest.raises(SourceError, match="not enough memory"), named_failures():
        raise etree.XMLSyntaxError("unknown error", etree.ErrorTypes.ERR_NO_MEMORY, 0, 0)


@pytest.mark.parametrize("text", ["a" * 10_100_000, "<text:span>" * 300 + "</text:span>" * 300], ids=["long", "deep"])
def test_the_xml_parser_s_own_limits_are_not_called_damage(text):
    with pytest.raises(SourceError, match="over the limits for XML"):
        next(read("a.odt", open_document(f"<text:p>{text}</text:p>")))


@pytest.mark.parametrize("joint", ["\n", "\n\n", " "])
def test_a_long_text_is_read_in_stretches_with_its_words_and_line_numbers(joint, monkeypatch):
    monkeypatch.setattr(plain, "_STRETCH", 9_000)
    monkeypatch.setattr(split, "_WINDOW", 2_000)
    text = joint.join(f"word{number}" for number in range(5_000))
    pieces = list(split.split_sections("a", read("a.txt", text.encode())))
    assert [word for piece in pieces for word in piece.text.split()] == text.split()
    for piece in pieces:
        line = text.count("\n", 0, text.index(piece.text)) + 1
        assert piece.location.split()[1].split("-")[0] == str(line)
