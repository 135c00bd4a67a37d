"""Counts the items of a list, and spells their numbers. A file stores only the rules for these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase

DEEPEST_LEVEL = 8  # counted from 0
_LONGEST_TEMPLATE = 100  # it is repeated for each item
_LARGEST_SPELLED = 3_999
_ROMAN = dict(
    zip("m cm d cd c xc l xl x ix v iv i".split(), (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), strict=True)
)
_PLACEHOLDER = re.compile(r"%([1-9])")


@dataclass(frozen=True)
class Level:
    """How one level of a list is numbered."""

    template: str  # such as "%1.%2", for the numbers of the first two levels
    style: str = "1"  # how it writes one: 1, 01, 1st, a, A, i, I and so on, or "" for not at all
    start: int = 1
    is_legal: bool = False  # whether it shows the levels above in digits
    restarts_below: int = DEEPEST_LEVEL  # an item of a level less deep than this restarts it
    repeats_letters: bool = True  # whether aa is followed by bb, or by ab


@dataclass
class Counter:
    """The numbers that a list has reached."""

    reached: dict[int, int] = field(default_factory=dict)

    def label(self, levels: Mapping[int, Level], depth: int, start: int | None = None) -> str:
        """Count an item, and return what stands before it. `start` gives it that number."""
        if (level := levels.get(depth)) is None:
            return ""
        for other, rule in levels.items():
            if other < depth:
                self.reached.setdefault(other, rule.start)  # a level that was passed over counts as begun
            elif other > depth and depth < rule.restarts_below:
                self.reached.pop(other, None)
        self.reached[depth] = self.reached.get(depth, level.start - 1) + 1 if start is None else start

        def shown(placeholder: re.Match[str]) -> str:
            other = int(placeholder[1]) - 1
            if other not in levels or other > depth:
                return ""
            if level.is_legal and levels[other].style != "01":
                return str(self.reached[other])
            return spell(self.reached[other], levels[other].style, levels[other].repeats_letters)

        return _PLACEHOLDER.sub(shown, level.template[:_LONGEST_TEMPLATE]).strip()


def spell(number: int, style: str, repeats_letters: bool = True) -> str:
    """Write a number in a list's style. One that is not known here gives digits."""
    if not style:
        return ""
    if style in ("01", "001", "0001", "00001"):
        return str(number).zfill(len(style))
    if not 0 < number <= _LARGEST_SPELLED:
        return str(number)
    match style.lower():
        case "1st":
            ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
            text = f"{number}{ending}"
        case "i":
            text = _roman(number)
        case "a":
            text = _letters(number, ascii_lowercase, repeats_letters)
        case "а":
            text = _letters(number, "абвгдежзиклмнопрстуфхцчшщыэюя", repeats_letters)
        case "一" if number < 100:
            tens, ones = (" 一二三四五六七八九"[digit].strip() for digit in divmod(number, 10))
            text = (tens and tens.strip("一") + "十") + ones
        case "①" if number <= 20:
            text = chr(ord("①") + number - 1)
        case _:
            text = str(number)
    return text.upper() if style.isupper() else text


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        text += letters * times
    return text


def _letters(number: int, alphabet: str, repeats: bool) -> str:
    rounds, place = divmod(number - 1, len(alphabet))
    if repeats or not rounds:
        return alphabet[place] * (rounds + 1)
    return _letters(rounds, alphabet, repeats) + alphabet[place]
