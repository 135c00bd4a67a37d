"""Events as HTML. All text is escaped here; Streamlit's own Markdown, which would fetch images, never sees any."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from memorybot.events import Event, Failure, Found, Notice, Quit, Result, Table
from memorybot.memory.citation_marks import MarkNumberReplacer
from memorybot.memory.citations import attached_marks
from memorybot.memory.excerpts import date_in_words
from memorybot.text import cite, printable
from memorybot.types import Message

STYLE = Path(__file__).with_name("style.css")

# A cited number on its way through Markdown. No text can imitate it, since `printable` drops control characters.
_FLAG = "\x02{}\x03"
_FLAGGED = re.compile(r"\[\x02(\d+)\x03\]|\x02(\d+)\x03")


class _Renderer(RendererHTML):
    """Lets a wide table scroll, and turns a citation mark into a button if `env` has an action for its number."""

    def table_open(self, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        return '<div class="wide" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        return "</table></div>"

    def text(self, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        actions: Mapping[int, str] = env.get("actions", {})

        def as_button(found: re.Match[str]) -> str:
            action = actions.get(int(found[1] or found[2]))
            return button(found[0], action, "mark") if action else found[0]

        return _FLAGGED.sub(as_button, escape(tokens[index].content, quote=False))


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable("image")
)
_ONLY_TABLES = MarkdownIt("zero", {"breaks": True}, renderer_cls=_Renderer).enable(["table", "newline"])


def answer(text: str) -> str:
    return box(_MARKDOWN.render(printable(text)), "answer")


def cited_answer(message: Message, actions: Mapping[int, str]) -> str:
    """An answer whose citation marks are buttons. `actions` has one for the number of each source."""
    text = MarkNumberReplacer(message.source_count, attached_marks(message), _FLAG).end(printable(message.text))
    return box(printable(_MARKDOWN.render(text, {"actions": actions})), "answer")


def document(text: str, style: str = "") -> str:
    """A source's text as it is. Only its tables are laid out."""
    runs = groupby(printable(text).split("\n"), key=lambda line: line.startswith("|") and line.endswith("|"))
    parts = ((_ONLY_TABLES.render if is_table else plain)("\n".join(lines)) for is_table, lines in runs)
    return box("".join(parts), style) if text else ""


def box(html: str, style: str = "", id: str = "") -> str:
    return f'<div class="{style}"{f" id={id}" * bool(id)}>{html}</div>'


def plain(text: str, style: str = "", title: str = "") -> str:
    return f'<p class="plain {style}"{_title(title)}>{escape(printable(text))}</p>'


def columns(text: str) -> str:
    """Text that is lined up with spaces."""
    return f"<pre>{escape(printable(text))}</pre>"


def button(text: str, action: str, style: str = "", title: str = "") -> str:
    """A button whose click reports `action`."""
    attributes = f'class="{style}" data-action="{quote(action, errors="surrogatepass")}"{_title(title)}'
    return f"<button {attributes}>{escape(printable(text))}</button>"


def details(summary: str, action: str, html: str | None) -> str:
    """A part that folds. Without `html` it is closed and empty, and the click that opens it reports `action`."""
    if html is None:
        return f'<details><summary data-action="{quote(action)}">{escape(summary)}</summary></details>'
    return f"<details open><summary>{escape(summary)}</summary>{html}</details>"


def action_of(reported: str) -> str:
    return unquote(reported, errors="surrogatepass")


def web_link(address: str) -> str:
    shown = escape(printable(address))
    return f'<p class="aside"><a href="{shown}" target="_blank" rel="noreferrer">{shown}</a></p>'


def label(text: str) -> str:
    """Escape text for a widget's label, which is always read as Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", printable(text))


def day_name(day: date) -> str:
    return {0: "Today", 1: "Yesterday"}.get((date.today() - day).days) or date_in_words(day)


def of_event(event: Event) -> str:
    match event:
        case Result(text):
            return plain(text)
        case Notice(text):
            return plain(text, "aside")
        case Quit():
            return plain("Everything is saved. To stop the server, press Ctrl-C in the terminal that runs it.")
        case Failure(error):
            return plain(f"Error: {error}", "failure")
        case Found(passages):
            found = (
                plain(f"[{number}] {cite(one)}", "source") + document(one.text, "aside")
                for number, one in enumerate(passages, 1)
            )
            return "".join(found) or plain("Nothing found.")
        case Table(columns, rows):
            return box(f"<table>{_row('th', columns)}{''.join(_row('td', row) for row in rows)}</table>", "wide")
    return ""


def _title(text: str) -> str:
    return f' title="{escape(printable(text))}"' if text else ""


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(printable(cell))}</{tag}>' for cell in cells)}</tr>"
