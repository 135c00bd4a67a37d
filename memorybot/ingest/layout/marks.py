"""Spells what a page shows only by position: scripts, fractions, roots, initials and struck-out text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter

from memorybot.ingest.layout.elements import Row, Rule, Word, span_of
from memorybot.ingest.layout.rows import group_rows, text_of
from memorybot.ingest.notation import fraction, subscript, superscript

# Distances are in ems.
_SAME_BASELINE = 0.06
_TOUCHING = 0.25
_HIGHEST_SCRIPT = 0.65
_STRIKE_HEIGHT = (0.15, 0.48)  # above the baseline: an underline is below it, and a border above the letters
_ROWS_SEARCHED = 6
_NOTE_MARK = re.compile(r"\d{1,3}(?: ?[,–-] ?\d{1,3})*|[a-z]")
_BRACKETED_MARKS = re.compile(r"(?:[(\[]\w{1,3}[)\]],? ?)+")
_TAKES_NO_POWER = re.compile(r"(?:[^\W\d_]{4}|[.,;:!?%\"”’]|[$€£¥][\d.,]+)$")
_ENDS_IN_SCRIPT = re.compile(r"[_^]\S{1,8}$")
_LEFT = attrgetter("left")


def with_marks(words: list[Word], rules: Sequence[Rule]) -> list[Word]:
    """Return the words with their marks spelled out, and each script moved to the baseline that it belongs to."""
    rows = group_rows(words, _SAME_BASELINE)
    baselines = [row.y for row in rows]
    for rule in rules:
        if rule.is_horizontal:
            below = bisect_right(baselines, rule.at)
            nearest = rows[below : below + _ROWS_SEARCHED]
            _strike(rule, nearest)
            _join_root(rule, rows[max(below - 2, 0) : below + _ROWS_SEARCHED])
            _join_fraction(rule, rows[max(below - _ROWS_SEARCHED, 0) : below], nearest)
    rows = group_rows((word for word in words if word.text), _SAME_BASELINE)
    for number, row in sorted(enumerate(rows), key=lambda pair: pair[1].size):  # a script may have scripts
        around = [*rows[max(number - _ROWS_SEARCHED, 0) : number], *rows[number + 1 : number + _ROWS_SEARCHED]]
        if near := [other for other in around if abs(other.y - row.y) < max(row.size, other.size)]:
            _join_scripts(row, near)
        _raise_initial(row, rows[max(number - _ROWS_SEARCHED, 0) : number])
    return [word for word in words if word.text]


def _between(row: Row, start: float, end: float) -> list[Word]:
    """The words of a row that reach into a span."""
    first = max(bisect_left(row.words, start, key=_LEFT) - 1, 0)
    return [word for word in row.words[first : bisect_left(row.words, end, key=_LEFT)] if word.right > start]


def _strike(rule: Rule, rows: Sequence[Row]) -> None:
    """Mark the words that a line runs through. One that goes far beyond them is part of a drawing or a table."""
    for row in rows:
        if not _STRIKE_HEIGHT[0] < (row.y - rule.at) / row.size < _STRIKE_HEIGHT[1]:
            continue
        crossed = [
            word
            for word in _between(row, rule.start, rule.end)
            if min(word.right, rule.end) - max(word.left, rule.start) > (word.right - word.left) / 2
        ]
        if crossed and rule.end - rule.start < span_of(crossed)[1] - crossed[0].left + 2 * row.size:
            for word in crossed:
                word.is_struck = True


def _join_fraction(bar: Rule, above: Sequence[Row], below: Sequence[Row]) -> None:
    """Make one word of a stacked fraction: a bar as wide as what is centred on both sides, with text beside it."""

    def on_bar(rows: Sequence[Row]) -> list[Word]:
        for row in rows:
            if abs(row.y - bar.at) < 1.2 * row.size and (words := _between(row, bar.start, bar.end)):
                left, right = span_of(words)
                return words if abs(left + right - bar.start - bar.end) < 0.3 * row.size and words[0].text else []
        return []

    if not ((top := on_bar(above[::-1])) and (bottom := on_bar(below))):
        return
    left, right = span_of(top + bottom)
    size = top[0].size
    if abs(bar.end - bar.start - (right - left)) > 0.4 * size or bottom[0].y - bar.at < size / 2:
        return
    for row in below:
        if row.y - bar.at < 0.4 * row.size and _between(row, left - size, right + size):
            text = fraction(text_of(top), text_of(bottom))
            for word in top + bottom:
                word.text = ""
            first = top[0]
            first.text, first.right, first.y, first.size, first.is_spaced = text, right, row.y, row.size, True
            return


def _join_scripts(row: Row, near: Sequence[Row]) -> None:
    for run in _runs(row):
        first, last = run[0], run[-1]
        reach = _TOUCHING * first.size * 1.5
        before = (word for other in near for word in _between(other, first.left - reach, first.left))
        ahead = 2 * reach if len(run) == 1 else reach  # a footnote's text may be set off from its mark
        after = (word for other in near for word in _between(other, last.right, last.right + ahead))
        if base := max((w for w in before if _is_script(first, w) and _ends_at(w, first)), key=_LEFT, default=None):
            text = text_of(run)
            base.text = base.text + _raised(text, base.text) if first.y < base.y else _with_lowered(base.text, text)
            base.right = max(base.right, last.right)
        elif base := next((w for w in after if _is_script(last, w) and last.y < w.y and w.left > first.left), None):
            text = text_of(run)
            is_numerator = base.text.startswith(("/", "⁄"))
            is_mark = _NOTE_MARK.fullmatch(text.strip("()")) and not is_numerator
            base.text = (f"[{text.strip('()')}] " if is_mark else text) + base.text
            base.left, base.is_spaced = first.left, first.is_spaced or bool(is_mark) or is_numerator
        for word in run if base else ():
            word.text = ""


def _ends_at(base: Word, script: Word) -> bool:
    """Whether a word ends where a script begins, or would but for the other script that it has there already."""
    has_script = bool(_ENDS_IN_SCRIPT.search(base.text)) and base.left < script.left
    return base.right - script.left < (3 if has_script else 1.5 * _TOUCHING) * script.size


def _join_root(bar: Rule, rows: Sequence[Row]) -> None:
    """Make one word of a root sign and what stands under its bar."""
    signs = (word for row in rows for word in _between(row, bar.start - row.size / 2, bar.start))
    if sign := next(
        (word for word in signs if word.text.endswith("√") and abs(word.y - bar.at) < 1.2 * word.size), None
    ):
        for row in rows:
            under = [word for word in _between(row, bar.start, bar.end) if word.text and word is not sign]
            if under and 0.4 * sign.size < row.y - bar.at < 1.2 * sign.size:
                under[0].text, under[0].left, under[0].is_spaced = (
                    f"{sign.text}({under[0].text}",
                    sign.left,
                    sign.is_spaced,
                )
                under[-1].text += ")"
                sign.text = ""
                return


def _runs(row: Row) -> Iterator[list[Word]]:
    """The stretches of a row that are in one size, with no more than spaces in them."""
    run: list[Word] = []
    for word in row.words:
        if run and (word.size != run[-1].size or word.left - run[-1].right > 0.6 * word.size):
            yield run
            run = []
        if word.text:
            run.append(word)
    if run:
        yield run


def _is_script(word: Word, base: Word) -> bool:
    rise, scale = (base.y - word.y) / base.size, word.size / base.size
    if not base.text or scale < 0.4:
        return False
    if scale < 0.92:
        return 0.15 < rise < _HIGHEST_SCRIPT or -0.52 < rise < -0.08
    is_fused = abs(word.left - base.right) < 0.1 * base.size
    return (
        scale < 1.01 and is_fused and 0.25 < rise < _HIGHEST_SCRIPT and len(word.text) <= 3 and base.text[-1].isdigit()
    )


def _raised(text: str, base: str) -> str:
    if _BRACKETED_MARKS.fullmatch(text):
        return text.replace("(", "[").replace(")", "]")
    if _NOTE_MARK.fullmatch(text) and _TAKES_NO_POWER.search(base):
        return f"[{text}]"
    is_ending = len(text) > 1 and text.isalpha() and (base[-1].isdigit() or text.isupper())  # 4th, or TM
    is_sign = not any(map(str.isalnum, text))
    return text if is_ending or is_sign else superscript(text)


def _with_lowered(base: str, text: str) -> str:
    if base.endswith(("/", "⁄")) and text.isdigit():
        return f"{base[:-1]}⁄{text}"
    is_plain = (base[-1].isalpha() and text.isdigit()) or not any(map(str.isalnum, text))  # CO2 is searched for so
    return base + (text if is_plain else subscript(text))


def _raise_initial(row: Row, above: Sequence[Row]) -> None:
    """Give a large initial, which stands on a paragraph's second or third line, to the first."""
    for initial in row.words:
        if len(initial.text) == 1 and initial.text.isupper():
            for other in above:
                if 2 * other.size < initial.size and 0.8 * other.size < initial.y - other.y < 0.75 * initial.size:
                    beside = _between(other, initial.left, initial.right + other.size)
                    if beside and beside[0].left > initial.right - _TOUCHING * other.size and beside[0].text:
                        beside[0].text, beside[0].left = initial.text + beside[0].text, initial.left
                        initial.text = ""
                        break
