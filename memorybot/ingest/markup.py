"""Extracts from HTML the blocks of text that a browser would show."""

import codecs
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PageElement, PreformattedString

from memorybot.ingest.spans import fill_spans
from memorybot.text import decode, one_line

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_CONTAINERS = set("article aside body div footer form header main nav ol section table ul".split())
_BLOCKS = {
    *_CONTAINERS,
    *_LEVELS,
    *"address blockquote caption center dd details dialog dl dt fieldset figcaption".split(),
}
_BLOCKS |= set("figure hr legend li menu p pre summary td th tr".split())
_CONTROLS = {"button", "input", "option", "select", "textarea"}
_NOT_TEXT = set("annotation audio canvas iframe noscript rp rt script style svg template title video".split())
_STRUCK_OUT = {"del", "s", "strike"}  # without its line, such text would pass for current
_NOT_IN_A_DATA_ROW = {*_LEVELS, "pre", "table", "tr"}
_LONGEST_DATA_ROW = 2_000
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "\uf0c1"}
# Browsers read these labels as the larger character sets, and pages rely on it.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}


@dataclass(frozen=True)
class Block:
    """A paragraph, a heading, a list item or a table row."""

    text: str
    level: int  # of a heading; 0 for anything else
    box: int  # the same for all blocks that lie directly in one div, list or the like
    link_share: float  # how much of its text is links
    is_content: bool  # inside main, article or pre, so never navigation
    anchors: tuple[str, ...]  # the ids that a link to this block can name


class _Soup(BeautifulSoup):
    """A BeautifulSoup that parses pages with many unclosed tags in linear time.

    After most strings, Beautiful Soup repairs the links between nodes by walking up to the root. lxml builds the tree
    in order and needs no repair, and with 10,000 open tags the walk makes parsing ten times slower. No option turns
    it off, so this overrides a private method: the version is bounded, and tests/test_library_internals.py checks it.
    """

    def _linkage_fixer(self, el: Tag) -> None:
        pass


def decode_declared(data: bytes, charset: str | None) -> str:
    """Decode bytes by their declared charset, unless they have a byte order mark or are valid UTF-8.

    An editor that saves a page as UTF-8 often leaves its old declaration in place.
    """
    if charset and not EncodingDetector.strip_byte_order_mark(data)[1]:
        for name in [charset] if data.isascii() else ["utf-8", charset]:
            with suppress(LookupError, ValueError):
                return re.sub("\r\n?", "\n", data.decode(_SUPERSETS.get(codecs.lookup(name).name, name)))
    return decode(data)


def parse(data: bytes, charset: str | None = None) -> BeautifulSoup:
    """Parse HTML. `charset`, from an HTTP header, takes precedence over the page's own declaration."""
    declared = EncodingDetector.find_declared_encoding(data, is_html=True) or ""
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    text = decode_declared(data, charset or declared.replace("utf-16", "utf-8"))
    # The doctype keeps Beautiful Soup from warning that the text looks like XML or a file name.
    return _Soup("<!doctype html>" + text, "lxml")


def blocks(soup: BeautifulSoup, selected: Collection[Tag] = ()) -> Iterator[Block]:
    """Yield the visible text of the selected elements, or else of the whole page, block by block."""
    fill_spans(soup, is_hidden=lambda tag: _is_excluded(tag, is_selected=False))
    chosen = {id(tag) for tag in selected}
    builder = _BlockBuilder()
    # A stack of our own, since pages nest deeper than Python recurses. True marks an element's end.
    pending: list[tuple[PageElement, _Context, bool]] = [(soup, _Context(shown=not chosen), False)]
    while pending:
        node, context, is_end = pending.pop()
        if isinstance(node, NavigableString):
            if context.shown and not isinstance(node, PreformattedString):  # comments and the like
                builder.add(node, context)
        elif isinstance(node, Tag) and (is_end or not _is_excluded(node, id(node) in chosen)):
            if node.name in _BLOCKS and not context.one_block:
                yield from builder.finish()
            elif context.shown:
                builder.separate(node, context, is_end)
            elif id(node) in chosen:
                yield from builder.finish()
            if not is_end:
                builder.anchors += [str(node[name]) for name in ("id", "name") if node.has_attr(name)]
                inner = _context_inside(node, replace(context, shown=True) if id(node) in chosen else context)
                pending.append((node, context, True))
                pending += [(child, inner, False) for child in reversed(node.contents)]
    yield from builder.finish()


