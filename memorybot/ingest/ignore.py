"""Reads and applies .gitignore and .memorybotignore files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from memorybot.errors import SourceError
from memorybot.text import decode

_GIT_FILE = ".gitignore"
_OWN_FILE = ".memorybotignore"
_ANY_NAME = "\ue000"  # a file name that only a wildcard matches


class IgnoreFile(NamedTuple):
    """The patterns of one ignore file, and the folder that they are relative to."""

    folder: Path  # absolute
    spec: GitIgnoreSpec

    def ignores(self, path: Path, is_folder: bool) -> bool | None:
        """Whether this file ignores an absolute path, or None if no pattern matches it."""
        if not path.is_relative_to(self.folder):
            return None
        return self.spec.check_file(path.relative_to(self.folder).as_posix() + "/" * is_folder).include


Rules = Sequence[IgnoreFile]  # the outermost first


def rules_in(folder: Path, names: Sequence[str] = (_GIT_FILE, _OWN_FILE)) -> Rules:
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
    return [file for file in rules if not all(file.ignores(start / _ANY_NAME, kind) for kind in (False, True))]


def is_ignored(path: Path, rules: Rules) -> bool:
    """Whether the rules ignore a path. As in git, the deepest file with a matching pattern decides."""
    for file in reversed(rules):
        if (ignores := file.ignores(Path(os.path.abspath(path)), os.path.isdir(path))) is not None:
            return ignores
    return False


def _read(file: Path) -> IgnoreFile:
    try:
        spec = GitIgnoreSpec.from_lines(decode(file.read_bytes()).splitlines())
    except OSError as error:
        raise SourceError(f"{file} cannot be read: {error.strerror}.", "Check its permissions.") from error
    except ValueError as error:
        raise SourceError(f"{file} is not valid: {error}.", "Correct the pattern.") from error
    return IgnoreFile(Path(os.path.abspath(file.parent)), spec)
