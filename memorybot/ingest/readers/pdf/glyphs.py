"""Reads a page's characters and their positions with pdfium, and makes words of them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from ctypes import addressof, c_double, c_float, c_int, create_string_buffer
from itertools import groupby, pairwise
from typing import Any, NamedTuple
from unicodedata import combining, normalize

import pypdfium2.raw as pdfium

from memorybot.ingest.layout.direction import has_right_to_left
from memorybot.ingest.layout.elements import Rule, Word
from memorybot.ingest.layout.spelling import UNKNOWN

SLANTED = 4  # the direction of text that runs along no edge of the page. The others are quarter turns, 0 to 3

_FIXED_PITCH_FLAG, _ITALIC_FLAG = 1, 1 << 6
_ITALIC = re.compile(r"ital|obli|-it\b", re.IGNORECASE)
# pdfium gives a right-to-left ligature's letters from the left, but those of these printed forms in reading order.
_PRINTED_LIGATURE = re.compile("ل[آأإا]|الله")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi\b|cmbx|sfbx", re.IGNORECASE)
_FIXED_PITCH = re.compile(r"courier|mono(?!type)|nimbusmon|consol|menlo|cmtt|sftt", re.IGNORECASE)
# Word draws bullets and ticks in symbol fonts, whose characters are private.
_SYMBOLS = {0xF0B7: "•", 0xF0A7: "•", 0xF0FE: "☒", 0xF0FD: "☒", 0xF078: "☒", 0xF0A8: "☐", 0xF06F: "☐", 0xF0FC: "✓"}
_ACCENTS = dict(zip("´`¨ˆ˜ˇ¸˚˘", "\u0301\u0300\u0308\u0302\u0303\u030c\u0327\u030a\u0306", strict=True))
_LINE_END_HYPHEN = 2  # pdfium's code for it
_CELL = 8  # points, in the grid that finds overprinted glyphs

Letters = Callable[[str, int], str]  # those of a glyph that pdfium cannot map, by its font's name and its code


class _Style(NamedTuple):
    size: float
    direction: int
    font: str
    is_bold: bool
    is_fixed_pitch: bool
    is_italic: bool


class _Glyph(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    style: _Style
    space: str  # before it: "real", "filling" if that is as wide as the gap, "guessed" by pdfium, or ""
    is_unmapped: bool


def turn(x: float, y: float, direction: int) -> tuple[float, float]:
    """Convert a point of the page so that text in this direction runs along x, and its lines follow down y."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[direction % 4]


def read_words(text_page: Any, rules: Sequence[Rule], letters: Letters) -> dict[int, list[Word]]:
    """A page's words, by their direction. A word is cut where a rule through it ends, which may strike out a part."""
    glyphs = list(_without_tracking(_without_overprints(list(_glyphs(text_page, letters)))))
    ends: dict[int, set[float]] = defaultdict(set)
    for rule in rules:
        for x in (rule.start, rule.end) if rule.is_horizontal else ():
            for near in (-1, 0, 1):
                ends[round(x) + near].add(rule.at)
    # Where a font maps no glyph, its codes are often ASCII. Where it maps most, the code of another means nothing.
    unmapped = Counter(glyph.style.font for glyph in glyphs if glyph.is_unmapped)
    totals = Counter(glyph.style.font for glyph in glyphs) if unmapped else unmapped
    words: dict[int, list[Word]] = defaultdict(list)
    word, before = None, None
    for order, glyph in enumerate(glyphs):
        text, left, right, y, style, space, is_unmapped = glyph
        if is_unmapped and 2 * unmapped[style.font] < totals[style.font]:
            text = UNKNOWN
        elif len(text) > 1:
            text = _PRINTED_LIGATURE.sub(lambda found: found[0][::-1], text)
        is_cut = (at := round(left)) in ends and any(0 < y - rule < style.size / 2 for rule in ends[at])
        if word and before and not is_cut and _continues(before, glyph):
            word.text, word.right = (
                _append(word.text, text, left < before.right - style.size / 5),
                max(word.right, right),
            )
        else:
            is_spaced = _follows_a_gap(before, glyph) if space == "guessed" else bool(space)
            word = Word(text, left, right, y, style.size, order, is_spaced, style.is_bold, style.is_fixed_pitch)
            word.follows_one_space = space == "filling"
            words[style.direction].append(word)
        before = glyph
    return words


