"""The Memorybot class: everything wired up from one home's settings."""

import atexit
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from memorybot.chat.state import SessionState
from memorybot.chat.upkeep import catch_up, is_due
from memorybot.chat.upkeep_failures import FailedRuns
from memorybot.chat.user import Resume
from memorybot.config import find_home, load_settings
from memorybot.dialog import Dialog
from memorybot.errors import UsageError
from memorybot.events import Answered, Event, Notice, Question, Steps, T, finish
from memorybot.services.facts import fact_histories
from memorybot.services.followed_history import follow_history, take_up_histories, unfollow_history
from memorybot.services.following import follow_folders, followed, offer_to_follow
from memorybot.services.history import export_history, import_history
from memorybot.services.migration import migrate
from memorybot.services.node_import import import_copied_files
from memorybot.services.providers import borrow_model
from memorybot.services.search import SearchOptions, find_passages, open_library
from memorybot.services.sources import add_sources, remove_sources
from memorybot.services.stores import existing_store, open_store
from memorybot.services.syncing import refresh, sync_store
from memorybot.services.warm_up import index_last_exchange, start_loading_models
from memorybot.types import OWNER, Answer, Fact, Passage
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever

    from memorybot.documents.ingestion import Report
    from memorybot.documents.library import Library
    from memorybot.services.lookups.list_sources import SourceListing
    from memorybot.session import Session

Listener = Callable[[Event], None]


