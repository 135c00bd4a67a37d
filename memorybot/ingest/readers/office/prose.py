"""What the office formats have in common: runs of text make paragraphs, and paragraphs make sections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from memorybot.ingest.outline import Outline
from memorybot.ingest.readers.office.runs import Run, Script, joined
from memorybot.text import one_line
from memorybot.types import Section

TITLE_LEVEL = 0
BODY_LEVEL = 100
UNREAD_OBJECT = "[Embedded object, not read]"
_ANCHOR_WORDS = 4
_ANCHOR_LENGTH = 80
_HEADING_NAME = re.compile(r"heading ?([1-9])")
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\ufeff"))


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph or a table."""

    text: str
    level: int = BODY_LEVEL  # lower for a heading
    asides: Sequence[str] = ()  # the notes, comments and text boxes that are anchored in it
    is_table: bool = False


@dataclass
class Paragraph:
    """Collects a paragraph's text while it is read."""

    runs: list[Run] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    anchors: dict[int, str] = field(default_factory=dict)  # by a note's place among the asides: the words before it

    def add(self, text: str, script: Script = "", is_struck: bool = False) -> None:
        if text := text.translate(_INVISIBLE):
            self.runs.append(Run(text, script, is_struck))

    def add_formula(self, formula: str, is_struck: bool = False) -> None:
        if formula and self.runs and self.runs[-1].script == "formula":
            self.add("\n")
        self.add(formula, "formula", is_struck)

    def add_picture(self, description: str) -> None:
        if description.strip():
            self.pictures.append(f"[Image: {one_line(description)}]")

    def add_unread_object(self) -> None:
        """Mark an object in another program's format, so that its sentence does not seem whole without it."""
        self.add(UNREAD_OBJECT)

    def add_note(self, kind: str, blocks: Iterable[Block]) -> None:
        if text := plain_text(blocks):
            words = joined(self.runs[-_ANCHOR_LENGTH:])[-_ANCHOR_LENGTH:].split()
            self.anchors[len(self.asides)] = " ".join(words[-_ANCHOR_WORDS:])
            self.asides.append(f"{kind.capitalize()}: {text}")

    def add_comment(self, author: str, blocks: Iterable[Block]) -> None:
        self.asides += marked(f"Comment by {one_line(author, 80)}" if author.strip() else "Comment", blocks)

    def block(self, label: str = "", level: int = BODY_LEVEL) -> Block:
        """Return the paragraph, after the number or bullet that its list gives it."""
        text = joined(self.runs).strip()
        if not text:
            level = BODY_LEVEL
        pictures = self.pictures if level == BODY_LEVEL else []  # they are no part of a heading's name
        text = " ".join(filter(None, [text, *pictures]))
        if text or any(map(str.isalnum, label)):  # a column of row numbers has only empty paragraphs
            text = f"{label} {text}".strip()
        asides = list(self.asides)
        for place, words in self.anchors.items() if len(self.anchors) > 1 else ():  # one note needs no telling apart
            asides[place] = asides[place].replace(":", f' after "{words}":' if words else ":", 1)
        return Block(text, level, [*filter(None, asides), *self.pictures[len(pictures) :]])


def named_level(style_name: str) -> int | None:
    """Return the level of a built-in title or heading style. Files have these names in English in any language."""
    if heading := _HEADING_NAME.fullmatch(style_name.lower()):
        return int(heading[1])
    return TITLE_LEVEL if style_name.lower() == "title" else None


def texts(blocks: Iterable[Block]) -> list[str]:
    """Return each block's text and then its asides, so that they share its heading and often its passage."""
    return [text for block in blocks for text in (block.text, *block.asides) if text]


def plain_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(texts(blocks))


def marked(mark: str, blocks: Iterable[Block]) -> list[str]:
    """Mark each paragraph as not the document's own text, since a passage may begin at any of them."""
    return [f"[{mark}: {one_line(text)}]" for text in texts(blocks)]


def sections(blocks: Iterable[Block]) -> Iterator[Section]:
    """Yield one section for each heading."""
    outline = Outline()
    gathered: list[str] = []
    above_level = BODY_LEVEL
    for block in blocks:
        if block.level < BODY_LEVEL:
            # A heading with nothing under it but a subheading stays with that one's text.
            if gathered and block.level <= above_level:
                yield Section("\n\n".join(gathered), outline.path)
                gathered = []
            outline.enter(block.level, block.text)
        if found := texts([block]):
            gathered += found
            above_level = block.level
    if gathered:
        yield Section("\n\n".join(gathered), outline.path)


def margin_sections(place: str, margins: Iterable[Iterable[Block]]) -> Iterator[Section]:
    """Yield each distinct page header or footer once."""
    for text in dict.fromkeys(map(plain_text, margins)):
        if text and not text.isdigit():  # a bare page number says nothing
            yield Section(text, place=place)


def slide_section(number: int, title: str, body: Iterable[str], is_hidden: bool) -> Iterator[Section]:
    """Yield a slide's section, if it has text. That it is hidden shows in the text and in each citation."""
    if text := "\n\n".join(filter(None, [title, *body])):
        heading = one_line(title, 120)
        if is_hidden:
            text, heading = f"[Hidden slide]\n\n{text}", f"{heading} (hidden)".strip()
        yield Section(text, (heading,) if heading else (), f"slide {number}")
