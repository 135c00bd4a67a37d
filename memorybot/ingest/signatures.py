"""Tells a file's format from its content: for a file without a name, and to say why one with a wrong name fails."""

import re
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from memorybot.errors import SourceError

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # the container of Office's old formats, and of its encrypted files
ZIP_ENTRY = b"PK\x01\x02"  # begins each entry in a zip's list of files
HEAD_BYTES = 16_384  # enough to tell whether a file has a signature, or the headers of mail


class Format(NamedTuple):
    suffix: str
    description: str  # completes "It is ..."


ENCRYPTED = Format("", "protected by a password")
ZIP = Format(".zip", "a zip archive")
_WORD = Format(".docx", "a Word document")
_SLIDES = Format(".pptx", "a PowerPoint presentation")
_WORKBOOK = Format(".xlsx", "an Excel workbook")
_SIGNATURES = {
    rb"(?:\xef\xbb\xbf)?\s*%PDF-\d\.\d\s*[\r\n%]": Format(".pdf", "a PDF"),
    rb"(?:\xef\xbb\xbf)?\s*\{\\rtf\d?\s*[\\{]": Format(".rtf", "in Rich Text Format"),
    rb"\x89PNG\r\n": Format(".png", "a PNG picture"),
    rb"\xff\xd8\xff": Format(".jpg", "a JPEG picture"),
    rb"II\*\0|MM\0\*": Format(".tiff", "a TIFF picture"),
    rb"RIFF.{4}WEBP": Format(".webp", "a WebP picture"),
    rb"\x1f\x8b\x08": Format(".gz", "a gzip archive"),
    rb"7z\xbc\xaf\x27\x1c": Format(".7z", "a 7-Zip archive"),
    rb"Rar!\x1a\x07": Format(".rar", "a RAR archive"),
    rb"!BDN.{4}SM": Format(".pst", "an Outlook data file"),
}
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_OLE_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "__properties_version1.0": Format(".msg", "an Outlook message"),
    "WordDocument": Format(".doc", "in the old .doc format"),
    "PowerPoint Document": Format(".ppt", "in the old .ppt format"),
    "Workbook": Format(".xls", "in the old .xls format"),
}
_FOLDERS = {"word": _WORD, "ppt": _SLIDES, "xl": _WORKBOOK}
_MEDIA_TYPES = {
    b"application/epub+zip": Format(".epub", "an EPUB book"),
    b"application/vnd.oasis.opendocument.text": Format(".odt", "an OpenDocument text"),
    b"application/vnd.oasis.opendocument.spreadsheet": Format(".ods", "an OpenDocument spreadsheet"),
    b"application/vnd.oasis.opendocument.presentation": Format(".odp", "an OpenDocument presentation"),
}
_MOST_PARTS = 50_000  # no document has more, and listing them would take long
_LONGEST_MANIFEST = 100_000
_HTML = re.compile(rb"\s*(?:\xef\xbb\xbf\s*)?(?=<).*?<(?:!doctype html|html|head|body)[\s>]", re.DOTALL | re.IGNORECASE)
_HEADERS = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_TRANSPORT_HEADER = re.compile(rb"^(?:message-id|mime-version|received|return-path):", re.MULTILINE | re.IGNORECASE)


def has_signature(head: bytes) -> bool:
    """Whether a file's first bytes are those of a format that is not plain text."""
    return head.startswith((OLE, *_ZIP_STARTS)) or identify(head) is not None


def identify(data: bytes) -> Format | None:
    """The format that a file's signature shows. None for text, and for a container too damaged to tell."""
    with suppress(Exception):  # the file's reader will name the damage
        if data.startswith(_ZIP_STARTS):
            return _identify_zip(data)
        if data.startswith(OLE):
            return _identify_ole(data)
    head = data[:HEAD_BYTES]
    return next((found for signature, found in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def identify_text(data: bytes) -> Format | None:
    """The format that a text looks like. Any text may begin so, which makes this weaker than a signature."""
    return Format(".html", "a web page") if _HTML.match(data[:HEAD_BYTES]) else identify_mail(data)


def identify_mail(data: bytes) -> Format | None:
    """The format of a text that begins with the headers that a mail program writes."""
    head = data[:HEAD_BYTES]
    if (headers := _HEADERS.match(head)) and _TRANSPORT_HEADER.search(headers[0]):
        return Format(".mbox", "a mailbox") if head.startswith(b"From ") else Format(".eml", "an email")
    return None


def suffix_of(data: bytes) -> str:
    """The suffix for a file that came without a name, or "" if its content shows none."""
    found = identify(data) or identify_mail(data)
    return found.suffix if found else ZIP.suffix * data.startswith(_ZIP_STARTS)


def protected() -> SourceError:
    return SourceError("It is protected by a password.", "Save a copy without the password.")


def _identify_zip(data: bytes) -> Format:
    if data.count(ZIP_ENTRY) > _MOST_PARTS:
        return ZIP
    with ZipFile(BytesIO(data)) as archive:
        names = set(archive.namelist())

        def start_of(name: str) -> bytes:
            is_usual = name in names and archive.getinfo(name).compress_type in (ZIP_STORED, ZIP_DEFLATED)
            return archive.open(name).read(_LONGEST_MANIFEST) if is_usual else b""

        if "[Content_Types].xml" in names:
            folders = {name.partition("/")[0].lower() for name in names}
            return next((found for folder, found in _FOLDERS.items() if folder in folders), ZIP)
        media_type = start_of("mimetype").strip().removesuffix(b"-template")
        if media_type in _MEDIA_TYPES and b"encryption-data" in start_of("META-INF/manifest.xml"):
            return ENCRYPTED
        return _MEDIA_TYPES.get(media_type, ZIP)


def _identify_ole(data: bytes) -> Format | None:
    from olefile import OleFileIO

    with OleFileIO(BytesIO(data)) as container:
        return next((found for stream, found in _OLE_STREAMS.items() if container.exists(stream)), None)