def _append(word: str, text: str, overlaps: bool) -> str:
    """Add a character to a word. TeX draws an accent as a glyph of its own, and the letter over it."""
    if overlaps and word[-1] in _ACCENTS and text.isalpha():
        return word[:-1] + normalize("NFC", text.replace("ı", "i") + _ACCENTS[word[-1]])
    return word + text


def _follows_a_gap(before: _Glyph | None, glyph: _Glyph) -> bool:
    if before is None or glyph.left < before.left:
        return False
    is_listing = before.style.is_fixed_pitch and glyph.style.is_fixed_pitch
    may_overhang = before.style.is_italic or before.text[-1] == "f"  # its box may then reach over the space
    return glyph.left - before.right > (0.21 if is_listing else 0.04 if may_overhang else 0.11) * glyph.style.size


def _continues(before: _Glyph, glyph: _Glyph) -> bool:
    """Whether a glyph is the next of the same word. pdfium reorders right-to-left text, so there each stands alone."""
    style, size = glyph.style, glyph.style.size
    if glyph.space in ("real", "filling") or before.style.direction != style.direction:
        return False
    if style.direction == SLANTED:
        return not glyph.space
    if has_right_to_left(before.text + glyph.text) or (glyph.space and _follows_a_gap(before, glyph)):
        return False
    is_level = abs(glyph.y - before.y) < 0.06 * size or before.text in _ACCENTS
    widest = 0.4 if style.is_fixed_pitch else 0.2
    return is_level and before.left - 0.3 * size <= glyph.left < before.right + widest * size


def _glyphs(text_page: Any, letters: Letters) -> Iterator[_Glyph]:
    styles: dict[int, _Style] = {}
    box, x, y = pdfium.FS_RECTF(), c_double(), c_double()
    space, is_pair, right, space_end = "", False, 0.0, 0.0
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        is_unmapped = pdfium.FPDFText_HasUnicodeMapError(text_page, index) == 1
        if code in (9, 10, 13, 32, 0xA0) and (not is_unmapped or code == 32):
            is_guess = code < 32 or pdfium.FPDFText_IsGenerated(text_page, index)
            space = space or "guessed" if is_guess else "real"
            if not is_guess:
                pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
                space_end = box.right if abs(box.left - right) < 0.1 else math.inf
            continue
        if 0xDC00 <= code < 0xE000 and is_pair:
            continue
        low = pdfium.FPDFText_GetUnicode(text_page, index + 1) if 0xD800 <= code < 0xDC00 else 0
        if is_pair := 0xDC00 <= low < 0xE000:  # of UTF-16 surrogates
            code = 0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00
        if not (drawn := pdfium.FPDFText_GetTextObject(text_page, index)):
            continue
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        if (style := styles.get(key := addressof(drawn.contents))) is None:
            style = styles[key] = _style(text_page, index, box)
        if style.direction:
            left, right = sorted(turn(*at, style.direction)[0] for at in ((box.left, box.top), (box.right, box.bottom)))
            start, baseline = turn(x.value, y.value, style.direction)
        else:
            left, right, start, baseline = box.left, box.right, x.value, -y.value
        if is_unmapped and (text := letters(style.font, code)):
            is_unmapped = False
        elif 32 < code < 127:
            text, left = chr(code), max(left, start)  # an italic letter's box reaches back under the space
            if text == "f" and not _is_in_ligature(text_page, index):  # and this one's over the next space
                right = min(right, start + _advance(drawn, code) * style.size)
        elif code == _LINE_END_HYPHEN and pdfium.FPDFText_IsHyphen(text_page, index):
            text = "-"
        else:
            text = _character(code)
        if text.isdecimal() and not style.direction and _is_superior(text_page, index, y.value, style.size):
            baseline, style = baseline - style.size / 3, style._replace(size=style.size * 2 / 3)
        if space == "real" and abs(left - space_end) < 0.1:
            space = "filling"
        if math.isfinite(left + right + baseline):
            yield _Glyph(text, left, right, baseline, style, space, is_unmapped)
        space = ""


def _is_in_ligature(text_page: Any, index: int) -> bool:
    """Whether a character starts at the same point as a neighbour."""
    x, y = c_double(), c_double()
    near = (index - 1, index, index + 1)
    origins = [(x.value, y.value) for at in near if pdfium.FPDFText_GetCharOrigin(text_page, at, x, y)]
    return len(set(origins)) < len(origins)


def _advance(drawn: Any, code: int) -> float:
    """A character's width in ems, or infinity if its font does not say."""
    width = c_float()
    pdfium.FPDFFont_GetGlyphWidth(pdfium.FPDFTextObj_GetFont(drawn), code, 1, width)
    return width.value or math.inf


