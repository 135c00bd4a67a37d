"""Events as plain text: results on stdout, everything else on stderr."""

import sys
import traceback
from collections.abc import Sequence

from memorybot.events import (
    Answered,
    Copy,
    Event,
    Failure,
    Found,
    Notice,
    Progress,
    Question,
    Result,
    Table,
    Text,
    Unchecked,
)
from memorybot.frontends.rendering.progress import ProgressLine
from memorybot.frontends.rendering.wording import best_heading, source_list
from memorybot.text import cite, one_line, printable, quoted


class PlainRenderer:
    """Prints events. Without `results`, stdout is left to the caller, who prints them in another form."""

    def __init__(self, results: bool = True) -> None:
        self.has_failed = False
        self._results = results
        self._progress = ProgressLine()
        self._is_answering = False

    def show(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._progress.show(event)
            return
        if not self._results and isinstance(event, Text):
            return
        if isinstance(event, Text):
            self._progress.clear()
            self._is_answering = True
            self._answer(printable(event.text))
            return
        self.settle()
        result = self._line if self._results else self._aside
        match event:
            case Unchecked(text):
                result(text, "yellow")
            case Answered(answer) if answer.unchecked:
                for passage in answer.best_passages:
                    result(f"\n{best_heading(passage)}", "cyan")
                    result(quoted(self._wrapped(passage.text)), "")
            case Answered(answer) if answer.sources and self._results:
                self._line("\n".join(["", *source_list(answer.sources)]), "dim")
            case Result(text):
                result(text, "")
            case Table(columns, rows):
                self._table(columns, [[one_line(printable(cell)) for cell in row] for row in rows])
            case Found(passages):
                for passage in passages:
                    self._line(f"{cite(passage)} (score {passage.score:.2f})", "cyan")
                    self._line(f"{passage.text}\n")
                if not passages:
                    self._aside("Nothing found.", "dim")
            case Question(text, choices):
                shown = f"1-{len(choices)}" if len(choices) > 5 and choices[0] == "1" else ", ".join(choices)
                is_out_of_sight = sys.stdin and sys.stdin.isatty() and not sys.stdout.isatty()
                say = self._aside if is_out_of_sight else self._line
                say(f"{text} ({shown})" if choices else text, "bold")
            case Notice(text, _, quiet):
                self._aside(text, "dim" if quiet else "yellow")
            case Copy(text):
                from memorybot.frontends.rendering.clipboard import copy_answer

                self.show(copy_answer(text))
            case Failure(error):
                self.has_failed = True
                self._aside(f"Error: {one_line(str(error))}", "red")

    def warm_up(self) -> None:
        """Get ready to draw an answer."""

    def settle(self) -> None:
        """End whatever is still being drawn."""
        self._progress.clear()
        if self._is_answering:
            self._is_answering = False
            self._end_answer()

    def _answer(self, text: str) -> None:
        print(text, end="", flush=True)

    def _end_answer(self) -> None:
        print(flush=True)

    def _wrapped(self, text: str) -> str:
        """Text to be quoted. Only a terminal has a width to fit."""
        return text

    def _line(self, text: str, style: str = "") -> None:
        print(printable(text), flush=True)

    def _aside(self, text: str, style: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def _table(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
        for row in (columns, *rows):
            self._line("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_traceback(error: BaseException) -> None:
    print(printable("".join(traceback.format_exception(error))), end="", file=sys.stderr)
