"""The documents that one reader may see: a store's sources, and the files attached to their conversation."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice, zip_longest
from typing import Literal

from memorybot.documents.attachments import Attachment
from memorybot.documents.catalog import Catalog, SourceName
from memorybot.documents.document import Document
from memorybot.documents.store import ContextStore
from memorybot.documents.tables.prose import ProseTable, prose_tables
from memorybot.documents.tables.table import Table
from memorybot.events import Steps
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.passages import StoredPassage
from memorybot.text import short_name
from memorybot.types import Passage


class Library:
    """A view for one turn or command, which only reads. `shows` says how much of a source's path the reader sees."""

    def __init__(
        self,
        store: ContextStore,
        attachments: Sequence[Attachment] = (),
        *,
        shows: Literal["path", "name", "file name"],
    ) -> None:
        self.store = store
        self.attachments = {attachment.id: attachment for attachment in attachments}
        self._shows = shows
        self._recovered: dict[int, Table | None] = {}
        self._in_prose: dict[int, list[ProseTable]] = {}

    @cached_property
    def catalog(self) -> Catalog:
        catalog = self.store.catalog()
        if self.attachments:
            catalog = catalog.with_files({id: attachment.path for id, attachment in self.attachments.items()})
        return catalog if self._shows == "path" else catalog.without_paths

    def document(self, source: SourceName) -> Document:
        if attachment := self.attachments.get(source.id):
            return Document(source, len(attachment.passages), lambda start, stop: attachment.passages[start:stop])
        record = self.store.corpus.record
        return Document(source, record.count_of(source.id), partial(record.between, source.id))

    def tables(self, source: SourceName) -> Sequence[Table]:
        """A source's tables of rows. That of a source which was stored without it is recovered from the passages."""
        if attachment := self.attachments.get(source.id):
            return attachment.tables
        if stored := self.store.sources.tables(source.id):
            return list(map(Table.of_stored, stored))
        if source.id not in self._recovered and (document := self.document(source)).extent.unit == "row":
            from memorybot.documents.tables.recovery import recover_table

            self._recovered[source.id] = recover_table(document)
        return [table] if (table := self._recovered.get(source.id)) else []

    def prose_tables(self, source: SourceName) -> Sequence[ProseTable]:
        """The tables that stand in a source's text."""
        if source.id not in self._in_prose:
            self._in_prose[source.id] = prose_tables(self.document(source))
        return self._in_prose[source.id]

    def search(self, query: Query, limit: int, sources: Collection[SourceName] | None = None) -> Steps[list[Passage]]:
        """The best passages of these sources, or of all. Stored and attached ones alternate: their scores differ."""
        ids = None if sources is None else {source.id for source in sources}
        rankings = [self._attached(id, query, limit) for id in self.attachments if ids is None or id in ids]
        if ids is None or ids - self.attachments.keys():
            among = None if ids is None else self.store.corpus.record.ids_of(ids)
            rankings.append(self._as_seen((yield from self.store.search(query, limit, among))))
        return list(islice(filter(None, chain.from_iterable(zip_longest(*rankings))), limit))

    def rank(self, document: Document, positions: range, query: Query, limit: int) -> Steps[list[Passage]]:
        """The best passages of one part, however little they have in common with the query."""
        id = document.source.id
        if id in self.attachments:
            return self._attached(id, query, limit, positions)
        among = self.store.corpus.record.ids_of([id], positions)
        return self._as_seen((yield from self.store.search(query, limit, among, only_relevant=False)))

    def holding(self, phrase: Phrase, sources: Collection[SourceName] | None = None) -> Steps[list[StoredPassage]]:
        """Every passage that holds the phrase, in these sources or in all."""
        ids = self.catalog.by_id.keys() if sources is None else {source.id for source in sources}
        among = None if sources is None else self.store.corpus.record.ids_of(ids)
        stored = yield from self.store.corpus.holding(phrase, Scope(among=among))
        attached = (one for file in self.attachments.values() for one in file.passages if phrase.is_in(one.text))
        return [passage for passage in chain(attached, stored) if passage.parent_id in ids]

    def _attached(self, id: int, query: Query, limit: int, positions: range | None = None) -> list[Passage]:
        document, ranked = self.document(self.catalog.by_id[id]), self.attachments[id].best(query.keywords)
        wanted: Iterator[tuple[float, StoredPassage]]
        wanted = (pair for pair in ranked if positions is None or pair[1].position in positions)
        return [document.as_passage(passage, score) for score, passage in islice(wanted, limit)]

    def _as_seen(self, stored: Sequence[Passage]) -> list[Passage]:
        """Without the paths that the reader may not see, and without the stored text of a file that is attached."""
        attached = {attachment.path for attachment in self.attachments.values()}
        seen = [one for one in stored if one.source not in attached]
        if self._shows == "file name":
            return [replace(one, source=short_name(one.source), name="") for one in seen]
        return seen if self._shows == "path" else [replace(one, source=one.name) for one in seen]
