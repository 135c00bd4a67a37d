"""Events on a terminal, through Rich. All text goes in as Text objects, so none is read as markup."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from memorybot.repl.markdown import MarkdownStream
from memorybot.repl.plain import PlainRenderer
from memorybot.text import printable


class StyledRenderer(PlainRenderer):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(file=sys.stdout, markup=False, emoji=False, highlight=False)
        self._errors = Console(file=sys.stderr, markup=False, emoji=False, highlight=False)
        self._stream = MarkdownStream(self._console)

    def _answer(self, text: str) -> None:
        self._stream.add(text)

    def _end_answer(self) -> None:
        stream, self._stream = self._stream, MarkdownStream(self._console)
        stream.end()

    def _line(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style))

    def _aside(self, text: str, style: str) -> None:
        self._errors.print(Text(printable(text), style))

    def _table(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        table = Table(box=None, pad_edge=False, header_style="bold")
        for column in columns:
            table.add_column(Text(column), overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        self._console.print(table)
