"""Parses Rich Text into a tree of groups, control words and text that is not yet decoded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.container import CUT_SHORT

_DEEPEST = 100
_TOKEN = re.compile(
    rb"(?P<word>\\[a-zA-Z]{1,32}(?:-?\d{1,10})?) ?|(?P<hex>(?:\\'[0-9a-fA-F]{2}[\r\n]*+)++)|\\(?P<escaped>[\\{}])"
    rb"|(?P<symbol>\\.?)|(?P<open>\{)|(?P<close>\})|(?P<text>[^\\{}]+)",
    re.DOTALL,
)


class Control(NamedTuple):
    name: str
    number: int | None = None


class Group(list["Group | Control | bytes"]):
    """What stands between a pair of braces."""

    @property
    def is_optional(self) -> bool:
        """Whether a reader that does not know the group is to pass over it."""
        return bool(self) and self[0] == Control("*")

    @property
    def name(self) -> str:
        """The control word that opens the group, which says what it holds."""
        first = next((one for one in self[:2] if one != Control("*")), None)
        return first.name if isinstance(first, Control) else ""

    def settings(self) -> dict[str, int]:
        """The group's own control words. One without a number has 1."""
        return {one.name: 1 if one.number is None else one.number for one in self if isinstance(one, Control)}

    def groups(self) -> Iterator["Group"]:
        return (one for one in self if isinstance(one, Group))

    def find_all(self, *names: str) -> Iterator["Group"]:
        """Yield the outermost groups with these names, at any depth."""
        for group in self.groups():
            yield from [group] if group.name in names else group.find_all(*names)

    def find(self, *names: str) -> "Group":
        return next(self.find_all(*names), Group())


def parse(data: bytes) -> Group:
    """Return the document's group. Text after a brace that closes it too early is still part of it."""
    open_groups = [Group()]
    position, end = data.index(b"{") + 1, data.rfind(b"}") + 1
    is_closed = False
    while token := _TOKEN.match(data, position, end):
        position, kind = token.end(), token.lastgroup
        if kind == "open":
            if len(open_groups) >= _DEEPEST:
                raise SourceError(f"It is nested deeper than the limit of {_DEEPEST} levels.", "Save it as .docx.")
            open_groups[-1].append(group := Group())
            open_groups.append(group)
        elif kind == "close":
            is_closed |= len(open_groups) == 1
            del open_groups[max(len(open_groups) - 1, 1) :]
        elif kind in ("word", "symbol"):
            control = _control(token[kind])
            if control.name == "bin":
                position += max(control.number or 0, 0)
            else:
                open_groups[-1].append(control)
        elif kind == "hex":
            open_groups[-1].append(bytes.fromhex(token[kind].replace(b"\\'", b"").decode()))
        elif kind and (text := token[kind].translate(None, b"\r\n\0")):
            open_groups[-1].append(text)
    if not is_closed:
        raise SourceError(*CUT_SHORT)
    return open_groups[0]


@lru_cache(maxsize=4096)  # most of a file is the same few words, which so take no memory of their own
def _control(token: bytes) -> Control:
    word = token[1:].decode("latin-1")
    name = word.rstrip("-0123456789") or word
    return Control(name, int(word[len(name) :]) if name != word else None)
