"""Finds the sources that a message points at: `@NAME`, `@NAME:PART`, or a file's name with its extension."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from memorybot.documents.catalog import Catalog, SourceName

_BARE = r"""(?:(?![^A-Za-z0-9/]@)[^\s"])"""  # up to a space, or the next one of a list
_AT_SIGN = re.compile(
    rf"""(?<![A-Za-z0-9_@.])@(?:"([^"\n]{{1,500}})"|({_BARE}{{1,500}}))(?:(?:(?<=:)|:)"([^"\n]+)"|:({_BARE}+))?"""
)
_NUMBERS = re.compile(r"\d+(?:\.\d+)*(?:[-–]\d*)?(?![A-Za-z\d])")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,10}(?![A-Za-z0-9_]|\.\w)")
_CLOSING = re.compile(r"(?:['’]s)?[.,;:!?)\]}'’”`*。，？！]*$")
_NAME_START = re.compile(r"(?<![A-Za-z0-9_./\\@-])\S")
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Mention:
    written: str  # as it stands in the message
    name: str
    part: str
    sources: Sequence[SourceName]  # that the name fits; none for an @ that names nothing in the catalog
    has_at_sign: bool


def find_mentions(message: str, catalog: Catalog, aliases: Mapping[str, str] | None = None) -> list[Mention]:
    """The mentions with an @ first, and then the file names in the rest of the message.

    `aliases` gives the paths that some names after an @ are known to mean.
    """
    mentions = [_at_sign(found, catalog) for found in _AT_SIGN.finditer(message)]
    if aliases:
        mentions = [replace(one, sources=one.sources or catalog.named(aliases.get(one.name, ""))) for one in mentions]
    pointing = {mention.written for mention in mentions if mention.sources}
    rest = _AT_SIGN.sub(lambda found: " " if found[0] in pointing else found[0], message)
    return [*mentions, *_file_names(rest, catalog)]


def may_mention(message: str) -> bool:
    """A quick test, which spares most messages the catalog."""
    return "@" in message or bool(_EXTENSION.search(message))


def _at_sign(found: re.Match[str], catalog: Catalog) -> Mention:
    """The name and the part after an @. Punctuation may follow them or, in a script without spaces, the sentence."""
    name, part = found[1], found[3] or _bare_part(found[4] or "")
    if not name:
        bare = found[2]
        name = _CLOSING.sub("", bare)
        # A colon may be the name's own, as in an address or after a drive letter.
        ends = {len(name), *(one.end() for one in _EXTENSION.finditer(bare)), len(name.rpartition(":")[0])}
        if end := next((end for end in sorted(ends, reverse=True) if catalog.named(bare[:end])), 0):
            name, rest = bare[:end], bare[end:]
        else:
            name, rest = re.findall(r"(.*?)(:[^:/\\]*)?$", name)[0]
        part = part or (_bare_part(rest[1:]) if rest.startswith(":") else "")
    return Mention(found[0], name, part, catalog.named(name), True)


def _bare_part(text: str) -> str:
    return numbers[0] if (numbers := _NUMBERS.match(text)) else _CLOSING.sub("", text)


def _file_names(message: str, catalog: Catalog) -> Iterator[Mention]:
    """Of the texts that end in an extension, the longest that is a name: it may have spaces or folders in it."""
    in_use = {name.rpartition(".")[2] for name in catalog.by_file_name}
    for extension in (one for one in _EXTENSION.finditer(message) if one[0][1:].lower() in in_use):
        starts = _NAME_START.finditer(message, max(0, extension.start() - _LONGEST_NAME), extension.start())
        for name in (message[start.start() : extension.end()] for start in starts):
            if sources := catalog.named(name):
                yield Mention(name, name, "", sources, False)
                break
