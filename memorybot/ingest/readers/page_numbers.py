"""The numbers that are printed on a PDF's pages, which often differ from the pages' positions."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from pypdf import PdfReader

from memorybot.text import one_line

_NUMBER_ALONE = re.compile(r"\W{0,3}(\d{1,4})\W{0,3}")
_LONGEST_LABEL = 20


def printed_numbers(reader: PdfReader, texts: Sequence[str], counters: Sequence[str] = ()) -> list[str]:
    """For each page, its number by the file's labels, or else by the counter in its margin or by its text, or ""."""
    shown = [counter or number for counter, number in zip_longest(counters, _from_text(texts))]
    if "/PageLabels" in reader.root_object:
        try:
            return [one_line(label, _LONGEST_LABEL) for label in reader.page_labels]
        except Exception:  # a parser can raise anything on damaged labels, and the text may still show the numbers
            return shown
    return shown


def _from_text(texts: Sequence[str]) -> list[str]:
    """A number alone on the first or last line counts if it is one of a run of three pages, as a year is not."""
    offsets = []
    for position, text in enumerate(texts):
        lines = text.strip().split("\n")
        found = (_NUMBER_ALONE.fullmatch(line.strip()) for line in (lines[0], lines[-1]))
        offsets.append({int(number[1]) - position for number in found if number})
    numbers = [""] * len(texts)
    for first in range(len(texts) - 2):
        for offset in offsets[first] & offsets[first + 1] & offsets[first + 2]:
            numbers[first : first + 3] = (str(position + offset) for position in range(first, first + 3))
    return numbers
