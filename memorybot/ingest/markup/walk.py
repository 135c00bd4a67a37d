"""Walks a page in reading order, and yields its text block by block."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

from memorybot.ingest.markup import styles
from memorybot.ingest.markup.builder import Block, BlockBuilder, Context
from memorybot.ingest.markup.elements import (
    BLOCKS,
    CONTAINERS,
    LEVELS,
    attribute,
    is_excluded,
    is_text,
    kind,
    only_child,
)
from memorybot.ingest.markup.lists import Numbering
from memorybot.ingest.markup.replaced import replacement, tick
from memorybot.ingest.markup.tables import Grid, is_one_line, table_parts
from memorybot.text import one_line

_SPACED = {*BLOCKS, "button", "label", "textarea"}
_DEEPEST_SCRIPT = 4
_LONGEST_SHIFTED = 6  # characters. A longer text that is moved off its line is only being aligned


def blocks(soup: BeautifulSoup, selected: Collection[Tag] = (), sheets: Iterable[str] = ()) -> Iterator[Block]:
    """Yield the visible text of the selected elements, or else of the whole page. `sheets` is CSS that it links."""
    own_sheets = (style.string or "" for style in soup.find_all("style"))
    walk = _Walk(styles.Styles([*sheets, *own_sheets]), {id(tag) for tag in selected})
    return walk.blocks([soup], Context(shown=not selected))


@dataclass
class _Walk:
    rules: styles.Styles
    chosen: Collection[int]
    builder: BlockBuilder = field(default_factory=BlockBuilder)
    apart: set[int] = field(default_factory=set)  # the inline elements that a style parts from their neighbours

    def blocks(self, nodes: list[PageElement], context: Context) -> Iterator[Block]:
        # A stack of our own, since pages nest deeper than Python recurses. True marks an element's end.
        pending: list[tuple[PageElement | Grid, Context, bool]] = [(node, context, False) for node in nodes[::-1]]
        while pending:
            node, context, is_end = pending.pop()
            if isinstance(node, Grid):
                yield from self._table(node, context)
            elif not isinstance(node, Tag):
                if context.shown and is_text(node):
                    self.builder.add(str(node), context)
            elif is_end:
                yield from self._boundary(node, context, is_end=True)
            elif not is_excluded(node, id(node) in self.chosen):
                yield from self._boundary(node, context, is_end=False)
                inner = self._context_inside(node, replace(context, shown=True) if id(node) in self.chosen else context)
                pending.append((node, context, True))
                pending += [(child, inner, False) for child in self._enter(node, inner)[::-1]]
        yield from self.builder.finish()

    def _enter(self, tag: Tag, context: Context) -> list[PageElement | Grid]:
        """Add the text that an element gives itself, and return what is to be read within it."""
        self.builder.anchors += [attribute(tag, name) for name in ("id", "name") if name in tag.attrs]
        if not context.shown:
            return [*tag.contents]
        text = replacement(tag, is_label=bool(context.level or context.in_link or context.one_block))
        if text is not None:
            is_fused = self.builder.last_character.isdigit() and text[:1].isdigit()
            self.builder.add(" " * is_fused + text, context)
            return []
        if mark := tick(tag):
            self.builder.add(mark, context)
        return [*(table_parts(tag) if kind(tag) == "table" and not context.one_block else tag.contents)]

    def _boundary(self, tag: Tag, context: Context, is_end: bool) -> Iterator[Block]:
        """End the block where an element begins or ends, or add the space, line break or divider that it makes."""
        builder, name = self.builder, kind(tag)
        is_spaced = id(tag) in self.apart or (name in _SPACED and not (is_end and name in ("li", "td", "th", "tr")))
        if name == "li" and is_end:
            builder.labels = []
        if (name in BLOCKS and not context.one_block) or (not context.shown and id(tag) in self.chosen):
            yield from builder.finish()
        elif not context.shown or (name == "br" and is_end):
            return
        elif context.in_pre and (name == "br" or (name in BLOCKS and builder.last_character != "\n")):
            builder.add_mark("\n")
        elif name in ("tr", "li") and not is_end and not context.in_pre:
            builder.divider = "; "
        elif name in ("td", "th") and not is_end and not context.in_pre:
            builder.divider = builder.divider or " | "
        elif name == "br":
            builder.add_mark(" " if context.one_block else "\n")
        elif is_spaced and not context.in_pre:
            builder.add_mark("" if builder.divider else " ")

    def _set_apart(self, tag: Tag, style: styles.Style, context: Context) -> None:
        """Note what a style puts on a line or in a box of its own, so that 12 above 34 is not read as 1234."""
        if styles.parts_children(style):
            self.apart |= {id(child) for child in tag.contents if isinstance(child, Tag) and kind(child) not in BLOCKS}
        if styles.is_block(style) and kind(tag) not in BLOCKS and context.shown and not context.in_pre:
            self.apart.add(id(tag))
            self.builder.add_mark("" if self.builder.divider else " ")

    def _table(self, grid: Grid, context: Context) -> Iterator[Block]:
        yield from self.builder.finish()
        cells: list[Block] = []
        row_of = {id(cell): row.tag for row in grid.rows for cell in row.cells}

        def text_of(cell: Tag) -> str:
            is_struck = context.is_struck or styles.is_struck(self.rules.of(row_of[id(cell)]))
            inner = replace(context, one_block=True, is_struck=is_struck, in_pre=False)
            found = list(_Walk(self.rules, self.chosen).blocks([cell], inner))
            cells.extend(found)
            return one_line(" ".join(block.text for block in found))

        if text := grid.text(text_of):
            linked = sum(cell.link_share * len(cell.text) for cell in cells) / sum(len(cell.text) for cell in cells)
            anchors = (*self.builder.anchors, *(anchor for cell in cells for anchor in cell.anchors))
            self.builder.anchors = []
            yield Block(text, 0, context.box, linked, context.is_content, anchors)

    def _context_inside(self, tag: Tag, context: Context) -> Context:
        name, style = kind(tag), self.rules.of(tag)
        self._set_apart(tag, style, context)
        if styles.is_struck(style):
            context = replace(context, is_struck=True)
        if name in BLOCKS:
            context = replace(context, scripts=()) if context.scripts else context
        elif (script := self._script(tag, style)) and len(context.scripts) < _DEEPEST_SCRIPT:
            is_repeated = context.scripts == ("note",) or (context.scripts and tag.parent and only_child(tag.parent))
            context = context if is_repeated else replace(context, scripts=(*context.scripts, script))
        if name in ("ol", "ul", "menu"):
            return replace(context, box=id(tag), numbering=Numbering.of(tag, style, context.numbering))
        if name == "li" and context.numbering and (label := context.numbering.label(tag, style)) and context.shown:
            self.builder.labels.append(label)
        if name in ("main", "article") or tag.get("role") == "main":
            return replace(context, box=id(tag), level=0, is_content=True)
        if name in CONTAINERS:
            return replace(context, box=id(tag))
        if name in LEVELS:
            return replace(context, level=LEVELS[name])
        if name == "a" and "href" in tag.attrs:
            return replace(context, in_link=True)
        if name == "pre":
            return replace(context, in_pre=True, one_block=context.shown, is_content=True)
        if name == "tr" and not context.one_block and is_one_line(tag):
            return replace(context, one_block=context.shown)
        return context

    def _script(self, tag: Tag, style: styles.Style) -> str:
        """Whether an element's text is raised or lowered, and if it is raised, whether it is a link to a note."""
        script = styles.script(style)
        if not script and (shifted := styles.shift(style)) and self.builder.last_character.strip():
            script = shifted if 0 < len(tag.get_text()) <= _LONGEST_SHIFTED else ""
        if "noteref" in attribute(tag, "role") + attribute(tag, "epub:type"):
            return "note"
        if script != "super":
            return script
        near = (tag, tag.find("a", recursive=False), tag.parent if tag.parent and only_child(tag.parent) else None)
        return "note" if any(one and one.name == "a" and "#" in attribute(one, "href") for one in near) else script
