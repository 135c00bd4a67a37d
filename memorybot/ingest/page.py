"""Parses an HTTP reply into a page: its title, its text and its links."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import httpx
from bs4 import BeautifulSoup, ParserRejectedMarkup
from soupsieve import SelectorSyntaxError

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.ingest import markup, readers, web
from memorybot.ingest.capacity import check_html
from memorybot.ingest.charsets import decode_declared
from memorybot.ingest.failures import out_of_memory
from memorybot.ingest.markup.clutter import hide_clutter
from memorybot.text import one_line
from memorybot.types import Section

MAIN_TEXT = ""  # in place of a selector: the page without its clutter
_LONGEST_TITLE = 120


@dataclass(frozen=True)
class Page:
    """A fetched page. HTML has blocks and links, and any other format has sections."""

    url: httpx.URL
    title: str
    blocks: tuple[markup.Block, ...] = ()  # of HTML, with its navigation still in
    sections: tuple[Section, ...] = ()  # of any other format
    links: tuple[httpx.URL, ...] = ()
    has_match: bool | None = None  # whether the selector matched; None if the page is not HTML


def check_selector(selector: str) -> None:
    """Raise SourceError if the text is not a CSS selector."""
    try:
        markup.parse(b"<p>").select(selector or "body")
    except (SelectorSyntaxError, NotImplementedError, ValueError) as error:
        raise SourceError(f'"{selector}" is not a CSS selector.', 'Give one like main or "div.content".') from error


def read_page(url: httpx.URL, reply: web.Reply, selector: str, limits: Limits = DEFAULT_LIMITS) -> Page:
    """Parse a reply in the format of its media type. Of HTML, only the text inside the selector is kept."""
    name = PurePosixPath(url.path).name or url.host
    if reply.suffix != ".html":
        data = reply.data
        if reply.charset and reply.suffix != ".pdf":
            data = decode_declared(data, reply.charset).encode("utf-8-sig", "replace")
        return Page(url, name, sections=tuple(readers.read(f"page{reply.suffix}", data, limits)))
    check_html(reply.data, limits)
    try:
        return _html_page(url, name, reply, selector)
    except MemoryError:
        raise out_of_memory() from None


def _html_page(url: httpx.URL, name: str, reply: web.Reply, selector: str) -> Page:
    try:
        soup = markup.parse(reply.data, reply.charset)
    except ParserRejectedMarkup as error:
        raise SourceError("Its HTML cannot be read.", "Save it from a browser, and add the file.") from error
    if selector == MAIN_TEXT:
        hide_clutter(soup)
    # Browsers also show what a careless page has outside its body.
    selected = [soup] if selector in ("body", MAIN_TEXT) else soup.select(selector)
    blocks = tuple(markup.blocks(soup, selected)) if selected else ()
    title = one_line(soup.title.get_text(), _LONGEST_TITLE) if soup.title else ""
    return Page(url, title or name, blocks, links=_links(url, soup), has_match=bool(selected))


def _links(url: httpx.URL, soup: BeautifulSoup) -> tuple[httpx.URL, ...]:
    """Return the distinct targets of a page's links, frames and meta refreshes."""
    if base := soup.find("base", href=True):
        url = web.resolve(url, str(base["href"])) or url
    targets = []
    for tag in soup.find_all(["a", "area", "frame", "meta"]):
        if tag.name != "meta":
            targets.append(str(tag.get("href") or tag.get("src") or ""))
        elif str(tag.get("http-equiv")).lower() == "refresh":
            targets += re.findall(r"""(?i)url\s*=\s*['"]?([^'"]+)""", str(tag.get("content")))
    distinct = dict.fromkeys(target.partition("#")[0] for target in targets)
    return tuple(link for target in distinct if target and (link := web.resolve(url, target)))
