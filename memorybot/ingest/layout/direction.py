"""Restores the reading order of Hebrew, Arabic and other text that a page shows from right to left."""

import re
from collections.abc import Sequence
from unicodedata import bidirectional

from memorybot.ingest.layout.elements import Rule, Word

RIGHT_TO_LEFT_MARK = "\u200f"

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_ARABIC = re.compile("[\u0600-\u06ff\ufb50-\ufdff\ufe70-\ufefc]")
# Unicode's bidirectional classes, a letter each: strong, number, separator or terminator of numbers. Others are "o".
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "n", "AN": "n", "ES": "s", "CS": "s", "ET": "t"}
_NUMBER = "t*+n++(?:sn++)*+t*+"
_LEFT_TO_RIGHT_RUN = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*[Ln]t*)?|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile("R(?:[^L]*R)?")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_BRACKET = re.compile(r"[][()]")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def has_arabic(text: str) -> bool:
    return bool(_ARABIC.search(text))


def is_mostly_right_to_left(text: str) -> bool:
    return has_right_to_left(text) and 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def mirror(words: Sequence[Word], rules: Sequence[Rule]) -> list[Rule]:
    """Negate x, in the words themselves and in the rules returned, so that columns and cells start on the right."""
    for word in words:
        word.left, word.right, word.is_mirrored = -word.right, -word.left, True
    return [
        rule._replace(start=-rule.end, end=-rule.start) if rule.is_horizontal else rule._replace(at=-rule.at)
        for rule in rules
    ]


def shown_order(text: str) -> str:
    """Reorder text as a page shows it, between marks that hold its numbers to it in a line of the other direction."""
    if not has_right_to_left(text):
        return text
    shown = logical_order(text, False)  # the same steps lead either way
    return f"{RIGHT_TO_LEFT_MARK}{shown}{RIGHT_TO_LEFT_MARK}" if is_mostly_right_to_left(text) else shown


def logical_order(shown: str, is_page_right_to_left: bool) -> str:
    """Reorder a line that is given from left to right. Numbers and Latin phrases keep their own order."""
    classes = "".join(_CLASSES.get(bidirectional(character), "o") for character in shown)
    strong = re.sub("[^LR]", "", classes)
    ends = strong[:1] + strong[-1:]
    if has_arabic(shown):  # there a hyphen does not hold two numbers together
        classes = "".join("o" if shown[at] in "+-" else kind for at, kind in enumerate(classes))
    if strong.count("R") > 2 * strong.count("L") or ends == "RR" or (is_page_right_to_left and ends != "LL"):
        return _reverse(shown, classes)
    parts, done = [], 0
    for run in _RIGHT_TO_LEFT_RUN.finditer(classes):
        parts += [shown[done : run.start()], _reverse(shown[run.start() : run.end()], run[0])]
        done = run.end()
    return "".join(parts) + shown[done:]


def _reverse(shown: str, classes: str) -> str:
    parts, done = [], 0
    for run in _LEFT_TO_RIGHT_RUN.finditer(classes):
        parts += [shown[done : run.start()][::-1].translate(_MIRRORED), shown[run.start() : run.end()]]
        done = run.end()
    text = "".join(reversed([*parts, shown[done:][::-1].translate(_MIRRORED)]))
    # Some files record a bracket's shape and others its meaning. The right way round, it opens before a word.
    outward = len(re.findall(r"(?<!\S)[])]\w|\w[\[(](?!\w)", text))
    inward = len(re.findall(r"(?<!\S)[\[(]\w|\w[])](?!\w)", text))
    return _BRACKET.sub(lambda found: found[0].translate(_MIRRORED), text) if outward > inward else text
