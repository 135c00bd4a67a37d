"""Tells the files that tools write for tools: lock files, minified code, source maps and bare base64."""

import re
from pathlib import PurePath

from memorybot.errors import SourceError
from memorybot.ingest.blobs import is_base64

_LOCK_FILE = re.compile(
    r".*\.(?:lock|lockb|lockfile)|.*[-.]lock\.(?:json|ya?ml|hcl)|pylock(?:\..+)?\.toml"
    r"|npm-shrinkwrap\.json|go(?:\.work)?\.sum|package\.resolved"
)
_MINIFIED = re.compile(r".*[-.]min\.(?:[cm]?js|css)|.*\.(?:[cm]?[jt]s|css)\.map")
_OFTEN_MINIFIED = (".js", ".mjs", ".cjs", ".css")
_LONG_LINE = 500  # bytes
_SIGNS_OF_CODE = b";{}(),"
_BASE64_START = re.compile(rb"\s*(?:-----.*\s*)?[A-Za-z0-9+/]{40}")


class GeneratedFileError(SourceError):
    """A file came with its folder, and would only fill the store with hashes or unreadable code."""


def has_generated_name(name: str) -> bool:
    return any(pattern.fullmatch(PurePath(name).name.lower()) for pattern in (_LOCK_FILE, _MINIFIED))


def check_not_generated(name: str, data: bytes) -> None:
    """Raise GeneratedFileError if a file's name or its content shows that it was not written for people."""
    if has_generated_name(name) or _is_minified(name, data) or _is_bare_base64(data):
        raise GeneratedFileError("It is a lock file, minified code or base64.", "To store it, add it by its name.")


def _is_minified(name: str, data: bytes) -> bool:
    """Whether most of its punctuation is on very long lines. One long string does not make it so."""
    if not name.lower().endswith(_OFTEN_MINIFIED):
        return False
    on_long_lines = _count_signs(b"".join(line for line in data.splitlines() if len(line) > _LONG_LINE))
    return on_long_lines > max(0.8 * _count_signs(data), 25)


def _count_signs(code: bytes) -> int:
    return sum(map(code.count, _SIGNS_OF_CODE))


def _is_bare_base64(data: bytes) -> bool:
    return bool(_BASE64_START.match(data)) and is_base64(data.decode("latin-1").replace("\r", ""))
