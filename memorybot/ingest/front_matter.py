"""Reads the properties at the top of a note: YAML or TOML front matter, or Logseq's `name:: value` lines.

Only words and a date are wanted, so the lines are not parsed as YAML, which many notes' front matter is not.
"""

import re
from typing import NamedTuple

from memorybot.dates.days import day_keywords, days_in
from memorybot.text import one_line

_FENCED = re.compile(
    r"\s*+(?:---[ \t]*\n(?=\n*+(?:#.*\n)*+[^\n:]+:)(?P<yaml>(?:.*\n){1,200}?)(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?P<toml>(?:.*\n){1,200}?)\+\+\+)[ \t]*(?:\n|\Z)"
)
_BARE = re.compile(r"(?P<logseq>(?:[\w-]+:: .*\n){1,200})")
_PROPERTY = re.compile(r"^([\w -]+?)[ \t]*(?:::?|=)(.*(?:\n(?:[ \t]|- ).*)*)", re.MULTILINE)
_NAMES = ("title", "tags", "tag", "aliases", "alias", "keywords", "categories", "category")
_DATES = ("date", "created", "datecreated", "createdat", "creationdate", "day", "pubdate", "published")  # best first
_LONGEST = 500  # characters of keywords, which every passage of the note gets


class FrontMatter(NamedTuple):
    lines: int = 0
    keywords: str = ""  # its title, tags, aliases and date


def read_front_matter(text: str) -> FrontMatter:
    if not (found := _FENCED.match(text) or _BARE.match(text)):
        return FrontMatter()
    fields = _PROPERTY.findall(found[found.lastgroup or 0])
    values = {re.sub(r"[ _-]", "", name).lower(): value for name, value in fields}
    words = " ".join(word for name in _NAMES for word in re.findall(r"""[^\s,"'\[\]]{2,}|\w""", values.get(name, "")))
    days = next(filter(None, (days_in(values.get(name, "")) for name in _DATES)), [])
    return FrontMatter(
        found[0].rstrip("\n").count("\n") + 1, f"{day_keywords(days)} {one_line(words, _LONGEST)}".strip()
    )
