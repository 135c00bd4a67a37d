"""Reads the files inside an archive or a message, each under its name as a heading."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import PurePosixPath

from memorybot.config import Limits
from memorybot.dates.days import day_keywords, days_in
from memorybot.errors import SourceError
from memorybot.ingest import ocr, readers
from memorybot.ingest.budget import memory_of
from memorybot.ingest.generated import GeneratedFileError, check_not_generated
from memorybot.ingest.nesting import Nesting
from memorybot.ingest.own_files import OwnFileError, check_content
from memorybot.text import one_line, printable
from memorybot.types import Section

_NUMBERED_PLACE = re.compile(r"(?:page|line|row|slide)s? \d+(?:-\d+)?(?: \(.*\))?")
_LONGEST_LABEL = 300


class Labels:
    """Makes headings of names that a stranger chose: on one line, without the mark between headings, and unique."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def add(self, name: str) -> str:
        label = one_line(printable(name), _LONGEST_LABEL).replace(">", "›")
        self._seen[label.casefold()] += 1
        return label if (number := self._seen[label.casefold()]) == 1 else f"{label} ({number})"


def read_member(name: str, load: Callable[[], bytes], nesting: Nesting) -> Iterator[Section]:
    """Yield the sections of a file, as if it had been found in a folder. One that is not read is not unpacked."""
    readers.check_format(name)
    if readers.is_picture(name) and not ocr.is_installed():
        raise ocr.NotInstalledError
    size = 0.0
    with nesting.budget.rest() as limits:
        for section in _sections(name, load(), limits, nesting):
            size += memory_of(section)
            yield section
    nesting.budget.hold(size)  # only now: nothing stays of a file that fails


def _sections(name: str, data: bytes, limits: Limits, nesting: Nesting) -> Iterator[Section]:
    check_content(PurePosixPath(name).name, data)
    if readers.is_picture(name):
        from memorybot.ingest.readers.picture import is_photo

        if is_photo(BytesIO(data)):
            raise ocr.NoTextError("It looks like a photo, not a page.")
    check_not_generated(name, data)
    dated = day_keywords(days_in(PurePosixPath(name).name))
    for section in readers.read(name, data, limits, nesting):
        yield replace(section, keywords=f"{dated} {section.keywords}") if dated else section


def under(label: str, sections: Iterable[Section]) -> Iterator[Section]:
    """Put sections under a heading. If reading them fails, a gap with the cause stands for them all."""
    try:
        whole = list(sections)  # half of a table would give wrong totals
    except OwnFileError:
        return
    except ocr.NotInstalledError:
        yield Section("", place=label, gap="scanned")
    except ocr.NoTextError:
        yield Section("", place=label, gap="photo")
    except GeneratedFileError:
        yield Section("", place=label, gap="generated")
    except SourceError as error:
        yield Section("", place=label, gap="skipped", cause=str(error))
    else:
        yield from (_moved_under(label, section) for section in whole)


def _moved_under(label: str, section: Section) -> Section:
    if section.gap:
        joint = ", " if _NUMBERED_PLACE.fullmatch(section.place) else " > "
        return replace(section, place=f"{label}{joint}{section.place}" if section.place else label)
    headings, place, row = (label, *section.headings), section.place, section.row
    if place and section.first_line is None and not _NUMBERED_PLACE.fullmatch(place):  # such as a path in JSON
        headings, place = (*headings, place), ""
    if row:
        row = row._replace(header=row.header._replace(sheet=" > ".join(filter(None, [label, row.header.sheet]))))
    return replace(section, headings=headings, place=place, row=row)
