"""Checks a source against the limits on size and nesting, before it is parsed."""

import io
import json
import re
import sys
import zipfile

from memorybot.config import Limits
from memorybot.errors import SourceError

_JSON_STRING = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?')
_BRACKET = re.compile(r"[][{}]")
_FRAMES_PER_LEVEL = 4


def check_size(size: int, megabytes: float, what: str, variable: str) -> None:
    """Raise SourceError if `size` bytes is over the limit. The hint names `variable`, the limit's setting."""
    if size > megabytes * 1e6:
        raise SourceError(
            f"It is over the limit of {megabytes:,g} MB for {what}.", f"Split it into parts, or raise {variable}."
        )


def names_limit(cause: str) -> bool:
    """Whether the text of a refusal names a limit that the user can raise."""
    return "raise MAX_" in cause


def check_file(size: int, limits: Limits) -> None:
    check_size(size, limits.max_file_mb, "a file", "MAX_FILE_MB")


def check_history(size: int, limits: Limits) -> None:
    check_size(size, limits.max_unpacked_mb, "a chat history", "MAX_UNPACKED_MB")


def check_archive(data: bytes, limits: Limits) -> None:
    check_unpacked(unpacked_size(data), limits)


def check_unpacked(size: int, limits: Limits) -> None:
    check_size(size, limits.max_unpacked_mb, "an unpacked archive", "MAX_UNPACKED_MB")


def unpacked_size(data: bytes) -> int:
    """The bytes that a zip file declares, or 0 for any other file. zipfile never unpacks more than is declared."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())


def check_nesting(data: bytes, limits: Limits) -> None:
    """Refuse JSON that is nested too deeply. Otherwise, raise Python's recursion limit as far as the readers need."""
    depth = deepest = 0
    for bracket in _BRACKET.finditer(_JSON_STRING.sub("", data.decode(json.detect_encoding(data), "replace"))):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > deepest and (deepest := depth) > limits.max_json_depth:
            raise SourceError(
                f"It is nested deeper than the limit of {limits.max_json_depth:,} levels.",
                "Flatten it, or raise MAX_JSON_DEPTH.",
            )
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * deepest + 300))
