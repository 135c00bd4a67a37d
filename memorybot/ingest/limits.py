"""How much input is too much. Past one of these, a source is refused before the work begins."""

import zipfile

from memorybot.errors import SourceError
from memorybot.text import file_size

FILE_BYTES = 200_000_000
UNPACKED_BYTES = 1_000_000_000
JSON_DEPTH = 200
PAGE_BYTES = 20_000_000
PAGE_SECONDS = 30


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise SourceError(f"It is over the limit of {file_size(limit)} for {what}.", "Split it into smaller parts.")


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes are enough."""
    check_size(sum(member.file_size for member in archive.infolist()), UNPACKED_BYTES, "an unpacked archive")
