"""Finds the files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from memorybot.errors import SourceError
from memorybot.ingest.ignore import Rules, is_ignored, rules_above, rules_in

_WILDCARD = re.compile(r"[*?\[]")


def find_files(name: str, bases: Sequence[Path], docs_dir: Path) -> list[Path]:
    """Expand a file name, a folder or a glob pattern into files. The first base that has a match is used."""
    name = os.path.expanduser(name)
    for base in bases:
        if name and os.path.exists(path := base / name):
            return list(walk(path, docs_dir)) if path.is_dir() else [path]
    for base in bases if _WILDCARD.search(name) else ():
        matches = [base / match for match in sorted(glob.glob(name, root_dir=base, recursive=True))]
        if matches := [path for path in matches if not _is_hidden(path.name)]:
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
    try:
        inherited = rules_above(folder, docs_dir)
    except SourceError:
        yield folder
    else:
        yield from _walk(folder, inherited)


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
        return None if rules is None or is_ignored(path, rules) else rules

    for path in matches:
        if (rules := rules_over(path)) is not None:
            yield from _walk(path, rules) if path.is_dir() else [path]


def _walk(folder: Path, inherited: Rules) -> Iterator[Path]:
    seen: set[Path] = set()
    pending: list[tuple[Path, Rules]] = [(folder, inherited)]
    while pending:
        current, rules = pending.pop()
        if (real := current.resolve()) in seen:  # a symbolic link leads back here
            continue
        seen.add(real)
        try:
            rules = [*rules, *rules_in(current)]
            paths = sorted(current.iterdir())
        except (OSError, SourceError):
            yield current
            continue
        paths = [path for path in paths if not _is_hidden(path.name) and not is_ignored(path, rules)]
        yield from (path for path in paths if os.path.isfile(path))
        # A link to a folder above the start is a loop too, and would take in all that lies beside it.
        folders = [path for path in paths if os.path.isdir(path) and path.resolve() not in folder.resolve().parents]
        pending += [(path, rules) for path in reversed(folders)]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini")  # ~$ marks an Office lock file
