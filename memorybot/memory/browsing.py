"""Looks through past conversations for the lookup `recall`: ranked, by period, or around one message."""

from collections.abc import Sequence
from dataclasses import replace

from memorybot.events import Steps
from memorybot.memory.excerpts import without_marks
from memorybot.memory.memory import Memory
from memorybot.memory.recall import Excerpt, excerpt_of, rank_excerpts
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.browsing import ConversationSpan, MessageBrowser, MessageFilter
from memorybot.storage.sql.timeline import Timeline
from memorybot.types import Message


class PastConversations:
    """The past that one user may see from one store. It only reads."""

    def __init__(self, memory: Memory, user: str, store: str) -> None:
        self._memory, self._user, self._store = memory, user, store
        self._corpus = memory.corpus
        self._timeline = Timeline(memory.database)
        self._browser = MessageBrowser(memory.database)

    @property
    def scope(self) -> Scope:
        """As it is now, since another session may rename a private store during a lookup."""
        return self._memory.scope(self._user, self._store)

    def narrowed(self, wanted: MessageFilter) -> Scope:
        """The scope of a search that sees only these messages."""
        if wanted == MessageFilter():
            return self.scope
        return replace(self.scope, among=self._browser.passage_ids(self.scope, wanted))

    def ranked(self, query: Query, wanted: MessageFilter) -> Steps[list[Excerpt]]:
        found = yield from rank_excerpts(self._corpus, self._timeline, query, self.narrowed(wanted), self._store)
        return self._memory.within_walls(found, self._user, self._store)

    def holding(self, phrase: Phrase, wanted: MessageFilter) -> Steps[list[Excerpt]]:
        """Every excerpt that holds a phrase."""
        visible = self._browser.passage_ids(self.scope, wanted)
        found = [one for one in (yield from self._corpus.holding(phrase, self.scope)) if one.id in visible]
        places = self._timeline.metadata({one.parent_id for one in found})
        return [
            excerpt_of(one.id, one.text, places[one.parent_id], 0, self._store)
            for one in found
            if one.parent_id in places
        ]

    def conversations(self, wanted: MessageFilter) -> list[ConversationSpan]:
        return self._browser.conversations(self.scope, wanted)

    def first_messages(self, conversation: int, wanted: MessageFilter, limit: int) -> list[Excerpt]:
        return self._whole(self._browser.first_messages(conversation, self.scope, wanted, limit))

    def around(self, id: int, reach: int) -> list[Excerpt]:
        """An excerpt's message and those within reach of it, whole and the nearest first."""
        return self._whole(self._browser.around(id, self.scope, reach))

    def _whole(self, messages: Sequence[tuple[int, Message]]) -> list[Excerpt]:
        places = self._timeline.metadata([message.id for _, message in messages])
        return [
            excerpt_of(id, without_marks(message), places[message.id], 0, self._store)
            for id, message in messages
            if message.id in places
        ]
