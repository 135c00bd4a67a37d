"""One reader for each format. A reader is a module with `read(data: bytes) -> Iterator[Section]`."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.ingest.limits import check_archive, check_nesting
from memorybot.text import one_line
from memorybot.types import Section

# By module name, so that a format's library loads only when a file needs it. Any other name is plain text.
_READERS = {
    "markdown": ".md .markdown .mdx",
    "pdf": ".pdf",
    "picture": ".png .jpg .jpeg .tif .tiff .webp .bmp",
    "office": ".docx .docm .dotx .odt .ott .rtf .pptx .pptm .ppsx .potx .odp",
    "epub": ".epub",
    "table": ".csv .tsv",
    "structured": ".json .jsonl .ndjson",
    "html": ".html .htm .xhtml",
}
_READER_OF_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_GUARDS = {"office": check_archive, "epub": check_archive, "structured": check_nesting}

# Some of these would pass for text, and the rest deserve a better hint than "it is binary".
_UNSUPPORTED = {
    "Save it as .docx or .pdf.": ".doc .pages .ps",
    "Save it as .pptx or .pdf.": ".ppt .pps",
    "Save each sheet as .csv.": ".xls .xlsx .xlsm .ods .numbers",
    "Unpack it, and add the folder.": ".zip .gz .tgz .tar .bz2 .xz .7z .rar",
    "Add its text instead.": ".gif .heic .svg .mp3 .m4a .wav .mp4 .mov .mkv .mobi .azw3",
}
_HINT_OF_SUFFIX = {suffix: hint for hint, suffixes in _UNSUPPORTED.items() for suffix in suffixes.split()}


def check_format(name: str) -> None:
    """Raise SourceError, with a hint on converting it, if the file's suffix is of an unsupported format."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _HINT_OF_SUFFIX:
        raise SourceError(f"memorybot does not read the format {suffix}.", _HINT_OF_SUFFIX[suffix])


def is_picture(name: str) -> bool:
    return _READER_OF_SUFFIX.get(PurePath(name).suffix.lower()) == "picture"


def read(name: str, data: bytes, limits: Limits = DEFAULT_LIMITS) -> Iterator[Section]:
    """Yield a file's sections, with the reader for its suffix. Any failure is raised as a SourceError."""
    check_format(name)
    kind = _READER_OF_SUFFIX.get(PurePath(name).suffix.lower(), "plain")
    reader = import_module(f"{__name__}.{kind}")
    try:
        if guard := _GUARDS.get(kind):
            guard(data, limits)
        yield from reader.read(data)
    except SourceError:
        raise
    except MemoryError:
        raise SourceError("There is not enough memory to read it.", "Split it into parts.") from None
    except Exception as error:  # a parser can raise anything on a damaged file, and one file must not stop a batch
        raise SourceError(
            f"It is damaged, or not what its name says ({one_line(str(error) or type(error).__name__, 100)}).",
            "Save or download it again.",
        ) from error
