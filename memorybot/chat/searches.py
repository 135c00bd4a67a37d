"""A turn's two searches, of the documents and of the memory, and what their results depend on."""

from collections.abc import Callable, Sequence
from datetime import date

from memorybot.chat.last_turn import Retrieved
from memorybot.chat.state import SessionState
from memorybot.documents.library import Library
from memorybot.events import Steps
from memorybot.memory.recall import Excerpt
from memorybot.retrieval.query import Query
from memorybot.services.search import recall_conversations, search_documents
from memorybot.types import Passage

# Fits the window beside these passages, or beside their whole share. Returns the ids of the messages that are sent.
FitWindow = Callable[[Sequence[Passage] | None], set[int]]


class Searches:
    """The searches for one query."""

    def __init__(self, state: SessionState, library: Library, query: Query, fit_window: FitWindow) -> None:
        self._workspace, self._user, self._last_turn = state.workspace, state.user, state.last_turn
        self._library = library
        self._query = query
        self._fit_window = fit_window

    def run(self) -> Steps[Retrieved]:
        """Search, unless that was done while the message was typed.

        Recall leaves out the window. So both searches run at once only if the passages cannot shorten the window.
        """
        if retrieved := self._done_ahead():
            return retrieved
        preferences, corpus, memory = self._user.preferences, self._library.store.corpus, self._workspace.memory.corpus
        searches_both = preferences.passages and preferences.conversations and corpus.is_used() and memory.is_used()
        if searches_both and not self._query.is_wordless and (sent := self._fit_window(None)) == self._fit_window(()):
            yield from corpus.embedding.can_embed(self._query)  # once, for both
            with self._workspace.alongside(self._recall(sent)) as recalling:
                return Retrieved((yield from self._documents()), (yield from recalling), sent)
        return (yield from self._one_by_one())

    def run_ahead(self) -> Steps[bool]:
        """Search, and keep the results for the turn. False if a record changed meanwhile, which voids them."""
        if self._done_ahead():
            return True
        inputs = self._inputs()
        self._last_turn.retrieved_ahead = (yield from self._one_by_one())._replace(inputs=inputs)
        return inputs == self._inputs()

    def _one_by_one(self) -> Steps[Retrieved]:
        documents = yield from self._documents()
        sent = self._fit_window(documents)
        return Retrieved(documents, (yield from self._recall(sent)), sent)

    def _documents(self) -> Steps[list[Passage]]:
        return search_documents(self._library, self._query, self._user.preferences.passages)

    def _recall(self, sent: set[int]) -> Steps[list[Excerpt]]:
        user, limit = self._user, self._user.preferences.conversations
        return recall_conversations(self._workspace, user.scope, user.store_name, self._query, limit, sent)

    def _done_ahead(self) -> Retrieved | None:
        """What was retrieved ahead, if searching now would give the same."""
        ahead = self._last_turn.retrieved_ahead
        if ahead and (ahead.inputs != self._inputs() or ahead.sent != self._fit_window(ahead.documents)):
            self._last_turn.retrieved_ahead = None
        return self._last_turn.retrieved_ahead

    def _inputs(self) -> tuple[object, ...]:
        """All that the results depend on, but for the window. The records hold the rest, such as what is private."""
        workspace, library, settings = self._workspace, self._library, self._workspace.settings
        versions = library.store.database.version(), workspace.memory.database.version()
        budget = workspace.models.prompt_budget(settings.max_answer_tokens)
        return self._query, versions, library.attachments, self._user.preferences, settings, budget, date.today()
