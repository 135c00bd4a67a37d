"""What a batch does about scans and pictures: which it passes over, and which it reads again once OCR is there."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from memorybot.errors import SourceError
from memorybot.events import Event, Failure, Notice
from memorybot.ingest import ocr, readers
from memorybot.text import count, some_of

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


class PassedOver:
    """The pictures of a batch that gave no text. They are reported together, since a folder can hold thousands."""

    def __init__(self) -> None:
        self._names: dict[type[SourceError], list[str]] = defaultdict(list)

    def take(self, path: Path, error: SourceError) -> bool:
        """Note a file's error, if it is of a kind that is reported here."""
        is_routine = isinstance(error, PhotoError | ocr.NoTextError | ocr.NotInstalledError)
        if is_taken := is_routine and readers.is_picture(path.name):
            self._names[type(error)].append(path.name)
        return is_taken

    def events(self) -> Iterator[Event]:
        for kind, names in self._names.items():
            which = f"({some_of(names)})"
            if kind is PhotoError:
                hint = "To read the text in one, add it by its name or by a pattern such as *.jpg."
                yield Notice(f"Passed over {count(len(names), 'photo')} {which}. {hint}")
            elif kind is ocr.NoTextError:
                yield Notice(f"No text was recognised in {count(len(names), 'picture')} {which}.")
            else:
                error = ocr.NotInstalledError()
                yield Failure(
                    SourceError(f"Skipped {count(len(names), 'picture')} {which}: {error.message}", error.hint)
                )
