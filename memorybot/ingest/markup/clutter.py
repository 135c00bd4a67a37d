"""Hides what surrounds the main text of a web page: menus, banners, sidebars, teasers and footers.

It only takes away, and only what is marked as clutter or is mostly links. So what it cannot judge stays.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

from memorybot.ingest.markup.elements import BLOCKS, LEVELS, attribute, is_text, kind, within

# Sizes are in UTF-8 bytes, so that a short line of Chinese counts for what it says.
_SENTENCE = 70  # a shorter block is no prose
_SHORT_PAGE = 300  # of prose
_ARTICLE = 1_500  # of prose. Under a shorter text, the comments are what the page is about
_MAIN_SHARE = 0.7  # of its parent's prose makes an element the way to the main text
_TEASER_LINK_SHARE = 0.25
_MENU_LINK_SHARE = 0.6

_FRAME_ROLES = {"banner", "contentinfo", "complementary", "dialog", "alertdialog", "menu", "menubar", "toolbar"}
# The names that sites give such parts, as words of a class or an id.
_FRAME_NAMES = {"footer", "masthead", "navfooter", "navheader", "sidebar", "sphinxsidebar"}
_MENU_NAMES = set("breadcrumb breadcrumbs dropdown header menu nav navbar navigation pager pagination toolbar".split())
_WIDGET_NAMES = set(
    """ad ads advert advertisement consent cookie cookies gdpr modal newsletter popup promo recommended related share
    sharing signup skip social sponsored subscribe trending""".split()
)
_PART_NAMES = {"card", "footnote", "panel", "table"}
_COMMENT_NAMES = {"comment", "comments", "disqus"}
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_DESCRIBING_CLASS = re.compile(r"(?:^|[-_])(?:has|with|no|tag|category)[-_]|[:\[]")  # of has-sidebar or tag-social
_TEXT_BLOCKS = {*LEVELS, *"blockquote dl ol p pre ul".split()}
_VERBATIM = {"code", "math", "pre"}


@dataclass(slots=True)
class _Measure:
    """How much of each kind of text an element holds."""

    place: int  # in the page's order
    last: int  # the place of the last node within it
    size: int = 0
    linked: int = 0
    prose: int = 0  # in sentences, cells and code, outside links
    loose: int = 0  # not in a link, nor yet in any block
    controls: int = 0  # links, buttons and fields
    pictures: int = 0
    has_data: bool = False  # code, a formula or a table with a header

    def add(self, other: "_Measure") -> None:
        self.size += other.size
        self.linked += other.linked
        self.prose += other.prose
        self.loose += other.loose
        self.controls += other.controls
        self.pictures += other.pictures
        self.last = max(self.last, other.last)
        self.has_data |= other.has_data

    def holds(self, other: "_Measure | None") -> bool:
        return other is not None and self.place <= other.place <= self.last

    @property
    def link_share(self) -> float:
        return self.linked / max(self.size, 1)


def hide_clutter(soup: BeautifulSoup) -> None:
    """Mark a page's clutter as hidden, unless nothing else would be left."""
    hidden, page = [], _Page(soup)
    for find in (_Page.marked_clutter, _Page.comments, _Page.surroundings):
        if found := list(find(page)):
            for tag in found:
                tag["hidden"] = ""
            hidden += found
            del page  # so that a long page is not in memory twice
            page = _Page(soup)
    if not page.of(soup).size:
        for tag in hidden:
            del tag["hidden"]


