"""The store API: records and indexes for programs, on whichever back ends the home's settings name."""

import json
import os
import re
import threading
import uuid
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, message_to_dict, messages_from_dict

from memorybot.config import VARIABLES, find_home, load_settings, make_private_folder
from memorybot.errors import StoreError, UsageError
from memorybot.storage.backends import Backends
from memorybot.storage.indexes.remote import hashed_name
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import KeywordIndex, Scope, Vectors
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.conversations import ConversationRecord
from memorybot.storage.sql.database import NO_LIMIT, Database
from memorybot.storage.sql.documents import DocumentRecord, SourceEntry
from memorybot.storage.sql.passages import PassageRecord, StoredPassage
from memorybot.storage.sql.vectors import VectorRecord
from memorybot.text import storable
from memorybot.types import Conversation, Message, Piece

Home = str | os.PathLike[str] | None

_EMBEDDER = "the program's"
_AS_JSON = "json"  # the speaker of a message that is more than a human's or an AI's text


class VectorStore:
    """Documents, found by meaning with any LangChain `Embeddings`."""

    def __init__(self, table_name: str, embedding_func: Embeddings, *, home: Home = None) -> None:
        self._table = _open("vectors", table_name, home)
        backends, self._database = self._table.backends, self._table.database
        self._embeddings = embedding_func
        self._index = backends.vector_index(self._database)
        self._lock = threading.Lock()

    def insert(self, documents: Iterable[str | Document]) -> int:
        """Returns how many went in. Blank ones do not."""
        if pieces := _pieces(documents):
            vectors = self._checked(self._embeddings.embed_documents([piece.text for piece in pieces]), len(pieces))
            DocumentRecord(self._database).add_embedded(_new_source(), pieces, _EMBEDDER, vectors)
        return len(pieces)

    def search(self, query: str, k: int = 10) -> list[Document]:
        vector = self._checked([self._embeddings.embed_query(query)], 1)[0]
        with self._lock:
            list(self._index.catch_up(SqlChangeLog(self._database, "vector")))
            found = PassageRecord(self._database).fetch(self._index.nearest(vector, Scope(), k) if k > 0 else ())
        return _documents(sorted(found, key=lambda one: -float(np.frombuffer(one.vector or b"", "<f4") @ vector)))

    def _checked(self, rows: Sequence[Sequence[float]], wanted: int) -> Vectors:
        vectors, size = np.array(rows, np.float32), VectorRecord(self._database).dimensions()
        if vectors.ndim != 2 or len(vectors) != wanted or not np.isfinite(vectors).all():
            raise StoreError("The embedding function did not give one vector for each text.", "Check that function.")
        if size not in (0, vectors.shape[1]):
            raise StoreError(
                f"The table holds vectors of {size} dimensions, not {vectors.shape[1]}.",
                "Use the embedding function that filled it, or another table.",
            )
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), np.float32)


class ScalarStore:
    """Documents, found by their words with BM25. With a `client`, the index is on that client's server."""

    def __init__(self, index_name: str, client: Any = None, *, home: Home = None) -> None:
        self._table = _open("keywords", index_name, home)
        backends, self._database = self._table.backends, self._table.database
        self._lock = threading.Lock()
        self._index: KeywordIndex
        if client is None:
            self._index = backends.keyword_index(self._database)
        else:
            from memorybot.storage.indexes.elastic import Elastic, ElasticIndex

            self._index = ElasticIndex(Elastic("http://the-client", client), self._database)

    def insert(self, documents: Iterable[str | Document]) -> int:
        """Returns how many went in. Blank ones do not."""
        if pieces := _pieces(documents):
            DocumentRecord(self._database).replace(_new_source(), pieces)
        return len(pieces)

    def search(self, query: str, k: int = 10) -> list[Document]:
        with self._lock:
            list(self._index.catch_up(SqlChangeLog(self._database, "text")))
            scores = self._index.best(dict.fromkeys(terms(storable(query)), 1.0), Scope(), max(k, 0))
        return _documents(sorted(PassageRecord(self._database).fetch(scores), key=lambda one: -scores[one.id]))


