import io
import zipfile

import pytest

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.readers import read
from memorybot.ingest.split import split_sections
from tests.support.epubs import make_epub

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning", "ignore::ResourceWarning")

NAV = '<item id="nav" href="toc/the%20nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>'
NCX = '<item id="ncx" href="toc/toc.ncx" media-type="application/x-dtbncx+xml"/>'
ENTRIES = [("../../z%20last.xhtml", "1. Harbour"), ("../a.xhtml", "Land"), ("../a.xhtml#sea", "Sea")]
UNTITLED = [("Harbour", "Harbour\n\nBoats."), ("Harbour > Pier", "Pier\n\nGulls."), ("chapter 2", "Hills.\n\nWaves.")]


def cited(data):
    return [(piece.location, piece.text) for piece in split_sections("", read("a.epub", data))]


def encrypted(algorithm):
    method = f'<e:EncryptedData><e:EncryptionMethod Algorithm="{algorithm}"/></e:EncryptedData>'
    text = f'<encryption xmlns:e="http://www.w3.org/2001/04/xmlenc#">{method}</encryption>'
    return make_epub(files={"META-INF/encryption.xml": text})


def test_spine_order_and_odd_hrefs_with_no_table_of_contents():
    assert cited(make_epub()) == UNTITLED


def test_either_table_of_contents_names_the_chapters():
    links = "".join(f'<li><a href="{href}">{title}</a></li>' for href, title in ENTRIES)
    points = "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="{href}"/></navPoint>'
        for href, title in ENTRIES
    )
    nav = {"book/toc/the nav.xhtml": f'<html><body><nav epub:type="toc"><ol>{links}</ol></nav></body></html>'}
    ncx = {"book/toc/toc.ncx": f'<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>{points}</navMap></ncx>'}
    for book in (make_epub(NAV, nav), make_epub(NCX, ncx)):
        assert cited(book) == [
            ("1. Harbour", "Harbour\n\nBoats."),
            ("1. Harbour > Pier", "Pier\n\nGulls."),
            ("Land", "Hills."),
            ("Sea", "Waves."),
        ]


@pytest.mark.parametrize(
    "item",
    [
        NAV,
        NCX,
        '<item id="i" href="a.png" media-type="image/png"/>',
        '<item id="s" href="a.css" media-type="text/css"/>',
    ],
)
def test_a_missing_extra_does_not_lose_the_book(item):
    assert cited(make_epub(item)) == UNTITLED


def with_package(old, new):
    package = zipfile.ZipFile(io.BytesIO(make_epub())).read("book/content.opf").decode()
    assert old in package
    return make_epub(files={"book/content.opf": package.replace(old, new)})


@pytest.mark.parametrize("metadata", ["", "<metadata><?odd?><dc:title>&nbsp;</dc:title></metadata>"])
def test_missing_or_malformed_metadata_does_not_lose_the_book(metadata):
    assert cited(with_package("<metadata/>", metadata)) == UNTITLED


@pytest.mark.parametrize(
    "contents",
    [
        "not markup",
        "<ncx/>",
        '<nav epub:type="toc"/>',
        '<nav epub:type="toc"><ol><li><!-- a --><ol/></li></ol></nav>',
        '<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap><navLabel/></navMap></ncx>',
    ],
)
def test_a_malformed_table_of_contents_does_not_lose_the_book(contents):
    assert cited(make_epub(NAV, {"book/toc/the nav.xhtml": contents})) == UNTITLED
    assert cited(make_epub(NCX, {"book/toc/toc.ncx": contents})) == UNTITLED


def test_a_malformed_page_list_does_not_lose_the_table_of_contents():
    nav = '<nav epub:type="toc"><ol><li><a href="../a.xhtml">Land</a></li></ol></nav><nav epub:type="page-list"/>'
    assert cited(make_epub(NAV, {"book/toc/the nav.xhtml": nav}))[-1] == ("Land", "Hills.\n\nWaves.")


@pytest.mark.parametrize(("fault", "message"), [(MemoryError(), "not enough memory"), (RuntimeError("a bug"), "a bug")])
def test_another_fault_in_the_table_of_contents_is_reported(monkeypatch, fault, message):
    def fail(_):
        raise fault

    monkeypatch.setattr("ebooklib.epub.parse_html_string", fail)
    with pytest.raises(SourceError, match=message):
        cited(make_epub(NAV))


@pytest.mark.parametrize(("element", "message"), [("spine", "lists no chapters"), ("manifest", "damaged")])
def test_a_book_needs_its_spine_and_its_manifest(element, message):
    with pytest.raises(SourceError, match=message):
        cited(with_package(element, "other"))


def test_a_missing_chapter_is_named():
    with pytest.raises(SourceError, match=r"chapter a\.xhtml is missing"):
        cited(make_epub(chapters={"z last.xhtml": "Text."}))


def test_drm_is_named_but_obfuscated_fonts_are_none():
    assert cited(encrypted("http://www.idpf.org/2008/embedding")) == UNTITLED
    with pytest.raises(SourceError, match="DRM"):
        cited(encrypted("http://www.w3.org/2001/04/xmlenc#aes128-cbc"))


def test_damaged_and_oversized_books():
    with pytest.raises(SourceError, match="damaged"):
        cited(make_epub()[:200])
    with pytest.raises(SourceError, match="damaged"):
        cited(make_epub(files={"book/content.opf": ""}))
    with pytest.raises(SourceError, match="over the limit"):
        list(read("a.epub", make_epub(), Limits(max_unpacked_mb=0.0001)))
