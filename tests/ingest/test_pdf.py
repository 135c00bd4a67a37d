import subprocess
import sys
import tracemalloc
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject, NumberObject, StreamObject

from memorybot.errors import SourceError
from memorybot.ingest import ocr
from memorybot.ingest.readers import read
from tests.support.pdfs import draw_pdf, make_pdf, put, saved


def pages(data):
    return [(section.place, section.text) for section in read("a.PDF", data)]


def editable(*texts):
    return PdfWriter(clone_from=BytesIO(make_pdf(list(texts))))


def draw(writer, page, operators):
    content = ContentStream(None, writer)
    content.set_data(operators)
    page.replace_contents(content)


def test_pages_are_cited_by_position_with_their_labels():
    writer = editable("One\nline two", "", "Three")
    writer.set_page_label(0, 2, style="/r")
    assert pages(saved(writer)) == [("page 1 (printed i)", "One\nline two"), ("page 3 (printed iii)", "Three")]


def test_printed_numbers_are_read_from_the_pages_where_they_form_a_run():
    texts = ["Report\n2024", "Contents", "A\n1", "B\n- 2 -", "3\nC", "Total\n77"]
    places = ["page 1", "page 2", "page 3 (printed 1)", "page 4 (printed 2)", "page 5 (printed 3)", "page 6"]
    assert [place for place, _ in pages(saved(editable(*texts)))] == places
    assert [place for place, _ in pages(saved(editable("A\n1", "B\n2", "C\n3")))] == ["page 1", "page 2", "page 3"]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("ﬁne ﬂour, oﬃce, 5 m², ½, Œuvre", "fine flour, office, 5 m², ½, Œuvre"),
        ("o\0ce, Office", "office, Office"),
        ("green\xadhouse ther\xad\nmostat", "greenhouse thermostat"),
        ("the ther-\nmostat", "the thermostat"),
        ("the ther\u2010 \n mostat", "the thermostat"),
        ("ef-\nﬁcient Grö-\nße", "efficient Größe"),
        ("in-\nter-\nnational", "international"),
        ("WAR-\nRANTY", "WARRANTY"),
        ("K-\n4417", "K-4417"),
        ("1990-\n1995, 64-\nbit", "1990-1995, 64-bit"),
        ("Jean-\nPaul", "Jean-Paul"),
        ("an x-\nray", "an x-ray"),
        ("state-of-the-\nart, up-\nto-date", "state-of-the-art, up-to-date"),
        ("long-run-\nning, running", "long-running, running"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("a dash -\nstays\n- and a list", "a dash -\nstays\n- and a list"),
    ],
)
def test_text_is_mended(printed, expected):
    assert pages(make_pdf([printed])) == [("page 1", expected)]


def test_a_ligature_that_cannot_be_told_is_marked_and_reported(tmp_path, open_chat):
    assert pages(make_pdf(["a\0b\ud800c"]))[0] == ("page 1", "a\ufffdb\ufffdc")
    (tmp_path / "a.pdf").write_bytes(make_pdf(["Plain", "The o\0ce"]))
    assert "does not say what some characters on page 2 are" in open_chat()("/docs a.pdf")


def test_a_compound_keeps_the_hyphen_that_it_has_on_another_page():
    assert pages(make_pdf(["Well-\nknown", "well-known"])) == [("page 1", "Well-known"), ("page 2", "well-known")]


def test_words_stay_apart_in_a_font_without_a_space():
    writer = editable("abc")
    font = writer.pages[0]["/Resources"]["/Font"]["/F1"]["/DescendantFonts"][0]
    font[NameObject("/DW")] = NumberObject(1200)
    draw(writer, writer.pages[0], b"BT /F1 10 Tf [<0061> -20 <0062> -249 <0063>] TJ ET")
    assert pages(saved(writer)) == [("page 1", "ab c")]


def test_a_listing_gains_no_spaces_and_the_prose_beside_it_loses_none():
    writer = editable("abc")
    fonts = writer.pages[0]["/Resources"]["/Font"]
    fonts["/F1"]["/DescendantFonts"][0][NameObject("/DW")] = NumberObject(1200)
    face = DictionaryObject(fonts["/F1"]["/DescendantFonts"][0])
    face[NameObject("/DW")] = NumberObject(600)
    face[NameObject("/FontDescriptor")] = DictionaryObject({NameObject("/Flags"): NumberObject(5)})
    fonts[NameObject("/F2")] = DictionaryObject({**fonts["/F1"], NameObject("/DescendantFonts"): ArrayObject([face])})
    prose, listing = b"/F1 10 Tf [<0061> -249 <0062>] TJ", b"/F2 10 Tf [-249 <0061> -200 <0062> -600 <0063>] TJ"
    draw(writer, writer.pages[0], b"BT %s %s ET" % (prose, listing))
    assert pages(saved(writer)) == [("page 1", "a b ab c")]


