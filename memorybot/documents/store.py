"""One context store."""

import re
from collections.abc import Callable, Collection
from itertools import islice

from memorybot.documents.catalog import Catalog
from memorybot.documents.dated import NamedDays, include_dated, with_dated_first
from memorybot.documents.document import as_passage, location_of, parse_location
from memorybot.documents.identity import preferences
from memorybot.documents.name_index import NameIndex
from memorybot.events import Steps
from memorybot.models.providers import Models
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.diversity import diversified
from memorybot.retrieval.follow_up import LEANS
from memorybot.retrieval.fusion import Hit
from memorybot.retrieval.pages import page_bonuses, spread_over_pages
from memorybot.retrieval.preference import STRONG, SURE, Preference, bonuses, keyword_scores, widen
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.storage.backends import Backends
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.documents import DocumentRecord
from memorybot.storage.sql.folders import FolderRecord
from memorybot.storage.sql.passages import StoredPassage
from memorybot.types import Passage

_POOL = 30
_NAMING_CHARACTERS = 300  # of an earlier message, in which a source is looked for
# In a store with more sources, a question that names none of them is spared the millisecond or two of reading pages.
_MANY_SOURCES = 1_000
# "Summarise the PDF" is about the documents, though it may share neither a word nor a subject with them.
# This guess only fills the places that relevant passages leave free.
_MAY_ASK_OF_DOCUMENTS = re.compile(
    r"\b(summar|overview|documents?\b|docs\b|files?\b|pdf|book|paper|article|notes|page|site|video|this about)",
    re.IGNORECASE,
)


class ContextStore:
    """A project's documents: their sources, passages and indexes."""

    def __init__(self, name: str, backends: Backends, models: Callable[[], Models]) -> None:
        self.name = name
        self.database = backends.records.open("store", name)
        self.sources = DocumentRecord(self.database)
        self.folders = FolderRecord(self.database)
        self.sync_notices: set[str] = set()  # those of the last sync, which a watcher does not repeat
        self.is_sync_stopped = False  # by Ctrl-C, so a watcher must not go on with it
        self.corpus = Corpus(self.database, backends, f"The store {self.name}", models)
        self._catalog: tuple[str, Catalog] | None = None
        self._names: tuple[Catalog, NameIndex] | None = None
        self._days: tuple[Catalog, NamedDays] | None = None

    def catalog(self) -> Catalog:
        """The sources' names, which are worked out again only when a source has come, gone or moved."""
        version = self.sources.keys_version()
        if self._catalog is None or self._catalog[0] != version:
            self._catalog = version, Catalog.of_keys(self.sources.all_keys())
        return self._catalog[1]

    def search(
        self, query: Query, limit: int, among: Collection[int] | None = None, *, only_relevant: bool = True
    ) -> Steps[list[Passage]]:
        """The best passages, or the best `among` some, without copies."""
        pool = _POOL + 2 * limit
        search = yield from self.corpus.search(query, Scope(among=among), pool)
        if not search.passages and not search.has_keywords:
            return []
        catalog = self.catalog()
        ranked = self._rank(search, catalog, pool, is_whole_store=among is None)
        wanted = [hit for hit in ranked if hit.is_relevant or not only_relevant]
        if only_relevant and _MAY_ASK_OF_DOCUMENTS.search(query.message):
            wanted += [hit for hit in ranked if not hit.is_relevant]
        hits = list(islice(diversified(wanted, _with_headings, search.query.keywords), limit))
        if not hits:
            return []
        sources, following = catalog.by_id, self.corpus.record.following([hit.passage.id for hit in hits])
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

    def _rank(self, search: Search, catalog: Catalog, pool: int, *, is_whole_store: bool) -> list[Hit]:
        """The candidates, best first, given the sources and days that the query names, and the pages."""
        corpus, query, vector = self.corpus, search.query, search.vector
        own = preferences(corpus, self._name_index(catalog), query, search) if search.has_keywords else []
        named = {source for one in own if one.name for source in one.sources}
        preferred = own if any(one.weight >= STRONG for one in own) else [*self._named_earlier(search, catalog), *own]
        is_named = any(one.weight >= STRONG for one in preferred)
        plain_best = [hit.passage.id for hit in search.hits] if is_named else []
        if is_whole_store:
            widen(corpus, search, query.keywords, preferred, pool)
        dated = include_dated(corpus, self._named_days(catalog), search, pool)
        scores = keyword_scores(corpus, search, query.keywords, preferred)
        gains = bonuses(search, preferred, plain_best)
        gains += [dated.get(passage.id, 0) for passage in search.passages]
        hits = search.ranked(scores, gains)
        reads = is_named or not is_whole_store or len(catalog) <= _MANY_SOURCES
        if reads and vector is not None and (by_page := page_bonuses(corpus.record, hits[:pool], vector, _is_on_page)):
            gains += [by_page.get(passage.id, 0) for passage in search.passages]
            hits = search.ranked(scores, gains)
        return with_dated_first(search.review(spread_over_pages(hits, _is_on_page), named), dated)

    def _named_earlier(self, search: Search, catalog: Catalog) -> list[Preference]:
        """The sources of the last earlier message that named any."""
        for text in search.query.earlier if search.query.context_weight and search.has_keywords else ():
            named = preferences(self.corpus, self._name_index(catalog), Query(text[:_NAMING_CHARACTERS]), search)
            if strong := [one for one in named if one.weight >= STRONG]:
                return [_inherited(one, search) for one in strong]
        return []

    def _name_index(self, catalog: Catalog) -> NameIndex:
        names = self._names
        if names is None or names[0] is not catalog:
            names = self._names = catalog, NameIndex(catalog.by_id.values())
        return names[1]

    def _named_days(self, catalog: Catalog) -> NamedDays:
        days = self._days
        if days is None or days[0] is not catalog:
            days = self._days = catalog, NamedDays(catalog.by_id.values())
        return days[1]


def _inherited(preference: Preference, search: Search) -> Preference:
    """A source that an earlier message named counts in full for a follow-up, and a little for any other message."""
    if search.leaning >= LEANS:
        return preference
    return Preference(
        preference.sources, preference.passages, min(preference.weight, SURE) * search.query.context_weight
    )


def _is_on_page(passage: StoredPassage) -> bool:
    may_be = "page " in passage.location or "slide " in passage.location  # far quicker than taking it apart
    return may_be and location_of(passage).unit in ("page", "slide")


def _with_headings(hit: Hit) -> str:
    """The text by which copies are told: with its headings, and without the name of its file."""
    return f"{hit.passage.context.partition(' > ')[2]} {hit.passage.text}"
