"""One context store."""

from collections.abc import Callable
from pathlib import Path

from memorybot.events import Steps
from memorybot.models.providers import Models
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.embedding import Query
from memorybot.stores.database import Database
from memorybot.stores.documents import DocumentRecord
from memorybot.stores.protocols import Scope
from memorybot.types import Passage

_CANDIDATES = 100


class ContextStore:
    def __init__(self, folder: Path, models: Callable[[], Models]) -> None:
        self.name = folder.name
        self.database = Database(folder)
        self.sources = DocumentRecord(self.database)
        self.corpus = Corpus(self.database, f"The store {self.name}", models)

    def search(self, query: Query, limit: int) -> Steps[list[Passage]]:
        if limit == 0:
            return []
        hits = (yield from self.corpus.search(query, Scope(), max(_CANDIDATES, 2 * limit)))[:limit]
        keys = self.sources.keys({hit.passage.parent_id for hit in hits})
        return [
            Passage(hit.passage.id, hit.passage.text, key, hit.passage.location, hit.score)
            for hit in hits
            if (key := keys.get(hit.passage.parent_id))
        ]

    def size_on_disk(self) -> int:
        return sum(path.stat().st_size for path in self.database.folder.rglob("*") if path.is_file())
