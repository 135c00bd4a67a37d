"""Groups words into rows and cells, and spells them as text."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter

from memorybot.ingest.layout.direction import RIGHT_TO_LEFT_MARK, has_arabic, has_right_to_left, logical_order
from memorybot.ingest.layout.elements import Line, Row, Word

# Distances are in ems.
_SAME_ROW = 0.4
_SPACE = 0.13
_FIXED_PITCH_SPACE = 0.21  # listings pad their letters into columns, by gaps that would be spaces in prose
_ARABIC_SPACE = 0.2  # some of its letters join no neighbour, and leave a gap within the word
_TAB = 4
_CELL_GAP = 0.9
_FIXED_PITCH_CELL_GAP = 1.1
_RAISED_FRACTION = re.compile(r"\^(\d+) ?⁄ ?(\d+)")


def group_rows(words: Iterable[Word], tolerance: float = _SAME_ROW) -> list[Row]:
    """Group words by their baselines, from the top down."""
    groups: list[list[Word]] = []
    for word in sorted(words, key=attrgetter("y")):
        if groups and word.y - groups[-1][0].y <= tolerance * min(word.size, groups[-1][0].size):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [_row(sorted(group, key=attrgetter("left"))) for group in groups]


def _row(words: list[Word]) -> Row:
    longest = max(words, key=lambda word: len(word.text))
    return Row(words, longest.y, longest.size)


def split_cells(words: Sequence[Word]) -> list[list[Word]]:
    """Cut a row's words wherever the gap is wider than a space."""
    cells: list[list[Word]] = []
    right = 0.0
    for word in words:
        widest = _FIXED_PITCH_CELL_GAP if word.is_fixed_pitch else _CELL_GAP
        if cells and (word.follows_one_space or word.left - right < widest * max(word.size, cells[-1][-1].size)):
            cells[-1].append(word)
            right = max(right, word.right)
        else:
            cells.append([word])
            right = word.right
    return cells


def line_of(words: list[Word]) -> Line:
    row = _row(words)
    return Line(text_of(words), words[0].left, row.y, row.size)


def text_of(words: Sequence[Word]) -> str:
    """Spell the words of one row, in the order in which they are read."""
    is_mirrored = bool(words) and words[0].is_mirrored
    is_bidirectional = has_right_to_left("".join(word.text for word in words))
    parts: list[str] = []
    before = None
    for word in reversed(words) if is_mirrored else words:
        if before and before.is_struck and not word.is_struck:
            parts.append("~~")
        if before and _are_apart(before, word, is_bidirectional):
            is_far = abs(word.left - before.right) > _TAB * word.size and not (is_mirrored or before.text.endswith(":"))
            parts.append("\t" if is_far else " ")
        if word.is_struck and not (before and before.is_struck):
            parts.append("~~")
        parts.append(word.text)
        before = word
    text = "".join(parts) + ("~~" if before and before.is_struck else "")
    if "⁄" in text:
        text = _RAISED_FRACTION.sub(r" \1/\2", text).replace("⁄", "/")
    return logical_order(text, is_mirrored).replace(RIGHT_TO_LEFT_MARK, "") if is_bidirectional else text


def _are_apart(before: Word, word: Word, is_bidirectional: bool) -> bool:
    gap = (max(word.left, before.left) - min(word.right, before.right)) / max(before.size, word.size)
    if word.is_spaced and not is_bidirectional:  # in such a row, the file's order says nothing about neighbours
        return True
    if is_bidirectional and 0 < gap < _ARABIC_SPACE and has_arabic(before.text + word.text):
        return gap > _SPACE and (before.is_spaced or word.is_spaced) and (before.text + word.text).isalpha()
    is_overlaid = gap < -1
    return is_overlaid or gap > (_FIXED_PITCH_SPACE if before.is_fixed_pitch and word.is_fixed_pitch else _SPACE)