class _Page:
    """The visible elements of a page, measured."""

    def __init__(self, soup: BeautifulSoup) -> None:
        self._soup = soup
        self._measures = {id(soup): _Measure(0, 0)}
        self._tags: list[Tag] = []
        for place, node in enumerate(within(soup), 1):
            if isinstance(node, Tag):
                self._measures[id(node)] = _Measure(place, place)
                self._tags.append(node)
            elif node.parent and node.parent.name != "option":
                size = len(" ".join(str(node).split()).encode())
                self.of(node.parent).add(_Measure(place, place, size, loose=size))
        for tag in reversed(self._tags):
            self._close(tag)
        mains = [tag for tag in self._tags if tag.name == "main" or tag.get("role") == "main"]
        main = max(map(self.of, mains), key=lambda one: one.size, default=None)
        titles = [self.of(tag) for tag in self._tags if tag.name == "h1" and self.of(tag).size]
        is_main = main and main.size and (4 * main.prose >= self.of(soup).prose or any(map(main.holds, titles)))
        self._main = main if is_main else None
        self._title = max(titles, key=self._title_rank, default=None)

    def of(self, tag: Tag) -> _Measure:
        return self._measures[id(tag)]

    def marked_clutter(self) -> Iterator[Tag]:
        """Yield what its tag, role or name marks as clutter. A wrapper of the text may bear such a name too."""
        text = self._main or self.of(self._soup)
        for tag, in_text in self._outermost_first():
            measure = self.of(tag)
            is_minor = 2 * measure.prose <= text.prose or not text.holds(measure)
            # A cookie notice can have most of a short page's prose.
            is_apart = self._title and not in_text and measure.prose < _ARTICLE
            if (is_minor or is_apart) and not self._is_protected(measure) and self._is_marked(tag, in_text):
                yield tag

    def _is_marked(self, tag: Tag, in_text: bool) -> bool:
        """A name alone is not enough: a "menu" may be a restaurant's, and an aside in the text a footnote."""
        measure, names = self.of(tag), _names(tag)
        is_links = measure.link_share > _TEASER_LINK_SHARE
        is_frame = tag.name in ("aside", "footer", "header") or tag.get("role") in _FRAME_ROLES or names & _FRAME_NAMES
        if measure.has_data and in_text:
            return False
        if names & _WIDGET_NAMES and (is_links or (measure.controls and (not in_text or measure.prose < _SHORT_PAGE))):
            return True
        if is_links and (is_frame or names & _MENU_NAMES):
            return True
        is_teasers = measure.link_share > _MENU_LINK_SHARE and measure.pictures > 2 and tag.name != "table"
        if is_teasers and not measure.prose and self.of(self._soup).prose >= _ARTICLE:
            return True
        return bool(is_frame) and not in_text and not measure.has_data and not _is_part_of_text(tag)

    def comments(self) -> Iterator[Tag]:
        """Yield the readers' comments under an article."""
        found: list[Tag] = []
        for tag, _ in self._outermost_first():
            is_new = not (found and self.of(found[-1]).holds(self.of(tag)))
            if is_new and not _COMMENT_NAMES.isdisjoint(_names(tag)) and not self._is_protected(self.of(tag)):
                found.append(tag)
        if self.of(self._soup).prose - sum(self.of(tag).prose for tag in found) >= _ARTICLE:
            yield from found

    def surroundings(self) -> Iterator[Tag]:
        """Go down to the element that holds the main text, and yield the clutter beside the way."""
        node: Tag = self._soup
        while inner := self._way_down(node):
            yield from (tag for tag in self._children(node) if tag is not inner and self._is_beside(tag, inner))
            node = inner
        if not (self._main or node.name == "article"):
            yield from self._menus_at_the_ends(node)

    def _way_down(self, node: Tag) -> Tag | None:
        children, measure = self._children(node), self.of(node)
        if self._main and self._main is not measure and measure.holds(self._main):
            return next(tag for tag in children if self.of(tag).holds(self._main))
        if node.name == "article" or any(tag.name in LEVELS for tag in children):
            return None
        inner = max(children, key=lambda tag: (self.of(tag).prose, self.of(tag).size), default=None)
        if inner is None or inner.name in _TEXT_BLOCKS:
            return None
        holds_prose = measure.prose >= _SHORT_PAGE and self.of(inner).prose >= _MAIN_SHARE * measure.prose
        return inner if holds_prose or self.of(inner).size == measure.size else None

    def _is_beside(self, tag: Tag, inner: Tag) -> bool:
        """Whether a sibling of the element that holds the main text is clutter."""
        measure = self.of(tag)
        if not measure.size or measure.holds(self._title) or measure.has_data:
            return False
        is_after_title = self._title is not None and self._title.place < measure.place
        if self.of(inner).holds(self._main) and not (is_after_title and measure.place < self.of(inner).place):
            return True
        if tag.name in _TEXT_BLOCKS and is_after_title:
            return False
        return measure.link_share > _TEASER_LINK_SHARE or (
            bool(self._title) and not is_after_title and not measure.prose
        )

    def _menus_at_the_ends(self, node: Tag) -> Iterator[Tag]:
        """Yield the runs of links before and after a text. A list that follows the text directly belongs to it."""
        shown = [one for one in node.contents if (self._size(one) if isinstance(one, Tag) else _has_words(one))]
        is_index = self.of(node).prose < _SHORT_PAGE and self.of(node).link_share > 0.9
        for is_end, nodes in enumerate([shown, [] if is_index else shown[::-1]]):
            for one, inward in pairwise(nodes):
                if not isinstance(one, Tag) or one.name not in BLOCKS or one.name in LEVELS:
                    break
                measure = self.of(one)
                is_introduced = is_end and (one.name in _TEXT_BLOCKS or getattr(inward, "name", "") in LEVELS)
                if measure.link_share <= _MENU_LINK_SHARE or measure.holds(self._title) or is_introduced:
                    break
                yield one

    def _outermost_first(self) -> Iterator[tuple[Tag, bool]]:
        """Yield the blocks outside code and rows of data, each with whether it is in the text that the page marks."""
        pending: list[tuple[Tag, bool]] = [(self._soup, False)]
        while pending:
            tag, in_text = pending.pop()
            if tag.name in BLOCKS - {"body", "td", "th", "tr", *LEVELS} or "-" in tag.name or _is_own_line(tag):
                yield tag, in_text
            in_text = (
                in_text or tag.name in ("article", "blockquote", "figure", "section") or self.of(tag) is self._main
            )
            if tag.name not in _VERBATIM and not (tag.name == "table" and self.of(tag).has_data):
                pending += [(child, in_text) for child in self._children(tag)[::-1]]

    def _is_protected(self, measure: _Measure) -> bool:
        return measure.holds(self._main) or measure.holds(self._title)

    def _title_rank(self, title: _Measure) -> tuple[bool, bool, int]:
        """Of several h1, the site's name is a link, or short."""
        return (
            bool(self._main and self._main.holds(title)),
            not title.linked,
            -title.place if self._main else title.size,
        )

    def _children(self, node: Tag) -> list[Tag]:
        return [child for child in node.contents if isinstance(child, Tag) and id(child) in self._measures]

    def _size(self, tag: Tag) -> int:
        return self.of(tag).size if id(tag) in self._measures else 0

    def _close(self, tag: Tag) -> None:
        """Finish an element's measure, once those within it are complete, and add it to its parent's."""
        measure, name = self.of(tag), kind(tag)
        is_own_anchor = tag.parent and tag.parent.name in LEVELS and attribute(tag, "href").startswith("#")
        if name == "a" and "href" in tag.attrs and not is_own_anchor:
            measure.linked, measure.loose, measure.prose = measure.size, 0, 0
        elif name in BLOCKS:
            measure.prose += measure.loose if measure.loose >= _SENTENCE or name in ("pre", "td") else 0
            measure.loose = 0
        measure.controls += name in ("a", "button", "input")
        measure.pictures += name == "img"
        if name in ("pre", "math") or (name == "table" and measure.link_share < _MENU_LINK_SHARE and _has_header(tag)):
            measure.has_data = True
        if tag.parent:
            self.of(tag.parent).add(measure)


