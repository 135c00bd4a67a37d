"""Real OCR, which needs the extra `ocr`."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from memorybot.ingest.readers import read


def notice():
    picture = Image.new("RGB", (520, 130), "white")
    text = "The gate closes at 9 each night\nRing twice for the porter"
    ImageDraw.Draw(picture).text((20, 20), text, "black", ImageFont.load_default(30), spacing=14)
    return picture, text


@pytest.mark.parametrize("angle", [180, 270])
def test_a_scan_is_read_whichever_way_it_lies(angle, tmp_path):
    picture, text = notice()
    picture.rotate(angle, expand=True).save(tmp_path / "a.pdf", resolution=300)
    sections = read("a.pdf", (tmp_path / "a.pdf").read_bytes())
    assert [(section.place, section.text) for section in sections] == [("page 1 (recognised by OCR)", text)]


def test_a_picture_is_added_and_the_library_prints_nothing(tmp_path, run):
    picture, text = notice()
    picture.save(tmp_path / "gate.png")
    assert "rapidocr" not in run("add", tmp_path / "gate.png").stderr.lower()
    shown = run("read", "gate.png").stdout
    assert "gate.png, page 1 (recognised by OCR)" in shown
    assert text in shown
