"""Files that are read for one conversation, without being added to a store. They are kept in memory only."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from memorybot.config import Limits
from memorybot.documents.gaps import Gaps
from memorybot.documents.ingestion import file_key
from memorybot.documents.tables.collector import TableCollector
from memorybot.documents.tables.table import Table
from memorybot.errors import SourceError
from memorybot.events import Failure, Notice
from memorybot.ingest import readers, signatures
from memorybot.ingest.limits import check_file
from memorybot.ingest.split import split_sections
from memorybot.redaction import without_own_keys
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Keywords
from memorybot.storage.sql.passages import StoredPassage

_ids = count(-1, -1)  # negative, so that none is also a stored source's or passage's


@dataclass(frozen=True)
class Attachment:
    id: int
    path: str
    passages: Sequence[StoredPassage]
    tables: Sequence[Table] = ()
    notices: Sequence[Notice] = ()  # on what in it was not read

    def best(self, query: Keywords) -> list[tuple[float, StoredPassage]]:
        """The passages that share a keyword with the query, by TF-IDF. Embedding them would take long, or cost."""
        holders = {term: sum(term in counts for counts in self._term_counts) for term in query}
        weights = {term: query[term] * math.log(1 + len(self.passages) / n) for term, n in holders.items() if n}
        scores = [sum(w * math.log1p(counts[term]) for term, w in weights.items()) for counts in self._term_counts]
        return sorted((pair for pair in zip(scores, self.passages, strict=True) if pair[0]), key=lambda pair: -pair[0])

    @cached_property
    def _term_counts(self) -> list[Counter[str]]:
        return [Counter(terms(f"{passage.location}\n{passage.text}")) for passage in self.passages]


def read_attachment(path: Path, limits: Limits) -> Attachment:
    """Read a file as `add` would. Raises a SourceError that names it."""
    with _naming(str(path)):
        if not path.is_file():
            hint = "Name its files, or add it to a store." if path.is_dir() else "Check the path."
            raise SourceError("It is a folder." if path.is_dir() else "There is no such file.", hint)
        readers.check_format(path.name)
        check_file(path.stat().st_size, limits)
        return _attachment(path, file_key(path), path.read_bytes(), limits)


def read_piped(data: bytes, limits: Limits) -> Attachment:
    """Read a file that has no name. It is called stdin, with the suffix that its content shows."""
    with _naming("the piped file"):
        check_file(len(data), limits)
        name = f"stdin{signatures.suffix_of(data)}"
        return _attachment(Path(name), name, data, limits)


def _attachment(path: Path, key: str, data: bytes, limits: Limits) -> Attachment:
    collector, gaps = TableCollector(), Gaps()
    sections = gaps.watch(collector.watch(readers.read(path.name, data, limits)))
    pieces = list(split_sections(path.stem, (replace(one, text=without_own_keys(one.text)) for one in sections)))
    if not pieces:
        raise gaps.why_empty()
    id = next(_ids)
    passages = [
        StoredPassage(next(_ids), id, position, piece.location, piece.context, piece.text, None)
        for position, piece in enumerate(pieces)
    ]
    notices = [Notice(str(one.error)) if isinstance(one, Failure) else one for one in gaps.events(path.name)]
    return Attachment(id, key, passages, collector.tables(), notices)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(f"Cannot read {name}: {error.strerror}.", "Check its permissions.") from error
    except SourceError as error:
        raise SourceError(f"Cannot read {name}: {error.message}", error.hint) from error