def _names(tag: Tag) -> set[str]:
    """The words of an element's classes and id. The id of a section is made from its heading, and says nothing."""
    classes = [name for name in attribute(tag, "class").split() if not _DESCRIBING_CLASS.search(name)]
    words = {word.lower() for name in classes for word in _NAME_WORD.findall(name)}
    is_section = tag.name not in ("div", "ul", "form", "aside") or any(word.startswith("sect") for word in words)
    return words if is_section else words | set(map(str.lower, _NAME_WORD.findall(attribute(tag, "id"))))


def _is_part_of_text(tag: Tag) -> bool:
    """Whether it is a note, or the header or footer of something smaller than the page, such as a card."""
    if tag.get("role") == "note" or attribute(tag, "role").startswith("doc-"):
        return True
    if tag.name == "header":
        return tag.find(["h2", "h3", "h4"], recursive=False) is not None
    return not _PART_NAMES.isdisjoint(_names(tag))


def _is_own_line(tag: Tag) -> bool:
    """Whether it is a link or a button that stands in no sentence."""
    return tag.name in ("a", "button") and tag.parent is not None and tag.parent.name in ("body", "div")


def _has_header(table: Tag) -> bool:
    first = next((node for node in within(table) if isinstance(node, Tag) and kind(node) in ("td", "th")), None)
    return first is not None and first.parent is not None and len(first.parent("th", recursive=False)) > 1


def _has_words(node: PageElement) -> bool:
    return is_text(node) and any(map(str.isalnum, str(node)))