@pytest.mark.parametrize("algorithm", ["RC4-40", "RC4-128", "AES-128", "AES-256"])
def test_only_an_empty_user_password_opens(algorithm):
    def encrypted(password):
        writer = editable("Secret")
        writer.pages[0].compress_content_streams()
        writer.encrypt(password, "owner", algorithm=algorithm)
        return saved(writer)

    assert pages(encrypted("")) == [("page 1", "Secret")]
    with pytest.raises(SourceError, match="protected by a password"):
        pages(encrypted("user"))


def test_a_scan_is_named(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    writer = editable("")
    draw(writer, writer.pages[0], b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q")
    with pytest.raises(SourceError, match="scanned, and reading that needs the extra ocr"):
        pages(saved(writer))


@pytest.mark.parametrize("data", [b"Not found", make_pdf(["Cut short"])[:300]])
def test_a_damaged_file_is_named(data):
    with pytest.raises(SourceError, match="damaged"):
        pages(data)


@pytest.mark.parametrize("encoding", ["/FlateDecode", "/Unknown"])
def test_a_corrupt_page_is_named_and_the_others_go_in(encoding, tmp_path, open_chat):
    writer = editable("One", "Two", "Three")
    stream = StreamObject()
    stream.set_data(b"not what it says it is")
    stream[NameObject("/Filter")] = NameObject(encoding)
    writer.pages[1][NameObject("/Contents")] = writer._add_object(stream)
    (tmp_path / "a.pdf").write_bytes(saved(writer))
    shown = open_chat()("/docs a.pdf")
    assert "a.pdf is damaged, and was added without page 2." in shown
    assert "1 source added (2 passages)" in shown


def test_a_scanned_page_among_others_is_named(tmp_path, open_chat, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    writer = editable("One", "", "")
    draw(writer, writer.pages[1], b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q")
    (tmp_path / "a.pdf").write_bytes(saved(writer))
    assert "has only pictures on page 2. OCR" in open_chat()("/docs a.pdf")


def test_a_lost_page_is_not_passed_over():
    writer = editable("One", "Two", "Three")
    page = writer.pages[1]

    def without(reference):
        return saved(writer).replace(b" %d 0 R" % reference.idnum, b" %d 9 R" % reference.idnum)

    assert [section.gap for section in read("a.pdf", without(page.raw_get("/Contents")))] == ["", "damaged", ""]
    with pytest.raises(SourceError, match="damaged"):
        pages(without(page.indirect_reference))


def test_a_file_that_pypdf_repairs_is_read_in_silence(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"junk\n" + make_pdf(["Mended"]))
    script = "from memorybot.ingest.readers import read; print(next(read('a.pdf', open('a.pdf', 'rb').read())).text)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Mended\n", "")


def test_the_contents_of_past_pages_are_let_go():
    writer = editable(*["a"] * 200)
    for page in writer.pages:
        draw(writer, page, b"BT /F1 10 Tf <0061> Tj ET BI /W 500 /H 200 /BPC 8 /CS /G ID " + b"x" * 100_000 + b" EI Q")
    data = saved(writer)
    tracemalloc.start()
    try:
        assert len(pages(data)) == 200
        assert tracemalloc.get_traced_memory()[1] < len(data) / 2
    finally:
        tracemalloc.stop()


def with_glyph_names(operators, *names):
    """A page whose font R has glyphs of these names from the code 1 on."""
    writer = draw_pdf(operators)
    font = writer.pages[0]["/Resources"]["/Font"]["/R"]
    differences = ArrayObject([NumberObject(1), *map(NameObject, names)])
    font[NameObject("/Encoding")] = DictionaryObject({NameObject("/Differences"): differences})
    widths = [600] * len(names) + [280] * (127 - len(names))
    font.update(
        {NameObject("/FirstChar"): NumberObject(1), NameObject("/Widths"): ArrayObject(map(NumberObject, widths))}
    )
    return saved(writer)


def test_a_ligature_that_ends_in_f_does_not_end_its_word():
    assert pages(with_glyph_names(put(50, 100, "co\x01ee"), "/ff")) == [("page 1", "coffee")]


def test_the_glyphs_of_formulas_are_named():
    assert pages(with_glyph_names(put(50, 100, "the \x01 of"), "/summationdisplay")) == [("page 1", "the ∑ of")]


def test_a_file_that_only_pypdf_can_open_is_read():
    writer = editable("Open to all")
    assert pages(b"junk\n" * 300 + saved(writer)) == [("page 1", "Open to all")]
