"""Renders Markdown in the terminal while it streams in."""

import io
import threading
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown, TableElement
from rich.segment import Segment, SegmentLines
from rich.table import Table

from memorybot.text import printable

_FRAME_SECONDS = 0.05

# With HTML on, Rich would silently drop text such as List<T>. Link definitions would vanish likewise, and
# so would the backslashes of C:\Users\_me.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["reference", "escape"])


class _WrappingTable(TableElement):
    """A table that wraps a long cell, such as an address. Rich would cut it with an ellipsis."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    """Rich's Markdown, with our parser and our table.

    Rich has no parameter for either, so this sets the undocumented `parsed` and `elements`: the version is bounded,
    and tests/test_library_internals.py checks both.
    """

    elements: ClassVar = {**Markdown.elements, "table_open": _WrappingTable}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, code_theme="ansi_dark")
        self.parsed = _PARSER.parse(text)
        for token in self.parsed:
            for child in token.children or ():
                child.content = printable(child.content)  # the parser decodes %1B in a link's text
                if child.type == "softbreak":  # a poem or an address keeps its lines
                    child.type = "hardbreak"


class MarkdownStream:
    """Draws streamed Markdown. Complete blocks are printed once, and what fits of the last one is redrawn."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._open_text = ""
        self._has_printed = False
        self._live = Live(
            self, console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        # Rich's own refresh thread can redraw in the middle of a print, which then erases the wrong lines.
        self._lock = threading.Lock()
        self._redraw: threading.Timer | None = None

    def add(self, text: str) -> None:
        with self._lock:
            self._open_text += text
            if "\n" in text:
                self._print_complete_blocks()
            if not self._live.is_started:
                self._live.start(refresh=True)
            elif self._redraw is None:
                self._redraw = threading.Timer(_FRAME_SECONDS, self._draw)
                self._redraw.start()

    def end(self) -> None:
        with self._lock:
            rest, self._open_text = self._open_text, ""
            self._live.stop()
            self._print(rest)

    def _draw(self) -> None:
        with self._lock:
            self._redraw = None
            if self._live.is_started:
                self._live.refresh()

    def _print_complete_blocks(self) -> None:
        *lines, _ = self._open_text.split("\n")  # a line still being written may yet join the block before it
        starts = [token.map[0] for token in _PARSER.parse("\n".join(lines)) if token.level == 0 and token.map]
        if len(starts) > 1:
            complete = "\n".join(lines[: starts[-1]])
            self._open_text = self._open_text[len(complete) + 1 :]
            self._print(complete)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield SegmentLines(self._lines(self._open_text)[-max(1, console.height - 2) :], new_lines=True)

    def _print(self, text: str) -> None:
        if text.strip():
            lines = self._lines(text)
            self._has_printed = True
            self._console.print(SegmentLines(lines, new_lines=True), end="")

    def _lines(self, text: str) -> list[list[Segment]]:
        lines = self._console.render_lines(_Markdown(text), pad=False)
        filled = [number for number, line in enumerate(lines) if any(segment.text.strip() for segment in line)]
        lines = lines[filled[0] : filled[-1] + 1] if filled else []
        return [[], *lines] if self._has_printed and lines else lines


def warm_up() -> None:
    """Render a sample, so that the first answer need not wait for the parser's rules and Rich's tables."""
    stream = MarkdownStream(Console(file=io.StringIO(), force_terminal=True))
    stream.add("*Ready*, …\n")
    stream.end()
