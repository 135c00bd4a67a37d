"""Turns words with positions, from a PDF or from OCR, into lines and tables in reading order."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from memorybot.ingest.layout.columns import reading_order, without_line_numbers
from memorybot.ingest.layout.elements import Block, Line, Row, Rule, Table
from memorybot.ingest.layout.rows import group_rows, line_of
from memorybot.ingest.layout.ruled import take_ruled_tables
from memorybot.ingest.layout.unruled import find_tables
from memorybot.ingest.pipe_tables import pipe_table


def arrange(rows: Sequence[Row], rules: Sequence[Rule] = ()) -> list[Block]:
    """Put a page's rows in reading order, and find its tables."""
    words = take_ruled_tables([word for row in without_line_numbers(rows) for word in row.words], rules)
    blocks: list[Block] = []
    for column in reading_order(group_rows(words)):
        text: list[Row] = []
        for row in column:
            if tables := [word.table for word in row.words if word.table]:
                beside = [word for word in row.words if not word.table]
                blocks += [*find_tables(text, rules), *([line_of(beside)] if beside else []), *tables]
                text = []
            else:
                text.append(row)
        blocks += find_tables(text, rules)
    return blocks


def without_doubtful_tables(blocks: Sequence[Block]) -> Iterator[Block]:
    """Replace each table that may be no more than aligned text by its lines."""
    for block in blocks:
        yield from block.as_lines if isinstance(block, Table) and block.as_lines else [block]


def write(blocks: Sequence[Block]) -> str:
    """Write blocks as text, with a blank line round each table."""
    parts = []
    for is_line, group in groupby(blocks, lambda block: isinstance(block, Line)):
        texts = (one.text if isinstance(one, Line) else pipe_table(one.rows, one.header_rows) for one in group)
        parts.append(("\n" if is_line else "\n\n").join(texts))
    return "\n\n".join(parts)