class Memorybot:
    """One home, and one store in it.

    `on_event` hears of progress, notices and each piece of an answer. `reply` answers questions, such as whether
    to send a great many tokens to a paid embedder; without it, confirmations count as yes.
    `one_shot` is for a program that asks or searches once: its first search is quicker, and later ones are slower.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        store: str | None = None,
        *,
        on_event: Listener | None = None,
        reply: Callable[[Question], str] | None = None,
        one_shot: bool = False,
    ) -> None:
        self._workspace = Workspace(load_settings(find_home(home)), one_shot=one_shot)
        self._store = store
        self._on_event = on_event or (lambda _: None)
        self._reply = reply
        self._user = self._new_state("never").user
        self._dialog = Dialog(interactive=reply is not None)
        self._is_store_open = False
        self._has_taken_up_histories = False
        atexit.register(self.close)

    def add(self, *sources: str | os.PathLike[str], follow: bool | Literal["ask"] = False) -> "Report":
        """Add files, folders, patterns, web pages and videos. One that cannot be read is in the report's `skipped`.

        With `follow`, the sources are folders, and the store stays current with them. "ask" leaves that to `reply`.
        """
        self._open_store()
        what = self._workspace, self._store_name(), [os.fspath(one) for one in sources], self._bases(), self._dialog
        report = self._run(follow_folders(*what) if follow and follow != "ask" else add_sources(*what))
        if follow == "ask":
            self._run(offer_to_follow(*what))
        return report

    def sync(self) -> "Report":
        """Take up every change in the store's files, also in those added as copies, and embed all that is waiting."""
        self._check_store()
        return self._run(sync_store(self._workspace, self._store_name(), self._dialog))

    def remove(self, source: str | os.PathLike[str]) -> None:
        """Take out the sources that a path, name, address, folder or pattern means. A folder is no longer followed."""
        self._check_store()
        self._open_store()
        name = os.fspath(source)
        self._run(remove_sources(self._workspace, self._store_name(), name, self._bases(), self._dialog))

    def folders(self) -> list[Path]:
        """The folders that the store follows."""
        self._check_store()
        return [folder.path for folder in followed(self._workspace, self._store_name())]

    def search(
        self,
        query: str,
        k: int | None = None,
        *,
        memory: bool = False,
        source: str = "",
        exact: bool = False,
        since: str | date = "",
        until: str | date = "",
    ) -> list[Passage]:
        """The passages, or with `memory` the excerpts of past conversations, that a first turn would retrieve.

        `source` narrows it to a file, folder or pattern, and `since` and `until` to the conversations of those days.
        With `exact`, the query is a phrase.
        """
        memory = memory or bool(since or until)
        if k is not None and k < 0:
            raise UsageError(f"k cannot be {k}.", "Give a whole number from 0.")
        name = self._store_name()
        if not memory and (name == self._workspace.settings.default_store or self._workspace.stores.has(name)):
            self._open_store()
        elif not self._is_store_open:
            self._run(import_copied_files(self._workspace, name))
        if memory:
            self._take_up_histories()
        if k is None:
            k = self._user.preferences.conversations if memory else self._user.preferences.passages
        options = SearchOptions(memory, source, exact, str(since or ""), str(until or ""))
        return self._run(find_passages(self._workspace, OWNER, name, query, k, options, self._library))

    def sources(self, pattern: str = "") -> list["SourceListing"]:
        """The store's sources, or those that a name, a folder or a pattern means."""
        from memorybot.services.lookups.list_sources import listings

        return listings(self._existing_library(), pattern)

    def read(self, source: str, part: str | int = "") -> list[Passage]:
        """A source's text in its own order, or one part: pages, lines or rows such as "12-14", or a heading."""
        from memorybot.services.reading import read_source

        library = self._existing_library()
        return self._run(read_source(self._workspace, OWNER, library, _stored_name(library, source), str(part)))

    def summarize(self, source: str) -> Answer | None:
        """Summarise all of a source, in a new conversation. None if `reply` declines a long one."""
        from memorybot.chat.summarizing import summarize

        name, events = _stored_name(self._existing_library(), source), list[Event]()
        state = self._new_state("never")
        state.follow_store()
        state.dialog = self._dialog
        try:
            self._run(summarize(state, name), events.append)
        finally:
            state.user.leave_conversation()
        return next((event.answer for event in events if isinstance(event, Answered)), None)

    def ask(
        self,
        question: str,
        *,
        resume: bool = False,
        attached: str = "",
        files: Sequence[str | os.PathLike[str] | bytes] = (),
        docs: bool = True,
        memory: bool = True,
        save: bool = True,
        model: str = "",
        marks: bool = True,
    ) -> Answer:
        """One turn in a new conversation or, with `resume`, in the store's last one.

        `attached` is text that follows the question, and from which no fact about the user is learnt.
        `files` are read for this conversation, and not added to the store. Each is a path, or a file's bytes.
        Without `docs` the store is not searched, without `memory` nothing is recalled and no fact or note is sent,
        and without `save` the exchange is not kept. `model` answers this turn alone, and is named as for /model.
        Without `marks`, the answer and its events have no citation marks.
        """
        with self._with_model(model) if model else nullcontext(self) as bot:
            start_loading_models(workspace := bot._workspace, embedder=docs or memory)
            from memorybot.chat.one_question import answer_once, may_point_at_store

            state = bot._new_state("always" if resume else "never")
            state.follow_store()
            state.restrict(docs=docs, memory=memory, save=save)
            files = [files] if isinstance(files, str | os.PathLike | bytes) else files
            recalls = state.user.preferences.conversations
            with workspace.alongside(index_last_exchange(workspace)) if recalls else nullcontext() as indexing:
                if docs or may_point_at_store(question, files) or bot._is_store_new():
                    bot._refresh_store()
                if indexing:
                    bot._run(indexing)
            if memory:
                bot._take_up_histories()
            return bot._run(answer_once(state, question, attached, files, marks))

    def remember(self, text: str, *, instruction: bool = False) -> Fact | None:
        """Keep a fact about the owner, or an `instruction` for every answer. None if it is known already."""
        from memorybot.commands.facts import remember_fact

        self._check_store()
        return self._run(remember_fact(self._workspace, OWNER, self._store_name(), text, instruction))

    def facts(self) -> list[Fact]:
        """The facts and instructions that hold now, as far as they can be seen from this store."""
        self._check_store()
        return [history[-1] for history in fact_histories(self._workspace, OWNER, self._store_name())]

    def import_history(self, path: str | os.PathLike[str], *, follow: bool = False) -> None:
        """Take in exports, transcripts, JSON Lines or a Node.js memorybot's folder. Nothing is taken in twice.

        With `follow`, what is new there is taken up at each start.
        """
        take_in = follow_history if follow else import_history
        self._run(take_in(self._workspace, self._store_name(), Path(os.path.expanduser(path)), self._dialog))

    def followed_histories(self) -> dict[Path, str]:
        """The histories that the home follows, each with the store that it goes to."""
        return {history.path: history.store for history in self._workspace.memory.histories.all()}

    def unfollow_history(self, path: str | os.PathLike[str]) -> None:
        """Stop following the histories at or under a path. Their conversations stay."""
        self._run(unfollow_history(self._workspace, Path(os.path.expanduser(path))))

    def learn(self) -> None:
        """Learn facts from the imported conversations that it has not read yet, after confirming the tokens."""
        from memorybot.chat.learning import learn_from_imports

        self._run(learn_from_imports(self._workspace, self._dialog))

    def is_upkeep_due(self) -> bool:
        """Whether `upkeep` has anything to do."""
        return is_due(self._workspace, OWNER)

    def upkeep(self) -> None:
        """Do now what a chat does in the background: take summaries, facts and notes from what is due."""
        self._run(catch_up(self._workspace, OWNER))

    def take_upkeep_warning(self) -> str:
        """A warning if `upkeep` keeps failing, given once until it has worked again. Otherwise an empty text."""
        return FailedRuns(self._workspace.memory.settings, OWNER).take_warning()

    def export_history(self, path: str | os.PathLike[str]) -> None:
        """Write all of the owner's conversations and facts as JSON Lines."""
        self._run(export_history(self._workspace, Path(os.path.expanduser(path)), self._dialog))

    def forget(self, words: str) -> None:
        """Erase every exchange and fact that holds these words, and every trace of them."""
        from memorybot.services.forgetting import forget_words

        self._run(forget_words(self._workspace, OWNER, words, self._dialog))

    def migrate(self) -> None:
        """Copy the embedded stores and memory to the servers that the settings name."""
        self._run(migrate(self._workspace))

    def doctor(self) -> bool:
        """Check the settings, models, records and indexes, and repair the indexes. Returns whether all is well."""
        from memorybot.services.doctor import diagnose

        return self._run(diagnose(self._workspace))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write the home, without its keys, to a zip or a tar file."""
        from memorybot.services.backup import back_up

        self._run(back_up(self._workspace, Path(os.path.expanduser(path)), self._dialog))

    def as_retriever(self, k: int | None = None, *, memory: bool = False) -> "BaseRetriever":
        """`search` as a LangChain retriever."""
        from memorybot.retriever import Retriever

        return Retriever(search=lambda query: self.search(query, k, memory=memory))

    def session(self, user: str | None = None, *, interactive: bool = True, lookups: bool = False) -> "Session":
        """A chat with commands and dialogs: the owner's, or that of a named user, who has a memory of their own.

        A named user stays in the owner's current store, and has only the commands on their own memory.
        Without `interactive`, confirmations count as yes, and tools do not write.
        `lookups` gives a named user lookups and pointing, and so lets them list and read the whole store.
        """
        from memorybot.session import Session

        if user is None:
            return Session(self._new_state("recent", interactive))
        state = SessionState(self._workspace, f"user:{user}", None, "recent", interactive, lookups)
        state.user.share_store(self._user)
        return Session(state)

    def close(self, *, wait: bool = True) -> None:
        """Stop background work and close the stores. What that work had left, the next start picks up."""
        atexit.unregister(self.close)
        self._workspace.close(wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_state(self, resume: Resume, interactive: bool = False) -> SessionState:
        return SessionState(self._workspace, OWNER, self._store, resume, interactive)

    def _store_name(self) -> str:
        """The store's name, after any rename in another session."""
        if news := self._user.follow_store():
            self._on_event(Notice(news))
        return self._user.store_name

    def _with_model(self, name: str) -> "Memorybot":
        """This home and store opened once more, so that this bot's sessions and upkeep keep their model."""
        store = self._store and self._store_name()
        if store:
            self._workspace.stores.check_not_gone(store)
        home = self._workspace.settings.home
        other = Memorybot(home, store, on_event=self._on_event, reply=self._reply, one_shot=True)
        try:
            borrow_model(other._workspace, self._workspace, name)
        except BaseException:
            other.close()
            raise
        return other

    def _library(self) -> "Library":
        return open_library(self._workspace, OWNER, self._store_name())

    def _existing_library(self) -> "Library":
        self._check_store()
        self._open_store()
        return self._library()

    def _check_store(self) -> None:
        """Raise if there is no such store. Only adding and asking create one, but for the default one."""
        _ = self._workspace.memory  # so that a home of a newer format is refused before any store changes
        if self._store_name() != self._workspace.settings.default_store:
            existing_store(self._workspace, self._store_name())

    def _bases(self) -> list[Path]:
        """Where a relative path is looked for."""
        return [Path.cwd(), self._workspace.settings.docs_dir]

    def _is_store_new(self) -> bool:
        name = self._store_name()
        return name != self._workspace.settings.default_store and not self._workspace.stores.has(name)

    def _refresh_store(self) -> None:
        if self._is_store_open:
            self._run(refresh(self._workspace, self._store_name()))
        self._open_store()

    def _take_up_histories(self) -> None:
        if not self._has_taken_up_histories:
            self._run(take_up_histories(self._workspace))
            self._has_taken_up_histories = True

    def _open_store(self) -> None:
        if not self._is_store_open:
            self._run(open_store(self._workspace, self._store_name()))
            self._is_store_open = True

    def _run(self, steps: Steps[T], watch: Callable[[Event], object] = lambda _: None) -> T:
        """Run work to its end, and then whatever follows from the replies to its questions."""

        def hear(event: Event) -> None:
            watch(event)
            self._on_event(event)

        value = finish(steps, hear)
        while self._reply and (question := self._dialog.question):
            self._dialog.question = None  # `reply` may call this bot, or raise: it must not be asked again then
            for event in self._dialog.reply(self._reply(question)) or ():
                hear(event)
        return value


def _stored_name(library: "Library", name: str) -> str:
    """The name, or the path that it means from the current folder if the store has that very file."""
    path = os.path.realpath(os.path.expanduser(name))
    is_named = any(source.name == name for source in library.catalog.named(name))
    return path if not is_named and any(source.key == path for source in library.catalog.named(path)) else name
