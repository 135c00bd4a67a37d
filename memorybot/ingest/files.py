"""Finds the files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from memorybot.errors import SourceError
from memorybot.text import decode

_IGNORE_FILES = (".gitignore", ".memorybotignore")

_Rules = Sequence[tuple[Path, GitIgnoreSpec]]


def locate(name: str, bases: Sequence[Path]) -> list[Path]:
    """The file or folder of that name under the first base that has it, or else the pattern's matches."""
    name = os.path.expanduser(name)
    for base in bases:
        if name and os.path.exists(base / name):
            return [base / name]
    for base in bases if re.search(r"[*?\[]", name) else ():
        matches = [base / match for match in sorted(glob.glob(name, root_dir=base, recursive=True))]
        if matches := [path for path in matches if not _is_hidden(path.name)]:
            return matches
    looked = "" if os.path.isabs(name) else f" It is not in {' or '.join(dict.fromkeys(map(str, bases)))}."
    raise SourceError(f"There is no such file or folder.{looked}", "Check the path, and quote it if it has spaces.")


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, without hidden and ignored ones. A folder that cannot be listed comes as itself."""
    seen: set[Path] = set()
    pending: list[tuple[Path, _Rules]] = [(folder, [])]
    while pending:
        current, rules = pending.pop()
        if (real := current.resolve()) in seen:  # a symbolic link leads back here
            continue
        seen.add(real)
        try:
            rules = [*rules, *_rules_in(current)]
            paths = sorted(current.iterdir())
        except (OSError, SourceError):
            yield current
            continue
        paths = [path for path in paths if not _is_hidden(path.name) and not _is_ignored(path, rules)]
        yield from (path for path in paths if os.path.isfile(path))
        # A link to a folder above the start is a loop too, and would take in all that lies beside it.
        folders = [path for path in paths if os.path.isdir(path) and path.resolve() not in folder.resolve().parents]
        pending += [(path, rules) for path in reversed(folders)]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini")  # ~$ marks an Office lock file


def _rules_in(folder: Path) -> _Rules:
    files = [folder / name for name in _IGNORE_FILES if (folder / name).is_file()]
    try:
        return [(folder, GitIgnoreSpec.from_lines(decode(file.read_bytes()).splitlines())) for file in files]
    except ValueError as error:
        raise SourceError(f"An ignore file in it is not valid: {error}.", "Correct the pattern.") from error


def _is_ignored(path: Path, rules: _Rules) -> bool:
    """As in git, the deepest rule that speaks of a path decides."""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + ("/" if os.path.isdir(path) else "")).include
        if verdict is not None:
            return verdict
    return False
