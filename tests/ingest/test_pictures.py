"""Scans and pictures, without running OCR: tests/ocr does that."""

import random
from io import BytesIO

import pytest
from PIL import Image

from memorybot.errors import SourceError
from memorybot.ingest import ocr
from memorybot.ingest.layout.elements import Word
from memorybot.ingest.readers import read
from tests.support.chat import write
from tests.support.pdfs import draw_pdf, put, saved

SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"


def encoded(picture, kind="PNG", **options):
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def seen(monkeypatch):
    """Stands in for OCR, and collects the pictures that it is given."""
    pictures = []

    def recognise(picture):
        pictures.append(picture)
        return [Word(f"Recognised sheet number {len(pictures)}", 0, 200, 20, 10)]

    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "recognise", recognise)
    return pictures


def test_a_file_added_without_the_extra_is_read_again_with_it(tmp_path, open_chat, monkeypatch, seen):
    write(tmp_path / "a.pdf", saved(draw_pdf(put(50, 100, "Typed"), SCAN, SCAN + put(50, 780, "Stamp"))))
    chat = open_chat()
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    shown = chat("/docs a.pdf")
    assert "has only pictures on page 2, page 3. OCR" in shown
    assert "uv sync --extra ocr" in shown
    assert "1 source unchanged" in chat("/docs a.pdf")
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    assert "1 source updated" in chat("/docs a.pdf")
    shown = chat("/read a.pdf 3")
    assert "page 3 (recognised by OCR)" in shown
    assert "sheet number 2" in shown
    assert "1 source unchanged" in chat("/docs a.pdf")


def test_without_the_extra_a_folders_pictures_get_one_message(tmp_path, open_chat, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    for number in range(5):
        write(tmp_path / "box" / f"{number}.png", encoded(Image.new("L", (9, 9))))
    write(tmp_path / "box" / "note.txt", "Kept")
    shown = open_chat()("/docs box")
    assert "Skipped 5 pictures" in shown
    assert shown.count("needs the extra ocr") == 1
    assert "1 source added" in shown


def test_a_folders_photos_are_passed_over_unless_named(tmp_path, open_chat, seen):
    photo = Image.frombytes("RGB", (60, 60), random.Random(1).randbytes(60 * 60 * 3))
    write(tmp_path / "box" / "beach.png", encoded(photo))
    write(tmp_path / "box" / "letter.jpg", encoded(Image.new("RGB", (80, 80), "ivory"), "JPEG"))
    chat = open_chat()
    assert "Passed over 1 photo (beach.png)" in chat("/docs box")
    assert [picture.size for picture in seen] == [(80, 80)]
    assert "1 source added" in chat("/docs box/*.png")


def test_each_page_of_a_tiff_is_read(seen):
    data = encoded(Image.new("1", (40, 30)), "TIFF", save_all=True, append_images=[Image.new("L", (50, 20))])
    assert [section.place for section in read("a.TIF", data)] == [f"page {n} (recognised by OCR)" for n in (1, 2)]
    assert [picture.size for picture in seen] == [(40, 30), (50, 20)]


def test_a_picture_is_read_as_a_viewer_shows_it(seen):
    exif = Image.Exif()
    exif[0x0112] = 6  # turned a quarter
    list(read("a.jpg", encoded(Image.new("RGB", (40, 30)), "JPEG", exif=exif)))
    list(read("a.webp", encoded(Image.new("RGBA", (40, 30), (0, 0, 0, 0)), "WEBP")))
    list(read("a.png", encoded(Image.new("I;16", (40, 30), 0x8000))))
    assert seen[0].size == (30, 40)
    assert [picture.getpixel((0, 0)) for picture in seen[1:]] == [(255, 255, 255), (128, 128, 128)]


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_too_many_pixels_are_refused_before_they_are_decoded(side, seen):
    data = bytearray(encoded(Image.new("1", (8, 8)), "BMP"))
    data[18:26] = 2 * side.to_bytes(4, "little")
    with pytest.raises(SourceError, match="limit of 80 megapixels"):
        list(read("a.bmp", bytes(data)))


@pytest.mark.parametrize("data", [b"\x00no picture", encoded(Image.effect_noise((50, 50), 9))[:200]])
def test_a_damaged_picture_is_named(data, seen):
    with pytest.raises(SourceError, match="damaged"):
        list(read("a.png", data))


def test_a_web_page_that_was_saved_as_a_picture_is_named(seen):
    with pytest.raises(SourceError, match="It is a web page"):
        list(read("a.png", b"<html>"))
