"""What the office formats share: how bad files are refused, and how their tables are cut."""

import tracemalloc
import zipfile
from io import BytesIO

import pytest

from memorybot.errors import SourceError
from memorybot.ingest.readers import read
from memorybot.ingest.split import split_sections
from tests.support.office import lines_of, open_document, rich_text, zipped


def declaring(size, data):
    """Change the size that a zip's last file is said to unpack to."""
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + size.to_bytes(4, "little") + data[at + 4 :]


ENDLESS = '<table:table-cell table:number-columns-repeated="999999999"><text:p>x</text:p></table:table-cell>'
BAD = {
    "password": (open_document("", parts={"META-INF/manifest.xml": "<encryption-data/>"}), "protected by a password"),
    "package cut short": (open_document("")[:-30], "its end is missing"),
    "text cut short": (rich_text("{a}")[:-1], "its end is missing"),
    "broken XML": (open_document("<text:p>"), "damaged"),
    "no bytes": (b"", "It is empty"),
    "no content": (zipped({"content.xml": ""}), "content.xml is empty"),
    "web page": (b"<!doctype html><p>Sign in", "a web page"),
    "other archive": (zipped({"a.txt": "a"}), "a zip archive"),
    "other compression": (zipped({"content.xml": "<a/>"}, zipfile.ZIP_BZIP2), "compressed in a way"),
    "too much XML": (declaring(300_000_000, open_document("")), "limit of 120 MB"),
    "too many tags": (zipped({"content.xml": "<" * 6_000_001}), "limit of 6,000,000 tags"),
    "too many groups": (rich_text("{" * 10_000_001), "limit of 10,000,000 groups"),
    "too deep": (rich_text("{" * 200 + "}" * 200), "limit of 100 levels"),
    "repeated cells": (
        open_document(f"<table:table><table:table-row>{ENDLESS}</table:table-row></table:table>"),
        "repeated cells",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_with_its_cause(case):
    data, cause = BAD[case]
    with pytest.raises(SourceError, match=cause):
        list(read("a.odt", data))


def test_a_part_that_is_larger_than_it_declares_is_not_unpacked():
    data = declaring(100, zipped({"content.xml": " " * 20_000_000}))
    lines_of("a.odt", open_document(""))  # so that importing the reader is not measured
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match="damaged"):
            list(read("a.odt", data))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_an_entity_does_not_bring_in_a_file(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    with zipfile.ZipFile(BytesIO(open_document("<text:p>Public &other;</text:p>"))) as archive:
        content = archive.read("content.xml").decode()
    declaration = f'<!DOCTYPE a [<!ENTITY other SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    (line,) = lines_of("a.odt", zipped({"content.xml": declaration + content}))
    assert line.startswith("Public")
    assert "private" not in line


def test_every_passage_of_a_long_table_has_its_header():
    rows = [("Part", "Shelf"), *((f"Hinge {number}", number) for number in range(200))]
    body = "".join(rf"\trowd\cellx1\cellx2\intbl {name}\cell {shelf}\cell\row" for name, shelf in rows)
    pieces = list(split_sections("a", read("a.rtf", rich_text(body))))
    assert len(pieces) > 2
    assert all(piece.text.startswith("| Part | Shelf |") for piece in pieces)
