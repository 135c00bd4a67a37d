"""Opens a PDF with pypdf, and checks it for the damage that a viewer would pass over in silence."""

import logging
import zlib
from io import BytesIO

from pypdf import PageObject, PdfReader, PdfWriter
from pypdf.generic import ArrayObject, IndirectObject, StreamObject

from memorybot.errors import SourceError
from memorybot.ingest.capacity import PDF_PAGE_MB, PDF_PAGES

# pypdf logs each oddity that it works around, and a logger without a handler writes to stderr.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logging.getLogger("pypdf").propagate = False

_FILTERS = {
    *"/FlateDecode /LZWDecode /ASCII85Decode /ASCIIHexDecode /RunLengthDecode /Crypt /BrotliDecode".split(),
    *"/Fl /LZW /A85 /AHx /RL".split(),
}
SAVE_AGAIN = "Download it again, or open it and print it to a new PDF."


def open_file(data: bytes) -> PdfReader:
    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise SourceError("It is protected by a password.", "Save a copy without the password.")
    return reader


def rewritten(reader: PdfReader) -> bytes:
    """The pages as a new file, which is sound and not encrypted."""
    writer, file = PdfWriter(), BytesIO()
    for page in reader.pages:
        writer.add_page(page, excluded_keys=["/Annots"])
    writer.write(file)
    return file.getvalue()


def check_page_count(reader: PdfReader) -> None:
    """Raise if a page cannot be found, which would also shift the numbers of the rest, or if there are too many."""
    tree = reader.root_object["/Pages"]
    declared = tree.get("/Count") if isinstance(tree, dict) else None
    PDF_PAGES.check(len(reader.pages), None)
    if len(reader.pages) < (declared if isinstance(declared, int) else 0):
        raise SourceError("It is damaged: some of its pages are missing.", SAVE_AGAIN)


def check_contents(page: PageObject) -> None:
    """Raise on lost or corrupt contents, which would be read as a blank or shorter page, or on too much of them."""
    entry, size = page.get("/Contents"), 0
    contents = entry.get_object() if isinstance(entry, IndirectObject) else entry
    for part in contents if isinstance(contents, ArrayObject) else [entry]:
        if not isinstance(part, IndirectObject):
            continue
        stream = part.get_object()
        if stream is None:
            raise LookupError(f"object {part.idnum} is missing")
        named = stream["/Filter"] if isinstance(stream, StreamObject) and "/Filter" in stream else ArrayObject()
        filters = [name.get_object() for name in named] if isinstance(named, ArrayObject) else [named]
        if not _FILTERS.issuperset(filters):
            raise LookupError(f"object {part.idnum} has an unknown filter")
        if isinstance(stream, StreamObject) and filters == ["/FlateDecode"]:
            size += len(zlib.decompressobj().decompress(StreamObject.get_data(stream), PDF_PAGE_MB.usual * 10**6 + 1))
        elif isinstance(stream, StreamObject):
            size += len(StreamObject.get_data(stream))
        PDF_PAGE_MB.check(size / 1e6, None)


def evict_streams(reader: PdfReader) -> None:
    """Drop the streams from pypdf's cache, which would keep every page's images and drawings until the end.

    pypdf has no call for this, and opening the file again instead parses the whole page tree each time. So this uses
    the undocumented `resolved_objects`: the version is bounded, and tests/test_library_internals.py checks it.
    """
    cached = reader.resolved_objects
    reader.resolved_objects = {key: value for key, value in cached.items() if not isinstance(value, StreamObject)}
