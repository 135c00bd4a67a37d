"""One reader for each format. A reader is a module with `read(data: bytes) -> Iterator[Section]`."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from memorybot.errors import SourceError
from memorybot.types import Section

# By module name, so that a format's library loads only when a file needs it.
_READERS = {
    "markdown": (".md", ".markdown", ".mdx"),
    "plain": (".txt",),
}
_READER_OF_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes}


def read(name: str, data: bytes) -> Iterator[Section]:
    """The sections of a file, read as the format that its name gives."""
    reader = _READER_OF_SUFFIX.get(PurePath(name).suffix.lower())
    if reader is None:
        raise SourceError("memorybot does not read this format.", "Save it as .txt or .md.")
    yield from import_module(f"{__name__}.{reader}").read(data)
