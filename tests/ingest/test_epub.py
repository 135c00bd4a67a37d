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
