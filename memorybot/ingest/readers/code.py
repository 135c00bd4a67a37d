"""Reads source code, cut between definitions and cited by lines.

Definitions are told by indentation and blank lines, which needs no grammar and also works on code that is broken.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from memorybot.ingest.blobs import without_base64
from memorybot.ingest.split import FRAGMENT_BYTES, PASSAGE_BYTES
from memorybot.text import decode, one_line
from memorybot.types import Section

_COMMENT = re.compile(r"#|//|/\*|\*(?:\s|/|$)|--\s|;|%\s|\(\*")
_ANNOTATION = re.compile(r"@\w[^;{]*$|#\[|\[[A-Z].*\]$|template\s*<")  # a decorator or an attribute
_CONTINUATION = re.compile(r"[])}{]|</|(?:begin|catch|done|elif|else|elsif|end|esac|except|fi|finally|rescue|where)\b")
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
_NO_CUT = 1_000  # deeper than any indentation
_LONGEST_SCOPE = 80


class _Cost(NamedTuple):
    """How bad it is to begin a passage with a line."""

    depth: int
    tightness: int = 0  # 0 after a blank line, 1 after the end of a block, 2 elsewhere


def read(data: bytes) -> Iterator[Section]:
    return sections(decode(data))


def sections(code: str) -> Iterator[Section]:
    """Yield a section for each passage. Its keywords are the class and the function that it stands in."""
    lines = without_base64(code).split("\n")
    depths = list(_depths(lines))
    scopes: dict[int, str] = {}  # the lines that enclose the current one, by their depth
    for start, stop in _stretches(lines, list(_costs(lines, depths))):
        depth = next((one for one in depths[start:stop] if one is not None), 0)
        enclosing = " ".join(one_line(line, _LONGEST_SCOPE) for above, line in scopes.items() if above < depth)
        yield Section("\n".join(lines[start:stop]), first_line=start + 1, keywords=enclosing[: 3 * _LONGEST_SCOPE])
        for line, own in zip(lines[start:stop], depths[start:stop], strict=True):
            if own is not None and not _CONTINUATION.match(line.lstrip()):
                while scopes and next(reversed(scopes)) >= own:
                    scopes.popitem()
                scopes[own] = line


def _depths(lines: Sequence[str]) -> Iterator[int | None]:
    """Each line's indentation. None for a blank line, a comment and the inside of a long string, where it is free."""
    open_quote = ""
    for line in lines:
        is_code = line.strip() and not open_quote and not _COMMENT.match(line.lstrip())
        yield _indentation(line) if is_code else None
        for quote in _TRIPLE_QUOTE.findall(line) if is_code or open_quote else ():
            if open_quote == quote:
                open_quote = ""
            elif not open_quote and (line.count(quote) % 2 == 0 or not _is_quoted(quote, line)):
                open_quote = quote


def _is_quoted(triple_quote: str, line: str) -> bool:
    other = "'" if triple_quote[0] == '"' else '"'
    return line.partition(triple_quote)[0].count(other) % 2 == 1


def _costs(lines: Sequence[str], depths: Sequence[int | None]) -> Iterator[_Cost]:
    """The cost of a cut before each line. A definition begins with the comments and annotations above it."""
    done = 0  # lines whose cost has been given
    above, above_depth, annotated_depth = "", 0, None
    for number, (line, depth) in enumerate(zip(lines, depths, strict=True)):
        if depth is None:
            continue
        first = number
        while first > done and _COMMENT.match(lines[first - 1].lstrip()):
            first -= 1
        yield from (_Cost(_NO_CUT, 2 * bool(lines[one - 1].strip())) for one in range(done, first))
        text = line.lstrip()
        goes_on = bool(_CONTINUATION.match(text))
        if goes_on or depth > above_depth or depth == annotated_depth:
            yield _Cost(_NO_CUT, 1)
        elif not lines[first - 1].strip():
            yield _Cost(depth)
        else:
            yield _Cost(depth, 1 if depth < above_depth or _CONTINUATION.match(above) else 2)
        yield from [_Cost(_NO_CUT, 2)] * (number - first)
        if _ANNOTATION.match(text):
            annotated_depth = depth
        elif annotated_depth is not None and depth <= annotated_depth and not goes_on:
            annotated_depth = None
        done, above, above_depth = number + 1, text, depth
    yield from (_Cost(_NO_CUT, 2 * bool(lines[one - 1].strip())) for one in range(done, len(lines)))


def _stretches(lines: Sequence[str], costs: Sequence[_Cost]) -> Iterator[tuple[int, int]]:
    """The first line of each passage and the one after its last. Each ends at the cheapest cut within its reach."""
    offsets = list(accumulate((len(line.encode(errors="replace")) + 1 for line in lines), initial=0))
    costs = [*costs, _Cost(-1)]

    def cheapest(start: int, after: int) -> int:
        reach = bisect_right(offsets, offsets[start] + PASSAGE_BYTES + 1) - 1
        return min(range(max(reach, after + 1), after, -1), key=costs.__getitem__)

    start = 0
    while start < len(lines):
        stop = cheapest(start, start)
        # A few lines alone say little. They join what follows, if that has to be cut anyway.
        while offsets[stop] - offsets[start] < FRAGMENT_BYTES and stop < len(lines):
            if costs[cheapest(stop, stop)] <= costs[stop] or offsets[stop + 1] - offsets[start] > PASSAGE_BYTES:
                break
            stop = cheapest(start, stop)
        yield start, stop
        start = stop


def _indentation(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