def _is_superior(text_page: Any, index: int, baseline: float, size: float) -> bool:
    """Whether a digit is the font's own small raised one, which is placed like any other."""
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    pdfium.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
    return 0.2 * size < bottom.value - baseline < 0.6 * size and top.value - bottom.value < 0.55 * size


def _character(code: int) -> str:
    is_valid = 0xA0 < code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code <= 0x10FFFF
    return _SYMBOLS.get(code, chr(code)) if is_valid else UNKNOWN


def _style(text_page: Any, index: int, box: Any) -> _Style:
    matrix, name, flags = pdfium.FS_MATRIX(), create_string_buffer(128), c_int()
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), flags)
    font_size = pdfium.FPDFText_GetFontSize(text_page, index)
    turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (font_size < 0)
    direction = round(turns) % 4 if abs(turns - round(turns)) < 0.1 else SLANTED
    size = abs(font_size * (matrix.a * matrix.d - matrix.b * matrix.c)) / (math.hypot(matrix.a, matrix.b) or 1)
    height = box.right - box.left if direction % 2 else box.top - box.bottom
    if size < height / 4:  # a bitmap font has a scale of its own
        size = max(height, 10)
    font = name.value.decode("latin-1")
    is_fixed_pitch = bool(flags.value & _FIXED_PITCH_FLAG or _FIXED_PITCH.search(font))
    return _Style(
        max(round(size, 2), 0.1),
        direction,
        font,
        bool(_BOLD.search(font)),
        is_fixed_pitch,
        bool(flags.value & _ITALIC_FLAG or _ITALIC.search(font)),
    )


def _without_tracking(glyphs: list[_Glyph]) -> Iterator[_Glyph]:
    """Widen the letters of a spaced-out heading to meet, so that it is not read as words of one letter."""
    for _, group in groupby(glyphs, lambda glyph: (glyph.y, glyph.style.size)):
        line = list(group)
        if len(line) > 2 and not line[-1].style.is_fixed_pitch:
            gaps = sorted(after.left - glyph.right for glyph, after in pairwise(line))
            gap, size = gaps[len(gaps) // 3], line[0].style.size
            if 0.08 * size < gap < 0.6 * size and _may_be_one_word(line):
                line = [glyph._replace(right=glyph.right + gap + 0.05 * size) for glyph in line]
        yield from line


def _may_be_one_word(line: list[_Glyph]) -> bool:
    """Whether evenly spaced glyphs are letters, or were drawn with no spaces. Otherwise they are a formula's."""
    if 2 * sum(glyph.text == "." for glyph in line) > len(line):  # a leader
        return False
    is_unbroken = 3 * sum(bool(glyph.space) for glyph in line[1:]) < len(line)
    return is_unbroken or (len(line) > 4 and sum(glyph.text.isalpha() for glyph in line) > 0.8 * len(line))


def _without_overprints(glyphs: list[_Glyph]) -> list[_Glyph]:
    """Drop each glyph that is drawn again in nearly the same place, for bold type or a shadow."""
    kept: list[_Glyph] = []
    seen: dict[tuple[str, float, float], list[_Glyph]] = defaultdict(list)
    for glyph in glyphs:
        text, left, right, y, style = glyph[:5]
        last = kept[-1] if kept else None
        if last and combining(text[0]) and _is_vowel_sign(glyph, last):  # it follows its letter, so stands on its left
            kept[-1] = last._replace(text=text + last.text)
            continue
        if last and last.style is style and last.y == y:
            if last.right == right and last.left == left:  # the letters of one ligature
                kept[-1] = last._replace(text=last.text + text)
                continue
            if combining(text[0]) and not has_right_to_left(text):
                kept[-1] = last._replace(text=normalize("NFC", last.text + text))
                continue
        across, down = min((right - left) * 0.45, _CELL / 2), min(style.size * 0.15, _CELL / 2)
        near = seen.get((text, left // _CELL, y // _CELL))
        if near and any(abs(other.left - left) < across and abs(other.y - y) < down for other in near[-8:]):
            continue
        kept.append(glyph)
        for column in {(left - across) // _CELL, (left + across) // _CELL}:
            for row in {(y - down) // _CELL, (y + down) // _CELL}:
                seen[text, column, row].append(glyph)
    return kept


def _is_vowel_sign(mark: _Glyph, letter: _Glyph) -> bool:
    is_over = letter.left < (mark.left + mark.right) / 2 < letter.right and abs(letter.y - mark.y) < mark.style.size
    return is_over and has_right_to_left(mark.text)
