"""Reads and applies .gitignore and .memorybotignore files."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.errors import SourceError
from memorybot.text import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_GIT_FILE = ".gitignore"
_OWN_FILE = ".memorybotignore"
IGNORE_FILES = (_GIT_FILE, _OWN_FILE)
_ANY_NAME = "\ue000"  # a file name that only a wildcard matches


class IgnoreFile:
    """The patterns of one ignore file, and the absolute folder that they are relative to."""

    def __init__(self, folder: str, lines: Sequence[str]) -> None:
        _spec(*lines)  # raises for a pattern that is not valid
        self._prefix = os.path.join(folder, "")
        self._patterns = [(_required_text(line), line) for line in lines if line and not line.startswith("#")]

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """Whether this file ignores an absolute path, or None if no pattern matches it.

        Only the patterns that may match are tried: a hundred regular expressions for each file would slow every start.
        """
        if not path.startswith(self._prefix):
            return None
        name = path.removeprefix(self._prefix).replace(os.sep, "/") + "/" * is_folder
        possible = [line for text, line in self._patterns if text in name]
        return _spec(*possible).check_file(name).include if possible else None


Rules = Sequence[IgnoreFile]  # the outermost first


def rules_in(folder: Path, names: Sequence[str] = IGNORE_FILES) -> Rules:
    """Read the ignore files that lie directly in a folder."""
    return [_read(folder / name) for name in names if os.path.isfile(folder / name)]


def rules_above(named_folder: Path, docs_dir: Path) -> Rules:
    """Read the ignore files of a folder's parents.

    One that ignores everything in the folder is left out, since the user asked for that folder by name.
    """
    start = Path(os.path.abspath(named_folder))
    rules: Rules = []
    names = [_GIT_FILE, _OWN_FILE]
    for folder, parent in zip((start, *start.parents), start.parents, strict=False):
        # A repository keeps docs/ out of git because the files are the user's, not because they are unwanted.
        if os.path.exists(folder / ".git") or folder.resolve() == docs_dir.resolve():
            names = [_OWN_FILE]
        rules = [*rules_in(parent, names), *rules]
    anything = str(start / _ANY_NAME)
    return [file for file in rules if not all(file.ignores(anything, kind) for kind in (False, True))]


def is_ignored(path: str, is_folder: bool, rules: Rules) -> bool:
    """Whether the rules ignore an absolute path. As in git, the deepest file with a matching pattern decides."""
    for file in reversed(rules):
        if (ignores := file.ignores(path, is_folder)) is not None:
            return ignores
    return False


def _required_text(pattern: str) -> str:
    """Some text that is in every path that the pattern matches."""
    before_sets_and_escapes = re.split(r"[\[\\]", pattern)[0]
    return max(re.split(r"[!*?/\s]", before_sets_and_escapes), key=len)


@lru_cache(1024)
def _spec(*patterns: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _read(file: Path) -> IgnoreFile:
    try:
        return IgnoreFile(os.path.abspath(file.parent), decode(file.read_bytes()).splitlines())
    except OSError as error:
        raise SourceError(f"{file} cannot be read: {error.strerror}.", "Check its permissions.") from error
    except ValueError as error:
        raise SourceError(f"{file} is not valid: {error}.", "Correct the pattern.") from error