class MemoryStore:
    """The questions and answers of one session. `memory` is the same as a LangChain chat message history."""

    def __init__(self, table_name: str, session_id: str, *, home: Home = None) -> None:
        self.memory = _History(table_name, str(session_id), home)

    def add_history(self, messages: Iterable[Mapping[str, str | None]]) -> None:
        new: list[BaseMessage] = []
        for pair in messages:
            if not isinstance(pair, Mapping) or not {"question", "answer"} & pair.keys():
                raise UsageError("An entry has no question or answer.", 'Give [{"question": ..., "answer": ...}].')
            sides = ((HumanMessage, pair.get("question")), (AIMessage, pair.get("answer")))
            new += [kind(text) for kind, text in sides if text is not None]
        self.memory.add_messages(new)

    def get_history(self) -> list[tuple[str | None, str | None]]:
        """A question that has no answer is paired with None, and so is an answer that has no question."""
        pairs: list[tuple[str | None, str | None]] = []
        for message in self.memory.messages:
            if isinstance(message, HumanMessage):
                pairs.append((str(message.text), None))
            elif isinstance(message, AIMessage) and not message.tool_calls:
                pairs.append((pairs.pop()[0] if pairs and pairs[-1][1] is None else None, str(message.text)))
        return pairs


class _History(BaseChatMessageHistory):
    def __init__(self, table_name: str, session_id: str, home: Home) -> None:
        self._table = _open("history", table_name, home)
        self._record = ConversationRecord(self._table.database)
        self._conversation = Conversation("", hashed_name(session_id), "")  # an id of any length and characters

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        return list(map(_from_record, self._record.last_messages(self._conversation, NO_LIMIT)))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        if messages:
            self._record.append(self._conversation, list(map(_for_record, messages)))

    def clear(self) -> None:
        self._record.erase(self._conversation.user)
        self._table.database.scrub()


@dataclass(eq=False)
class _Table:
    backends: Backends
    database: Database


# Programs keep an object for each session. They share connections, which close with the last of them.
_backends: weakref.WeakValueDictionary[object, Backends] = weakref.WeakValueDictionary()
_tables: weakref.WeakValueDictionary[object, _Table] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def _open(kind: str, name: str, home: Home) -> _Table:
    if not isinstance(name, str) or not name:
        raise UsageError(f"{name!r} is no name for a table.", "Give a text that is not empty.")
    settings = load_settings(make_private_folder(find_home(home)))
    place = (settings.home, *map(settings.values.get, VARIABLES))
    # Any text can be a name: this is safe as a folder, also where letter case does not count.
    safe_name = f"{kind}-{re.sub(r'[^A-Za-z0-9]', '_', name)[:30]}-{hashed_name(name)[:12]}"
    with _opening:
        if not (backends := _backends.get(place)):
            backends = _backends[place] = Backends(settings)
            weakref.finalize(backends, backends.records.close)
        if not (table := _tables.get((place, safe_name))):
            table = _tables[place, safe_name] = _Table(backends, backends.records.open("table", safe_name))
            weakref.finalize(table, table.database.close)
    return table


def _new_source() -> SourceEntry:
    return SourceEntry(uuid.uuid4().hex, "")


def _pieces(documents: Iterable[str | Document]) -> list[Piece]:
    """A document's id and metadata go where a passage has its location."""
    pieces = []
    for given in [documents] if isinstance(documents, str | Document) else documents:
        if not isinstance(given, str | Document):
            raise UsageError(f"A {type(given).__name__} cannot be inserted.", "Give strings or LangChain Documents.")
        document = Document(given) if isinstance(given, str) else given
        if (text := storable(document.page_content)).strip():
            pieces.append(Piece(text, "", json.dumps({"id": document.id, "metadata": document.metadata}, default=str)))
    return pieces


def _documents(found: Iterable[StoredPassage]) -> list[Document]:
    return [Document(one.text, **json.loads(one.location)) for one in found]


def _for_record(message: BaseMessage) -> Message:
    now, text = datetime.now().astimezone(), message.content
    if isinstance(text, str) and text == storable(text) and message in (HumanMessage(text), AIMessage(text)):
        return Message("user" if message.type == "human" else "assistant", text, now)
    return Message("assistant", json.dumps(message_to_dict(message), default=str), now, _AS_JSON)


def _from_record(message: Message) -> BaseMessage:
    if message.speaker == _AS_JSON:
        return messages_from_dict([json.loads(message.text)])[0]
    return HumanMessage(message.text) if message.role == "user" else AIMessage(message.text)
