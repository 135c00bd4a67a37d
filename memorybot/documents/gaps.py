"""Tells the user which places of a source were not read, and why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memorybot.errors import SourceError
from memorybot.events import Failure, Notice
from memorybot.ingest import ocr
from memorybot.ingest.limits import names_limit
from memorybot.text import count, some_of
from memorybot.types import Section

_MOST_NAMES = 10  # for one cause
_MOST_CAUSES = 20


class Gaps:
    """The gaps of one source. They are reported by cause, since an archive or a mailbox can have thousands."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)  # by kind
        self._skipped: dict[str, list[str]] = defaultdict(list)  # the files in it, by cause

    @property
    def has_scans(self) -> bool:
        return bool(self._places["scanned"])

    @property
    def has_failures(self) -> bool:
        return bool(self._skipped)

    def over_limit(self) -> str:
        """Some of the files that a higher limit would let in, with the cause. Empty if there are none."""
        return next(
            (f"{some_of(places)}: {cause}" for cause, places in self._skipped.items() if names_limit(cause)), ""
        )

    def watch(self, sections: Iterable[Section]) -> Iterator[Section]:
        """Pass on the sections that have text, and note the others."""
        for section in sections:
            if section.gap == "skipped":
                self._skipped[section.cause].append(section.place)
            elif section.gap:
                self._places[section.gap].append(section.place)
            else:
                yield section

    def why_empty(self) -> SourceError:
        """The error for a source that gave no text at all."""
        if causes := [f"{some_of(places)}: {cause}" for cause, places in self._skipped.items()]:
            return SourceError(" ".join(["Nothing in it can be read.", *causes[:_MOST_CAUSES]]))
        if photos := self._places["photo"]:
            return SourceError(f"It holds no text, only {count(len(photos), 'photo')}.")
        return ocr.NotInstalledError() if self.has_scans else SourceError("It holds no text.")

    def events(self, name: str) -> Iterator[Notice | Failure]:
        if scanned := self._places["scanned"]:
            cure = f"OCR would make them searchable, and needs the extra ocr. {ocr.NotInstalledError().hint}"
            yield Notice(f"{name} has only pictures on {some_of(scanned)}. {cure} Then add it again.")
        if photos := self._places["photo"]:
            yield Notice(f"Passed over {count(len(photos), 'photo')} in {name} ({some_of(photos)}).")
        if generated := self._places["generated"]:
            yield Notice(f"Passed over {count(len(generated), 'generated file')} in {name} ({some_of(generated)}).")
        if unmapped := self._places["unmapped"]:
            yield Notice(
                f"{name} does not say what some characters on {some_of(unmapped)} are, often ligatures "
                'such as "fi". They are stored as \ufffd, and a search can miss those words.'
            )
        if damaged := self._places["damaged"]:
            lost = f"{name} is damaged, and was added without {some_of(damaged)}."
            yield Failure(SourceError(lost, "Save or download it again."))
        causes = list(self._skipped.items())
        for cause, places in causes[:_MOST_CAUSES]:
            yield Failure(SourceError(f"Skipped {some_of(places, _MOST_NAMES)} in {name}: {cause}"))
        if rest := [place for _, places in causes[_MOST_CAUSES:] for place in places]:
            yield Failure(SourceError(f"Skipped {some_of(rest, _MOST_NAMES)} in {name}, for other causes."))
