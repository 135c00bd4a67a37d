"""Where one user stands: their store, conversation, preferences and open question."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from memorybot.chat.upkeep import Upkeep
from memorybot.dialog import Context, Matcher
from memorybot.documents.names import resolve_store_name
from memorybot.errors import StoreError
from memorybot.events import Event, Events, Notice, Question, Result, Steps
from memorybot.text import short_name
from memorybot.types import OWNER, Conversation, Passage, Preferences, Usage
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.chat.prompt import Prompt
    from memorybot.documents.ingestion import Ingestion
    from memorybot.documents.store import ContextStore
    from memorybot.retrieval.query import Query
    from memorybot.storage.protocols import Scope
    from memorybot.storage.sql.database import Lock

YES_OR_NO = r"(?:(y|yes)|n|no)[.!]?"  # its group is set for a yes
_RECENT_ACTIONS = 3

Resume = Literal["never", "recent", "always"]


class ChatState:
    def __init__(self, workspace: Workspace, user: str, store: str | None, resume: Resume, interactive: bool) -> None:
        self.workspace = workspace
        self.user = user
        self.is_owner = user == OWNER
        self.interactive = interactive  # somebody is there to confirm things
        self.dialog = Context()  # its own, so that only the session that was asked can confirm
        self.question: Question | None = None
        self.reply = ""  # the line that answered it
        self.if_dropped = ""  # goes to the actions if the question gets no answer
        self.actions: list[str] = []  # what tools did in this conversation, the newest first
        self.last_prompt: Prompt | None = None
        self.erasure_before_prompt = ""
        self.last_usage: Usage | None = None
        self.unanswered = ""  # the last message, if no answer to it was recorded
        self.upkeep = Upkeep(workspace, user)
        self._named_store = None if store is None else resolve_store_name([], store)
        self._store_name: str | None = None
        self._resume = resume
        self._conversation: Conversation | None = None
        self._claim: Lock | None = None

    @cached_property
    def preferences(self) -> Preferences:
        saved = self.workspace.memory.settings.all(self.user)
        return Preferences(**{field.name: saved[field.name] for field in fields(Preferences) if field.name in saved})

    @property
    def is_loaded(self) -> bool:
        """Whether the preferences and the store's name can be read without opening the memory."""
        return "preferences" in self.__dict__ and self._store_name is not None

    def reread_preferences(self) -> None:
        vars(self).pop("preferences", None)

    def prefer(self, **changes: Any) -> None:
        for name, value in changes.items():
            self.workspace.memory.settings.set(self.user, name, value)
        self.preferences = replace(self.preferences, **changes)

    @property
    def store_name(self) -> str:
        if self._store_name is None:
            name = self._named_store or self.preferences.store or self.workspace.settings.default_store
            self._store_name = self.workspace.resolve_store(name)
        return self._store_name

    @property
    def store(self) -> "ContextStore":
        return self.workspace.stores.open(self.store_name)

    @property
    def scope(self) -> "Scope":
        return self.workspace.memory.scope(self.user, self.store_name)

    def search_documents(self, query: "Query", limit: int) -> Steps[list[Passage]]:
        """Only the owner sees where on this machine a file is."""
        name, workspace = self.store_name, self.workspace
        if not (self.is_owner or name == workspace.settings.default_store or workspace.stores.has(name)):
            raise StoreError(f"There is no store {name}.", "Create it, or start the service on another.")
        found = yield from self.store.search(query, limit)
        return found if self.is_owner else [replace(one, source=short_name(one.source)) for one in found]

    def note_action(self, report: str) -> None:
        self.actions = [report, *(action for action in self.actions if action != report)][:_RECENT_ACTIONS]

    def ingestion(self) -> "Ingestion":
        from memorybot.documents.ingestion import Ingestion

        return Ingestion(self.store, self.workspace.settings)

    def create_store(self) -> Events:
        """Create the current store if it is new, and say what that means for recall."""
        stores, name = self.workspace.stores, self.store_name
        if not stores.has(name):
            stores.open(name)
            if name in self.workspace.memory.private_stores(self.user):
                yield Notice(f"Created the store {name}. It is private, as the last of that name was.")
            elif name != self.workspace.settings.default_store:
                yield Notice(
                    f"Created the store {name}. Other stores can recall its conversations; /private walls it off."
                )

    def switch_store(self, name: str) -> None:
        name = self.workspace.resolve_store(name)
        if name != self.store_name:
            self.leave_conversation()
            self._store_name, self._resume = name, "recent"
        self.prefer(store=name)

    @property
    def conversation(self) -> Conversation:
        if self._conversation is None:
            memory = self.workspace.memory
            if self._resume != "never":
                last = memory.last(self.user, self.store_name, only_recent=self._resume == "recent")
                # Whoever asks for the last conversation gets it, also while it is open elsewhere.
                if last and (self.enter(last) or self._resume == "always"):
                    self._conversation = last
                    return last
            self._conversation = memory.begin(self.user, self.store_name)
            self._claim = memory.claim(self._conversation) if self.is_owner else None
        return self._conversation

    def enter(self, conversation: Conversation) -> bool:
        """Go on with an earlier conversation, unless it is open elsewhere."""
        if conversation != self._conversation:
            # A claim holds a file open, and a service has too many users for that. It has one session for each.
            claim = self.workspace.memory.claim(conversation) if self.is_owner else None
            if self.is_owner and claim is None:
                return False
            self.leave_conversation()
            self._conversation, self._claim = conversation, claim
        return True

    def leave_conversation(self) -> None:
        """The next message begins a new conversation."""
        if self._claim:
            self._claim.release()
        self._conversation = self._claim = None
        self._resume = "never"
        self.unanswered, self.actions = "", []

    def ask(
        self, question: Question, matcher: Matcher, then: Callable[[Any], Iterable[Event]], if_dropped: str = ""
    ) -> Question:
        """Wait for a reply. The caller yields the question; the session yields what `then` returns."""
        self.dialog.set(matcher, then)
        self.question, self.if_dropped = question, if_dropped
        return question

    def drop_question(self) -> None:
        if self.if_dropped:
            self.note_action(self.if_dropped)
        self.question, self.if_dropped = None, ""
        self.dialog.clear()

    def confirm(self, text: str, action: Callable[[], Events], declined: str = "Nothing was changed.") -> Events:
        if not self.interactive:
            yield Notice(f"{text} Yes: nobody is there to ask.")
            yield from action()
            return
        yield self.ask(Question(text, ("yes", "no")), YES_OR_NO, lambda yes: action() if yes[1] else [Result(declined)])
