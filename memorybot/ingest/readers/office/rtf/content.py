"""Walks over the groups of a Rich Text file, and reads its paragraphs."""

from dataclasses import dataclass, field, replace

from memorybot.ingest.readers.office.field_codes import old_equation
from memorybot.ingest.readers.office.prose import BODY_LEVEL, UNREAD_OBJECT, Block, Paragraph, named_level, texts
from memorybot.ingest.readers.office.rtf.characters import Encoding, Fonts
from memorybot.ingest.readers.office.rtf.fields import field_code, field_value, formulas
from memorybot.ingest.readers.office.rtf.groups import Control, Group
from memorybot.ingest.readers.office.rtf.numbering import Numbering
from memorybot.ingest.readers.office.rtf.tables import Flow
from memorybot.ingest.readers.office.runs import Script
from memorybot.ingest.readers.office.symbols import from_font
from memorybot.ingest.readers.office.tables import Tables

MARGINS = {kind: [kind + page for page in ("", "l", "r", "f")] for kind in ("header", "footer")}
_NOT_TEXT = {
    *"fonttbl colortbl stylesheet info listtable listoverridetable revtbl filetbl fldinst objdata xe tc".split(),
    *"nonshppict nonesttables ftnsep ftnsepc ftncn aftnsep aftnsepc aftncn template private".split(),
    *MARGINS["header"],
    *MARGINS["footer"],
}
_DRAWINGS = {"shp", "shpgrp", "do", "pict", "shppict"}
_CHARACTER_WORDS = {"strike", "striked", "v", "deleted", "mvf", "super", "sub", "up", "dn"}
_PARAGRAPH_WORDS = {"s", "outlinelevel", "intbl", "itap", "ls", "ilvl"}
_PARAGRAPH_ENDS = {"par", "sect", "\n", "\r"}
_RAISED = 5  # in half points; less only adjusts a line
_BODY_OUTLINE = 9


@dataclass
class _State:
    """The formatting at a point of the file. A group inherits it, and its changes end with the group."""

    encoding: Encoding = field(default_factory=Encoding)
    character: dict[str, int] = field(default_factory=dict)
    paragraph: dict[str, int] = field(default_factory=dict)

    def copy(self) -> "_State":
        return _State(replace(self.encoding), dict(self.character), dict(self.paragraph))

    def has(self, *words: str) -> bool:
        return any(map(self.character.get, words))

    @property
    def is_unseen(self) -> bool:
        return self.has("v", "deleted", "mvf")

    @property
    def is_struck(self) -> bool:
        return self.has("strike", "striked")

    @property
    def script(self) -> Script:
        if self.has("super") or self.character.get("up", 0) >= _RAISED:
            return "super"
        return "sub" if self.has("sub") or self.character.get("dn", 0) >= _RAISED else ""


@dataclass
class _Story:
    """A text that is being read: the body, a note, a text box or a page's header."""

    flow: Flow
    line: Paragraph = field(default_factory=Paragraph)
    label: str = ""
    author: str = ""  # of the next comment
    paragraph: dict[str, int] = field(default_factory=dict)  # the formatting of the text that was read last


