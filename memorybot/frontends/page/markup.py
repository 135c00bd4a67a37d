"""Events as HTML. All text is escaped here; Streamlit's own Markdown, which would fetch images, never sees any."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt

from memorybot.events import Event, Failure, Found, Notice, Quit, Result, Table
from memorybot.frontends.rendering.wording import best_heading
from memorybot.text import cite, printable
from memorybot.types import Source

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
)

STYLE = """<style>
.plain { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0 }
.aside { opacity: .7; font-size: .9em }
.failure { color: #d33 }
.unchecked { color: #b70; font-size: .9em }
.source { font-weight: 600; margin: .5em 0 0 }
.log h2 { font-size: 1em; margin: 1em 0 .5em; padding: .7em 0 0; border-top: 1px solid #8884 }
.log p { margin: 0 0 .3em }
.stHtml blockquote { margin: 0 0 .5em; padding-left: .8em; border-left: 3px solid #8884 }
.stHtml p:last-child { margin-bottom: 0 }
.stHtml pre { overflow-x: auto; padding: .7em; border-radius: .5em; background: #8881 }
.stHtml td, .stHtml th { padding: .2em 1em .2em 0; text-align: left; vertical-align: top }
</style>"""


def answer(text: str) -> str:
    return str(_MARKDOWN.render(printable(text))) or "<p></p>"


def log(text: str) -> str:
    return f'<div class="log">{answer(text)}</div>'


def plain(text: str, style: str = "") -> str:
    return f'<p class="plain {style}">{escape(printable(text))}</p>'


def columns(text: str) -> str:
    """Text that is lined up with spaces."""
    return f"<pre>{escape(printable(text))}</pre>"


def label(text: str) -> str:
    """Escape text for a widget's label, which is always read as Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", printable(text))


def sources(sent: Sequence[Source]) -> str:
    return "".join(
        plain(f"[{one.number}] {cite(one.passage)}{' (cited)' * one.cited}", "source")
        + plain(one.passage.text, "aside")
        for one in sent
    )


def best_passages(best: Sequence[Source]) -> str:
    return "".join(
        f"{plain(best_heading(one.passage), 'source')}<blockquote>{plain(one.passage.text)}</blockquote>"
        for one in best
    )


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
            return sources([Source(number, one) for number, one in enumerate(passages, 1)]) or plain("Nothing found.")
        case Table(columns, rows):
            return f"<table>{_row('th', columns)}{''.join(_row('td', row) for row in rows)}</table>"
    return ""


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(printable(cell))}</{tag}>' for cell in cells)}</tr>"
