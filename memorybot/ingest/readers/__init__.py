"""One reader for each format. A reader is a module with `read(data: bytes) -> Iterator[Section]`."""

import gc
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.ingest import capacity, signatures
from memorybot.ingest.failures import named_failures
from memorybot.ingest.limits import check_archive, unpacked_size
from memorybot.ingest.nesting import Nesting
from memorybot.types import Section

# By module name, so that a format's library loads only when a file needs it. Any other name is plain text.
_READERS = {
    "markdown": ".md .markdown .mdx",
    "pdf": ".pdf",
    "picture": ".png .jpg .jpeg .tif .tiff .webp .bmp",
    "office": ".docx .docm .dotx .odt .ott .rtf .pptx .pptm .ppsx .potx .odp",
    "epub": ".epub",
    "table": ".csv .tsv",
    "sheets": ".xlsx .xlsm .xltx .xltm .xls .ods .ots",
    "structured": ".json .jsonl .ndjson",
    "code": """.py .pyi .pyx .js .mjs .cjs .jsx .ts .mts .tsx .vue .svelte .css .scss .less .c .h .cc .cpp .cxx .hh .hpp
        .cu .m .mm .cs .fs .vb .java .kt .kts .scala .groovy .gradle .go .rs .zig .swift .dart .rb .php .pl .pm .lua .r
        .jl .ex .exs .erl .hs .ml .elm .clj .lisp .el .scm .nim .pas .f90 .sh .bash .zsh .fish .ps1 .sql .proto .graphql
        .tf .nix .sol .cmake .yaml .yml .toml .xml""",
    "notebook": ".ipynb",
    "html": ".html .htm .xhtml",
    "mail": ".eml .mbox .mbx .msg",
    "archive": ".zip",
}
_CONTAINERS = ("mail", "archive")  # their `read` also takes the Nesting
_WITH_LIMITS = ("office", "epub", "sheets", "table")  # their `read` also takes the Limits, and checks its own capacity
_PACKAGES = ("office", "epub", "sheets")
_NEVER_EMPTY = ("pdf", "picture", "office", "epub", "sheets", "archive")  # such a file of no bytes is a failed copy
_LARGE_BYTES = 2_000_000  # reading so many takes longer than a full collection of garbage
_READER_OF_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_GUARDS = {
    "markdown": capacity.check_markdown,
    "structured": capacity.check_json,
    "code": capacity.check_code,
    "notebook": capacity.check_notebook,
    "html": capacity.check_html,
    **dict.fromkeys(_PACKAGES, check_archive),
}

# Some of these would pass for text, and the rest deserve a better hint than "it is binary".
_UNSUPPORTED = {
    "Save it as .docx or .pdf.": ".doc .pages .ps",
    "Save it as .pptx or .pdf.": ".ppt .pps",
    "Save it as .xlsx.": ".xlsb .numbers",
    "Unpack it, and add the folder.": ".gz .tgz .tar .bz2 .xz .7z .rar",
    "Export its messages as .mbox or .msg.": ".pst .ost .olm",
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


def is_mail(name: str) -> bool:
    return _READER_OF_SUFFIX.get(PurePath(name).suffix.lower()) == "mail"


def is_container(name: str) -> bool:
    """Whether such a file holds other files, each with pages, lines or rows of its own."""
    return _READER_OF_SUFFIX.get(PurePath(name).suffix.lower()) in _CONTAINERS


def read(name: str, data: bytes, limits: Limits = DEFAULT_LIMITS, nesting: Nesting | None = None) -> Iterator[Section]:
    """Yield a file's sections, with the reader for its suffix. Any failure is raised as a SourceError."""
    check_format(name)
    kind = _reader_for(PurePath(name).suffix.lower(), data)
    if not data and kind in _NEVER_EMPTY:
        raise SourceError("It is empty.", "Save or download it again.")
    reader = import_module(f"{__name__}.{kind}")
    nesting = nesting or Nesting(limits)
    with named_failures():
        if guard := _GUARDS.get(kind):
            guard(data, limits)
        if kind in _PACKAGES and nesting.depth:  # so that many such files in an archive add up
            nesting.take(size=max(unpacked_size(data) - len(data), 0))
        arguments: list[Nesting | Limits] = [limits] if kind in _WITH_LIMITS else []
        if kind in _CONTAINERS:
            arguments = [nesting.opening(len(data), limits)]
        characters = 0
        for number, section in enumerate(reader.read(data, *arguments), 1):  # a container holds a member's sections
            capacity.PASSAGES.check(number, limits)
            capacity.CHARACTERS.check(characters := characters + len(section.text), limits)
            yield section
        if kind not in _CONTAINERS:
            _free_trees(unpacked_size(data) if kind in _PACKAGES else len(data))


def _free_trees(size: int) -> None:
    """Free what a parser built, before the next file is read.

    Its trees are cycles, which the collector would let pile up: it counts objects, and sees no memory of a C library.
    """
    gc.collect(2 if size > _LARGE_BYTES else 1)


def _reader_for(suffix: str, data: bytes) -> str:
    """The reader of a suffix, unless the content shows another format. Without a suffix, the content decides."""
    kind, found = _READER_OF_SUFFIX.get(suffix, "plain"), signatures.identify(data)
    if found is signatures.ENCRYPTED:
        raise signatures.protected()
    if not re.fullmatch(r"\.\w+", suffix):  # as in a Maildir, or Thunderbird's Inbox
        found = found or signatures.identify_mail(data)
        if found and _READER_OF_SUFFIX.get(found.suffix, "archive") not in ("archive", "picture"):
            return _READER_OF_SUFFIX[found.suffix]
    if kind in ("pdf", "epub", "picture", "archive"):  # such as a page that asks to sign in, saved for a download
        found = found or signatures.identify_text(data)
    is_unmarked_package = found is signatures.ZIP and kind in _PACKAGES
    if found and _READER_OF_SUFFIX.get(found.suffix) != kind and not is_unmarked_package:
        hint = _HINT_OF_SUFFIX.get(found.suffix, f"Rename it to end in {found.suffix}.")
        raise SourceError(f"It is {found.description}, despite its name.", hint)
    return kind
