"""Parses HTML into a tree."""

from bs4 import BeautifulSoup, Tag

from memorybot.ingest.capacity import check_html
from memorybot.ingest.charsets import decode_declared, html_charset


class _Soup(BeautifulSoup):
    """A BeautifulSoup that parses pages with many unclosed tags in linear time.

    After most strings, Beautiful Soup repairs the links between nodes by walking up to the root. lxml builds the tree
    in order and needs no repair, and with 10,000 open tags the walk makes parsing ten times slower. No option turns
    it off, so this overrides a private method: the version is bounded, and tests/test_library_internals.py checks it.
    """

    def _linkage_fixer(self, el: Tag) -> None:
        pass


def parse(data: bytes, charset: str | None = None) -> BeautifulSoup:
    """Parse HTML. `charset`, from an HTTP header, takes precedence over the page's own declaration.

    The caller has checked it against the limits.
    """
    return _soup(decode_declared(data, charset or html_charset(data)))


def parse_text(text: str) -> BeautifulSoup:
    """Parse HTML that is part of something else, such as an email, within the usual limits."""
    check_html(text.encode(errors="replace"), None)
    return _soup(text)


def _soup(text: str) -> BeautifulSoup:
    # The doctype keeps Beautiful Soup from warning that the text looks like XML or a file name.
    return _Soup("<!doctype html>" + text, "lxml")