@dataclass(frozen=True)
class _Context:
    """The state that a piece of text inherits from the elements around it."""

    shown: bool = True
    level: int = 0
    box: int = 0
    in_link: bool = False
    in_pre: bool = False
    is_content: bool = False
    one_block: bool = False  # inside a table row or a pre, which inner blocks must not break up


@dataclass
class _BlockBuilder:
    """Collects the text of the current block."""

    parts: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    context: _Context | None = None  # of its first word
    letters: int = 0
    linked_letters: int = 0
    cells: int = 0

    def add(self, text: str, context: _Context) -> None:
        text = text.replace("\xad", "").replace("\u200b", "")  # where a word may break
        self.parts.append(text if context.in_pre else re.sub(r"\s+", " ", text))
        if text.strip():
            self.context = self.context or context
            letters = sum(map(str.isalnum, text))
            self.letters += letters
            self.linked_letters += letters if context.in_link else 0

    def separate(self, tag: Tag, context: _Context, is_end: bool) -> None:
        """Add the space, line break or cell divider for an element that does not end the block."""
        before = self.parts[-1][-1:] if self.parts else ""
        if tag.name in _BLOCKS and context.in_pre:
            self.parts.append("" if before == "\n" else "\n")
        elif tag.name in ("td", "th") and not is_end:
            self.parts.append(" | " if self.cells else "")
            self.cells += 1
        elif tag.name == "br" and not is_end:
            self.parts.append(" " if context.one_block and not context.in_pre else "\n")
        elif tag.name in _BLOCKS or tag.name in _CONTROLS:
            self.parts.append(" ")
        elif tag.name == "sup" and not is_end and before.isdigit() and re.match(r"[-−]?\d", tag.string or ""):
            self.parts.append("^")  # ten to the third is not 103

    def finish(self) -> Iterator[Block]:
        """Yield the current block if it has text, and start a new one."""
        if context := self.context:
            text = "".join(self.parts)
            text = text.strip("\n").rstrip() if context.in_pre else "\n".join(map(one_line, text.split("\n"))).strip()
            share = self.linked_letters / max(self.letters, 1)
            yield Block(text, context.level, context.box, share, context.is_content, tuple(self.anchors))
            self.anchors = []
        self.parts, self.context = [], None
        self.letters = self.linked_letters = self.cells = 0


def _context_inside(tag: Tag, context: _Context) -> _Context:
    if tag.name in ("main", "article") or tag.get("role") == "main":
        return replace(context, box=id(tag), level=0, is_content=True)
    if tag.name in _CONTAINERS:
        return replace(context, box=id(tag))
    if tag.name in _LEVELS:
        return replace(context, level=_LEVELS[tag.name])
    if tag.name == "a" and tag.has_attr("href"):
        return replace(context, in_link=True)
    if tag.name == "pre":
        return replace(context, in_pre=True, one_block=context.shown, is_content=True)
    if tag.name == "tr" and _is_data_row(tag):
        return replace(context, one_block=context.shown)
    return context


def _is_data_row(row: Tag) -> bool:
    """Whether a table row holds data. Old pages use a table for their layout, with all the text in one row."""
    pending = [row]
    while pending:  # row.descendants would first walk down through every nested table
        children = [child for child in pending.pop().contents if isinstance(child, Tag)]
        if any(child.name in _NOT_IN_A_DATA_ROW for child in children):
            return False
        pending += children
    return len(row.get_text(strip=True)) <= _LONGEST_DATA_ROW


def _is_excluded(tag: Tag, is_selected: bool) -> bool:
    """Whether to skip an element and its contents: it is hidden, struck out, navigation or not text."""
    if tag.name in ("html", "body"):  # some pages hide everything until a script has run
        return False
    if tag.name in _NOT_TEXT or tag.name in _STRUCK_OUT or _HIDING_STYLE.search(str(tag.get("style", ""))):
        return True
    if tag.get("hidden", "until-found") != "until-found":  # that value only folds text away
        return True
    if tag.name == "nav" or tag.get("role") in ("navigation", "search"):
        return not is_selected
    # Icons and doubled formulas. On a block it may only mean that a pop-up was open when the page was saved.
    if tag.get("aria-hidden") == "true" and tag.name not in _BLOCKS:
        return True
    return tag.name == "a" and "#" in str(tag.get("href")) and tag.get_text(strip=True) in _PERMALINK_MARKS
