"""Events on a terminal, through Rich. All text goes in as Text objects, so none is read as markup."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from memorybot.frontends.rendering.markdown import MarkdownStream, warm_up
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.text import printable

_LINK = re.compile(r"(?:file|https?)://[!-~]+")


class StyledRenderer(PlainRenderer):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(file=sys.stdout, markup=False, emoji=False, highlight=False)
        self._errors = Console(file=sys.stderr, markup=False, emoji=False, highlight=False)
        self._stream: MarkdownStream | None = None
        self._while_answering = ExitStack()

    def warm_up(self) -> None:
        warm_up()

    def _answer(self, text: str) -> None:
        if self._stream is None:
            self._while_answering.enter_context(_without_echo())
            self._stream = MarkdownStream(self._console)
        self._stream.add(text)

    def _end_answer(self) -> None:
        stream, self._stream = self._stream, None
        with self._while_answering:
            if stream:
                stream.end()

    def _wrapped(self, text: str) -> str:
        lines = Text(printable(text)).wrap(self._console, max(1, self._console.width - len("│ ")))
        return "\n".join(line.plain for line in lines)

    def _line(self, text: str, style: str = "") -> None:
        if _LINK.fullmatch(text := printable(text)):  # unbroken, so that any terminal can open it
            self._console.print(Text(text, Style(link=text, underline=True)), soft_wrap=True)
        else:
            self._console.print(Text(text, style))

    def _aside(self, text: str, style: str) -> None:
        self._errors.print(Text(printable(text), style))

    def _table(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        table = Table(box=None, pad_edge=False, header_style="bold")
        for column in columns:
            table.add_column(Text(column), overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        self._console.print(table)


@contextmanager
def _without_echo() -> Iterator[None]:
    """Keys typed during an answer would move the cursor, and the redraw would then erase the wrong lines."""
    if sys.platform == "win32":  # its console echoes only while a program reads
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdout)
    termios.tcsetattr(sys.stdout, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdout, termios.TCSANOW, before)
