"""The names of a store's sources, and which sources a name, a folder or a pattern means."""

import difflib
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from memorybot.errors import UsageError
from memorybot.text import one_line, some_of

_CANDIDATES = 10


class SourceName(NamedTuple):
    id: int  # negative for a file that is only attached to a conversation
    key: str  # its path or address
    name: str  # the shortest end of its path that no other source has; an address stays whole


class Catalog:
    """The sources of one state of a store. Names are worked out here and never stored, so they cost no embedding."""

    def __init__(self, sources: Iterable[SourceName]) -> None:
        self.by_id = {source.id: source for source in sources}

    @classmethod
    def of_keys(cls, keys: Mapping[int, str]) -> "Catalog":
        names = shortest_names(keys.values())
        return cls(SourceName(id, key, names[key]) for id, key in keys.items())

    def __len__(self) -> int:
        return len(self.by_id)

    @cached_property
    def without_paths(self) -> "Catalog":
        """The catalog for service callers. Each key is just the name, so that no pattern can probe the paths."""
        return Catalog(source._replace(key=source.name) for source in self.by_id.values())

    def with_files(self, paths: Mapping[int, str]) -> "Catalog":
        """This catalog and some attached files. One that is also stored takes the stored one's place."""
        names = shortest_names({*(source.key for source in self.by_id.values()), *paths.values()})
        stored = (source for source in self.by_id.values() if source.key not in paths.values())
        return Catalog([*stored, *(SourceName(id, path, names[path]) for id, path in paths.items())])

    def named(self, name: str) -> list[SourceName]:
        """The sources whose path ends in this name. Letter case counts only where it tells them apart."""
        wanted = "/" + _folded(name).lstrip("/")
        same_file_name = self.by_file_name.get(wanted.rpartition("/")[2], []) if name else []
        found = [source for source in same_file_name if f"/{_folded(source.key)}".endswith(wanted)]
        return [source for source in found if name in (source.name, source.key)] or found

    def one(self, name: str) -> SourceName:
        """The one source of that name. Raises with the candidates if it fits several, or none."""
        found = self.named(name) or self._under_or_like(name)
        if len(found) != 1:
            raise self._no_single_source(name, found)
        return found[0]

    def select(self, name: str) -> list[SourceName]:
        """The sources that a file's name, a folder or a pattern means. Raises as `one` does for a name."""
        return (not self.named(name) and self._under_or_like(name)) or [self.one(name)]

    def matching(self, text: str) -> list[SourceName]:
        """The sources to list for a name, a folder, a pattern or a part of a name. Raises if there are none."""
        if found := self.named(text) or self._under_or_like(text) or self._holding(text):
            return found
        raise self._no_single_source(text, [])

    @cached_property
    def by_file_name(self) -> Mapping[str, Sequence[SourceName]]:
        """By the last part of the path, in lower case."""
        groups = defaultdict(list)
        for source in self.by_id.values():
            groups[_folded(source.key).rpartition("/")[2]].append(source)
        return dict(groups)

    def _under_or_like(self, name: str) -> list[SourceName]:
        """The sources in a folder of that name, or else those that it matches as a pattern."""
        wanted = _folded(name).strip("/")
        paths = [(source, f"/{_folded(source.key)}") for source in self.by_id.values()] if wanted else []
        return [source for source, path in paths if f"/{wanted}/" in path] or [
            source for source, path in paths if fnmatchcase(path, f"*/{wanted.replace('**/', '*')}")
        ]

    def _holding(self, text: str) -> list[SourceName]:
        return [source for source in self.by_id.values() if _folded(text) in _folded(source.name)]

    def _no_single_source(self, name: str, found: Sequence[SourceName]) -> UsageError:
        shown = one_line(name, 100)
        if found:
            return UsageError(f"{shown} could be {_listed(found)}.", "Name one of them.")
        if not self.by_id:
            return UsageError(f"There is no source {shown}.", "This store has no sources yet.")
        file_name = _folded(shown).rpartition("/")[2]
        similar = difflib.get_close_matches(file_name, self.by_file_name, _CANDIDATES)
        near = self._holding(file_name) or [source for one in similar for source in self.by_file_name[one]]
        hint = f"Did you mean {_listed(near)}?" if near else f"The store has {_listed(self.by_id.values())}."
        return UsageError(f"There is no source {shown}.", hint)


def shortest_names(keys: Collection[str]) -> dict[str, str]:
    """For each path, its shortest end that no other has. An address stays whole."""
    names = {key: key for key in keys if "://" in key}
    paths = {key: key.replace(os.sep, "/").split("/") for key in keys if key not in names}
    length = 0
    while paths:
        length += 1
        ends = {key: "/".join(parts[-length:]) for key, parts in paths.items()}
        counts = Counter(ends.values())
        names |= {key: end for key, end in ends.items() if counts[end] == 1 or length >= len(paths[key])}
        paths = {key: parts for key, parts in paths.items() if key not in names}
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")


def _listed(sources: Iterable[SourceName]) -> str:
    return some_of(sorted(source.name for source in sources), _CANDIDATES)
