"""The Memorybot class: everything wired up from one home's settings."""

import atexit
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from memorybot.chat.state import ChatState, Resume
from memorybot.commands.documents import add_sources
from memorybot.commands.forgetting import forget_words
from memorybot.commands.lookup import find_passages
from memorybot.commands.transfer import export_history, import_history, write_file
from memorybot.config import find_home, load_settings
from memorybot.errors import UsageError
from memorybot.events import Event, Question, Steps, T, finish
from memorybot.services.migration import migrate
from memorybot.services.stores import notice_node_files, open_store
from memorybot.session import Session
from memorybot.types import OWNER, Answer, Passage
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever

    from memorybot.documents.ingestion import Report

Listener = Callable[[Event], None]


class Memorybot:
    """One home, and one store in it.

    `on_event` hears of progress, notices and each piece of an answer. `reply` answers questions, such as whether
    to send a great many tokens to a paid embedder; without it, confirmations count as yes.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        store: str | None = None,
        *,
        on_event: Listener | None = None,
        reply: Callable[[Question], str] | None = None,
    ) -> None:
        self._workspace = Workspace(load_settings(find_home(home)))
        self._store = store
        self._on_event = on_event or (lambda _: None)
        self._reply = reply
        self._state = self._new_state("never", interactive=reply is not None)
        self._is_store_open = False
        atexit.register(self.close)

    def add(self, *sources: str | os.PathLike[str]) -> "Report":
        """Add files, folders, patterns, web pages and videos. One that cannot be read is in the report's `skipped`."""
        self._open_store()
        ingestion = self._state.ingestion()
        bases = [Path.cwd(), self._workspace.settings.docs_dir]
        self._run(add_sources(self._state, ingestion, [os.fspath(source) for source in sources], bases))
        return ingestion.report

    def search(self, query: str, k: int | None = None, *, memory: bool = False) -> list[Passage]:
        """The passages, or with `memory` the excerpts of past conversations, that a first turn would retrieve."""
        if k is not None and k < 0:
            raise UsageError(f"k cannot be {k}.", "Give a whole number from 0.")
        name = self._state.store_name
        if not memory and (name == self._workspace.settings.default_store or self._workspace.stores.has(name)):
            self._open_store()
        elif not self._is_store_open:
            self._run(notice_node_files(self._state))
        return self._run(find_passages(self._state, query, k, memory=memory))

    def ask(self, question: str, *, resume: bool = False, attached: str = "") -> Answer:
        """One turn in a new conversation or, with `resume`, in the store's last one.

        `attached` is text that follows the question, and from which no fact about the user is learnt.
        """
        self._workspace.warm_up_chat()
        from memorybot.chat.turn import take_turn

        self._open_store()
        state = self._new_state("always" if resume else "never")
        try:
            return self._run(take_turn(state, question, attached))
        finally:
            state.leave_conversation()

    def import_history(self, path: str | os.PathLike[str]) -> None:
        """Take in a chat export, JSON Lines or a Node.js memorybot's folder. Nothing is taken in twice."""
        self._run(import_history(self._state, Path(os.path.expanduser(path))))

    def export_history(self, path: str | os.PathLike[str]) -> None:
        """Write all of the owner's conversations and facts as JSON Lines."""
        self._run(export_history(self._state, Path(os.path.expanduser(path))))

    def forget(self, words: str) -> None:
        """Erase every exchange and fact that holds these words, and every trace of them."""
        self._run(forget_words(self._state, words))

    def migrate(self) -> None:
        """Copy the embedded stores and memory to the servers that the settings name."""
        self._run(migrate(self._workspace))

    def doctor(self) -> bool:
        """Check the settings, models, records and indexes, and repair the indexes. Returns whether all is well."""
        from memorybot.services.doctor import examine

        return self._run(examine(self._workspace))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write the home, without its keys, to a zip or a tar file."""
        from memorybot.services.backup import back_up

        file = Path(os.path.expanduser(path))
        self._run(write_file(self._state, file, "backup.zip", lambda: back_up(self._workspace, file)))

    def as_retriever(self, k: int | None = None, *, memory: bool = False) -> "BaseRetriever":
        """`search` as a LangChain retriever."""
        from memorybot.retriever import Retriever

        return Retriever(search=lambda query: self.search(query, k, memory=memory))

    def session(self, user: str | None = None, *, interactive: bool = True) -> Session:
        """A chat with commands and dialogs: the owner's, or that of a named user, who has a memory of their own.

        A named user stays in the owner's current store, and has only the commands on their own memory.
        Without `interactive`, confirmations count as yes, and tools do not write.
        """
        if user is None:
            return Session(self._new_state("recent", interactive))
        return Session(ChatState(self._workspace, f"user:{user}", self._state.store_name, "recent", interactive))

    def close(self, *, wait: bool = True) -> None:
        """Stop background work and close the stores. What that work had left, the next start picks up."""
        atexit.unregister(self.close)
        self._workspace.close(wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_state(self, resume: Resume, interactive: bool = False) -> ChatState:
        return ChatState(self._workspace, OWNER, self._store, resume, interactive)

    def _open_store(self) -> None:
        if not self._is_store_open:
            self._run(open_store(self._state))
            self._is_store_open = True

    def _run(self, steps: Steps[T]) -> T:
        value = finish(steps, self._on_event)
        while self._state.question and self._reply:
            question, self._state.question = self._state.question, None
            if matched := self._state.dialog.match(self._reply(question)):
                for event in matched.result:
                    self._on_event(event)
        return value
