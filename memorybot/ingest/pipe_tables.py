"""The one form that a table takes in a section's text, whatever the format: a Markdown pipe table."""

from collections.abc import Sequence
from itertools import zip_longest

from memorybot.text import one_line


def pipe_table(rows: Sequence[Sequence[str]], header_rows: int = 1) -> str:
    """Write rows of cells as a table, to stand between blank lines in a section's text.

    The reader has put each cell in its column: a blank one is "", and a merged one is repeated wherever it reaches.
    Several header rows become one, so "2024" above "Q1" is "2024 Q1". With none, the header's cells are blank.
    """
    width = max(map(len, rows), default=0)
    if not any(cell.strip() for row in rows for cell in row):
        return ""
    header = [" ".join(dict.fromkeys(cells)) for cells in zip_longest(*rows[:header_rows], fillvalue="")]
    body = [row for row in rows[header_rows:] if any(cell.strip() for cell in row)]
    return "\n".join(_line(row, width) for row in [header, ["---"] * width, *body])


def _line(cells: Sequence[str], width: int) -> str:
    texts = [one_line(cell).replace("|", r"\|") for cell in [*cells, *[""] * (width - len(cells))]]
    return "|" + "".join(f" {text} |" if text else " |" for text in texts)
