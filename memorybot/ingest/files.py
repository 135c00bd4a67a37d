"""Finds the files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from memorybot.errors import SourceError
from memorybot.ingest.ignore import IGNORE_FILES, Rules, is_ignored, rules_above, rules_in
from memorybot.ingest.own_files import own_entries

_WILDCARD = re.compile(r"[*?\[]")


class FoundFile(NamedTuple):
    path: str
    real_path: str  # with its symbolic links resolved
    is_unlisted_folder: bool = False


def find_files(name: str, bases: Sequence[Path], docs_dir: Path) -> list[Path]:
    """Expand a file name, a folder or a glob pattern into files. The first base that has a match is used."""
    name = os.path.expanduser(name)
    for base in bases:
        if name and os.path.exists(path := base / name):
            return list(walk(path, docs_dir)) if path.is_dir() else [path]
    for base in bases if _WILDCARD.search(name) else ():
        matches = [base / match for match in sorted(glob.glob(name, root_dir=base, recursive=True))]
        if matches := [path for path in matches if not is_hidden(path.name)]:
            named_folder = base.joinpath(*takewhile(lambda part: not _WILDCARD.search(part), Path(name).parts))
            if files := list(_files_of_matches(matches, named_folder, docs_dir)):
                return files
            raise SourceError("It matches only ignored files and empty folders.", "Name a file or folder to add it.")
    looked = "" if os.path.isabs(name) else f" It is not in {' or '.join(dict.fromkeys(map(str, bases)))}."
    raise SourceError(f"There is no such file or folder.{looked}", "Check the path, and quote it if it has spaces.")


def walk(folder: Path, docs_dir: Path) -> Iterator[Path]:
    """Yield the files under a folder, except hidden and ignored ones.

    A folder that cannot be listed is yielded itself, so that the caller reports it.
    """
    return (Path(found.path) for found in scan(folder, docs_dir))


def scan(folder: Path, docs_dir: Path) -> Iterator[FoundFile]:
    """As `walk`, with plain strings: making a Path takes longer than listing the file."""
    try:
        inherited = rules_above(folder, docs_dir)
    except SourceError:
        yield FoundFile(str(folder), os.path.realpath(folder), is_unlisted_folder=True)
    else:
        yield from _scan(folder, inherited)


def _files_of_matches(matches: Sequence[Path], named_folder: Path, docs_dir: Path) -> Iterator[Path]:
    """Yield the files of a glob's matches, under the ignore rules of the folder before its first wildcard."""
    inherited = rules_above(named_folder, docs_dir)

    @cache
    def rules_within(folder: Path) -> Rules | None:
        rules = rules_over(folder)
        return None if rules is None else [*rules, *rules_in(folder)]

    def rules_over(path: Path) -> Rules | None:
        """Return the rules that apply to a path, or None if it or a folder above it is ignored."""
        if path == named_folder:
            return inherited
        rules = rules_within(path.parent)
        return None if rules is None or is_ignored(os.path.abspath(path), path.is_dir(), rules) else rules

    for path in matches:
        if (rules := rules_over(path)) is not None:
            yield from (Path(found.path) for found in _scan(path, rules)) if path.is_dir() else [path]


def _scan(folder: Path, inherited: Rules) -> Iterator[FoundFile]:
    # A link to a folder above the start is a loop too, and would take in all that lies beside it.
    seen = set(map(str, folder.resolve().parents))
    pending: list[tuple[str, str, Rules]] = [(str(folder), os.path.realpath(folder), inherited)]
    while pending:
        current, real, rules = pending.pop()
        if real in seen:  # a symbolic link leads back here
            continue
        seen.add(real)
        try:
            entries = {entry.name: entry for entry in os.scandir(current)}
            if not entries.keys().isdisjoint(IGNORE_FILES):
                rules = [*rules, *rules_in(Path(current))]
        except (OSError, SourceError):
            yield FoundFile(current, real, is_unlisted_folder=True)
            continue
        absolute_prefix, real_prefix = os.path.join(os.path.abspath(current), ""), os.path.join(real, "")
        folders, own = [], own_entries(real, entries)
        for name, entry in sorted(entries.items()):
            is_link = entry.is_symlink()
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
            if is_hidden(name) or name in own or is_ignored(absolute_prefix + name, is_folder, rules):
                continue
            target = os.path.realpath(entry) if is_link else real_prefix + name
            if is_folder:
                folders.append((entry.path, target, rules))
            elif os.path.isfile(entry) if is_link else entry.is_file():
                yield FoundFile(entry.path, target)
        pending += reversed(folders)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini")  # ~$ marks an Office lock file
