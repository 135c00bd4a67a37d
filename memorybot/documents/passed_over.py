"""Reports in one notice the photos, and in another the generated files, that came with a folder."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from memorybot.documents.pictures import PhotoError
from memorybot.errors import SourceError
from memorybot.events import Event, Failure, Notice
from memorybot.ingest import ocr, readers
from memorybot.ingest.generated import GeneratedFileError
from memorybot.text import count, some_of


class PassedOver:
    """The files of a batch that are left out. They are reported together, since a folder can hold thousands."""

    def __init__(self) -> None:
        self._names: dict[type[SourceError], list[str]] = defaultdict(list)

    def take(self, path: Path, error: SourceError) -> bool:
        """Note a file's error, if it is of a kind that is reported here."""
        is_routine = isinstance(error, PhotoError | ocr.NoTextError | ocr.NotInstalledError)
        if is_taken := isinstance(error, GeneratedFileError) or (is_routine and readers.is_picture(path.name)):
            self._names[type(error)].append(path.name)
        return is_taken

    def events(self) -> Iterator[Event]:
        for kind, names in self._names.items():
            which = f"({some_of(names)})"
            if kind is GeneratedFileError:
                hint = "To store a lock file, minified code or base64, add it by its name."
                yield Notice(f"Passed over {count(len(names), 'generated file')} {which}. {hint}")
            elif kind is PhotoError:
                hint = "To read the text in one, add it by its name or by a pattern such as *.jpg."
                yield Notice(f"Passed over {count(len(names), 'photo')} {which}. {hint}")
            elif kind is ocr.NoTextError:
                yield Notice(f"No text was recognised in {count(len(names), 'picture')} {which}.")
            else:
                error = ocr.NotInstalledError()
                yield Failure(
                    SourceError(f"Skipped {count(len(names), 'picture')} {which}: {error.message}", error.hint)
                )