class Content:
    """Reads the blocks of one document."""

    def __init__(self, document: Group) -> None:
        self._fonts = Fonts(document)
        self._numbering = Numbering(document, self._fonts)
        self._tables = Tables()
        self._levels = {
            style.settings()["s"]: self._style_level(style)
            for style in document.find("stylesheet").groups()
            if "s" in style.settings()
        }

    def blocks(self, group: Group, encoding: Encoding | None = None) -> list[Block]:
        story, state = _Story(Flow(self._tables)), _State(replace(encoding or Encoding()))
        self._walk(group, state, story)
        if story.line != Paragraph():  # the last paragraph need not be ended
            self._end_paragraph(story.paragraph, story)
        return story.flow.finish()

    def _style_level(self, style: Group) -> int:
        level = named_level(self._fonts.text(style).strip(" ;"))
        return _level(style.settings()) if level is None else level

    def _walk(self, group: Group, state: _State, story: _Story) -> None:
        for item in self._fonts.decoded(group, state.encoding):
            if isinstance(item, str):
                self._add(from_font(item, self._fonts.name(state.encoding)), state, story)
            elif isinstance(item, Control):
                self._control(item, group, state, story)
            elif item.name == "pn":  # it belongs to the paragraph, and outlasts its own group
                state.paragraph["pn"] = self._numbering.define_old_list(item)
            elif item.name not in _NOT_TEXT:
                self._group(item, state.copy(), story)

    def _add(self, text: str, state: _State, story: _Story) -> None:
        if not state.is_unseen:
            story.line.add(text, state.script if text.strip() else "", state.is_struck)
            story.paragraph = state.paragraph

    def _control(self, control: Control, group: Group, state: _State, story: _Story) -> None:
        word, number = control
        if word in _CHARACTER_WORDS:
            if word in ("super", "sub"):
                state.character |= {"super": 0, "sub": 0}
            state.character[word] = number if number is not None else 6 if word in ("up", "dn") else 1
        elif word in _PARAGRAPH_WORDS:
            state.paragraph[word] = 1 if number is None else number
        elif word == "nosupersub":
            state.character |= {"super": 0, "sub": 0}
        elif word == "plain":
            state.character = {}
        elif word == "pard":
            state.paragraph = {}
        elif word in _PARAGRAPH_ENDS:
            if not state.has("deleted", "mvf"):  # or else it runs on into the next
                self._end_paragraph(state.paragraph, story)
        elif word in ("cell", "nestcell"):
            depth = _depth(word, state)
            self._end_paragraph(state.paragraph, story, depth)
            story.flow.end_cell(depth)
        elif word in ("row", "nestrow"):
            story.flow.end_row(1 if word == "row" else max(story.flow.row_depth, 2))
        elif word == "trowd":
            story.flow.begin_layout(group.name == "nesttableprops")
        else:
            story.flow.set_layout(word, number or 0)

    def _end_paragraph(self, settings: dict[str, int], story: _Story, depth: int = 0) -> None:
        level = _level(settings) if "outlinelevel" in settings else self._levels.get(settings.get("s", 0), BODY_LEVEL)
        label = self._numbering.label(settings.get("ls") or settings.get("pn", 0), settings.get("ilvl", 0), story.label)
        # Not every program marks the paragraphs of a cell, but a row that has begun is still open.
        depth = depth or max(settings.get("itap", 0), bool(settings.get("intbl")), bool(story.flow.row_depth))
        story.flow.add(story.line.block(label, level), depth)
        story.line, story.label = Paragraph(), ""

    def _group(self, group: Group, state: _State, story: _Story) -> None:
        name = group.name
        if name in ("listtext", "pntext"):
            story.label = "".join(texts(self.blocks(group, state.encoding))[:1])
        elif name == "atnauthor":
            story.author = self._fonts.text(group, state.encoding)
        elif name == "upr":  # the same text in a code page and in Unicode
            self._walk(group.find("ud"), state, story)
        elif name == "field" and (value := field_value(group, self._fonts, state.encoding)):
            self._add(value, state, story)
        elif name == "field" and (formula := old_equation(field_code(group, self._fonts, state.encoding))):
            story.line.add_formula("" if state.is_unseen else formula, state.is_struck)
        elif name == "object":  # its result is how it looks: text, or more often a picture
            shown = texts(self.blocks(group.find("result"), state.encoding))
            self._add("\n\n".join(shown) or UNREAD_OBJECT, state, story)
        elif name in ("footnote", "annotation", "mmath", *_DRAWINGS):
            if not state.is_unseen:
                self._anchored(group, state, story)
        elif not group.is_optional or name in ("nesttableprops", "fldrslt"):
            self._walk(group, state, story)

    def _anchored(self, group: Group, state: _State, story: _Story) -> None:
        """Read a note, comment, equation, picture or text box."""
        line, encoding = story.line, state.encoding
        if group.name == "footnote":
            line.add_note("endnote" if "ftnalt" in group.settings() else "footnote", self.blocks(group, encoding))
        elif group.name == "annotation":
            line.add_comment(story.author, self.blocks(group, encoding))
        elif group.name == "mmath":
            for formula in formulas(group, self._fonts, encoding):
                line.add_formula(formula, state.is_struck)
        else:  # shprslt is a copy of the shape for older programs
            for part in group.find_all("shptxt", "dptxbxtext", "sp", "shprslt"):
                if part.name in ("shptxt", "dptxbxtext"):
                    line.asides += texts(self.blocks(part, encoding))
                elif part.name == "sp" and self._fonts.text(part.find("sn")) == "wzDescription":
                    line.add_picture(self._fonts.text(part.find("sv"), encoding))


def _level(settings: dict[str, int]) -> int:
    outline = settings.get("outlinelevel", _BODY_OUTLINE)
    return outline + 1 if 0 <= outline < _BODY_OUTLINE else BODY_LEVEL


def _depth(word: str, state: _State) -> int:
    """Return how deep in tables the cell lies that a word ends."""
    return 1 if word == "cell" else max(state.paragraph.get("itap", 0), 2)
