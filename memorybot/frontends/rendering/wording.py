"""The words for progress, sources and unexpected errors, which are the same in a terminal and on the page."""

from collections.abc import Sequence

from memorybot.errors import MemorybotError
from memorybot.events import Progress
from memorybot.text import cite, file_size, one_line, printable
from memorybot.types import Passage, Source

_BAR_WIDTH = 20
_UNCITED_SHOWN = {"document": 3, "memory": 2}


def describe(progress: Progress, rate: float = 0) -> str:
    def amount(number: float) -> str:
        return file_size(number) if progress.unit == "B" else f"{number:,.0f}"

    parts = [progress.label]
    if progress.total:
        filled = min(_BAR_WIDTH, _BAR_WIDTH * progress.done // progress.total)
        parts += [f"[{'#' * filled:.<{_BAR_WIDTH}}]", f"{amount(progress.done)} of {amount(progress.total)}"]
    elif progress.done:
        parts.append(amount(progress.done))
    else:
        return printable(f"{progress.label}...")
    if progress.unit not in ("", "B"):
        parts.append(progress.unit)
    return printable(" ".join(parts) + (f", {amount(rate)}/s" if rate and progress.unit else ""))


def source_list(sources: Sequence[Source]) -> list[str]:
    """The sources that the answer cites. If it cites none, the best of those it was given."""
    best_first = sorted(sources, key=lambda source: -source.passage.score)
    by_number = {source.number: source for source in reversed(best_first)}
    if cited := sorted(number for number, source in by_number.items() if source.cited):
        return ["Sources:", *(f"[{number}] {cite(by_number[number].passage)}" for number in cited)]
    shown = sorted(
        number
        for kind, most in _UNCITED_SHOWN.items()
        for number in list(dict.fromkeys(s.number for s in best_first if s.passage.kind == kind))[:most]
    )
    heading = "Sources sent:" if len(shown) == len(by_number) else f"Sources sent (the best of {len(by_number)}):"
    return [heading, *(f"[{number}] {cite(by_number[number].passage)}" for number in shown)]


def best_heading(passage: Passage) -> str:
    return f"{'You said' if passage.kind == 'memory' else 'Best passage'}, word for word ({cite(passage)}):"


def unexpected(error: Exception) -> MemorybotError:
    return MemorybotError(
        f"Something unexpected went wrong ({type(error).__name__}: {one_line(str(error), 200)}).",
        "Run it again with --debug for the details.",
    )
