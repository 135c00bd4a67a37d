"""What a batch does about scans and pictures: which it passes over, and which it reads again once OCR is there."""

from pathlib import Path

from memorybot.errors import SourceError
from memorybot.ingest import ocr

_WITHOUT_OCR = "-ocr:"  # ends the version in the digest of a source that has scans which were not read


class PhotoError(SourceError):
    """A picture was not tried, since OCR takes seconds and most photos have no text."""


def digest_without_ocr(digest: str) -> str:
    return digest if _WITHOUT_OCR in digest else digest.replace(":", _WITHOUT_OCR, 1)


def digest_to_compare(digest: str, stored: str) -> str:
    """A source's digest as it would be stored if nothing had changed. Installing OCR is a change."""
    return digest_without_ocr(digest) if _WITHOUT_OCR in stored and not ocr.is_installed() else digest


def check_worth_reading(path: Path) -> None:
    """Raise for a picture that came with its folder and is not worth the time of OCR."""
    if not ocr.is_installed():
        raise ocr.NotInstalledError
    from memorybot.ingest.readers.picture import is_photo

    if is_photo(path):
        raise PhotoError("It looks like a photo, not a page.")
