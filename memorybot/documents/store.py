"""One context store."""

import re
from collections.abc import Callable
from itertools import islice

from memorybot.documents.catalog import Catalog
from memorybot.documents.document import as_passage, parse_location
from memorybot.events import Steps
from memorybot.models.providers import Models
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.diversity import diversified
from memorybot.retrieval.fusion import Hit
from memorybot.retrieval.query import Query
from memorybot.storage.backends import Backends
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.documents import DocumentRecord
from memorybot.types import Passage

_POOL = 30
# "Summarise the PDF" is about the documents, though it may share neither a word nor a subject with them.
_ASKS_OF_DOCUMENTS = re.compile(
    r"\b(summar|overview|documents?\b|docs\b|files?\b|pdf|book|paper|article|notes|page|site|video|this about)",
    re.IGNORECASE,
)


class ContextStore:
    """A project's documents: their sources, passages and indexes."""

    def __init__(self, name: str, backends: Backends, models: Callable[[], Models]) -> None:
        self.name = name
        self.database = backends.records.open("store", name)
        self.sources = DocumentRecord(self.database)
        self.corpus = Corpus(self.database, backends, f"The store {self.name}", models)
        self._catalog: tuple[str, Catalog] | None = None

    def catalog(self) -> Catalog:
        """The sources' names, which are worked out again only when a source has come, gone or moved."""
        version = self.sources.keys_version()
        if self._catalog is None or self._catalog[0] != version:
            self._catalog = version, Catalog.of_keys(self.sources.all_keys())
        return self._catalog[1]

    def search(
        self, query: Query, limit: int, among: frozenset[int] | None = None, *, only_relevant: bool = True
    ) -> Steps[list[Passage]]:
        """The best passages, or the best `among` some, without copies. Small talk gets one at most."""
        search = yield from self.corpus.search(query, Scope(among=among), _POOL + 2 * limit)
        takes_any = not only_relevant or _ASKS_OF_DOCUMENTS.search(query.message)
        relevant = (hit for hit in search.hits if hit.is_relevant or takes_any)
        hits = list(islice(diversified(relevant, _with_headings, query.keywords), 1 if query.is_small_talk else limit))
        if not hits:
            return []
        sources, following = self.catalog().by_id, self.corpus.record.following([hit.passage.id for hit in hits])
        return [
            as_passage(
                hit.passage,
                source,
                hit.score,
                parse_location(*after) if (after := following.get(hit.passage.id)) else None,
            )
            for hit in hits
            if (source := sources.get(hit.passage.parent_id))
        ]


def _with_headings(hit: Hit) -> str:
    """The text by which copies are told: with its headings, and without the name of its file."""
    return f"{hit.passage.context.partition(' > ')[2]} {hit.passage.text}"
