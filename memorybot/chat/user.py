"""Who is chatting, and where: their preferences, current store and current conversation."""

import threading
from collections.abc import Callable
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from memorybot.documents.names import resolve_store_name
from memorybot.types import OWNER, Conversation, Preferences
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.store import ContextStore
    from memorybot.storage.protocols import Scope
    from memorybot.storage.sql.database import Lock

Resume = Literal["never", "recent", "always"]  # when to go on with the store's last conversation


class CurrentUser:
    """A session's user. Everything is read from the memory when first needed, so that creating one is instant."""

    def __init__(
        self,
        workspace: Workspace,
        id: str,
        store: str | None,
        resume: Resume,
        lookups: bool,
        on_leave: Callable[[], None],
    ) -> None:
        self.id = id
        self.is_owner = id == OWNER
        self.has_lookups = lookups or self.is_owner  # may list, read and point at the whole store
        self._workspace = workspace
        self._on_leave = on_leave
        self._named_store = None if store is None else resolve_store_name([], store)
        self._store_name: str | None = None
        self._moves_seen: int | None = None  # of stores, when the current one had its name. None is at the start
        self._resume = resume
        self._conversation: Conversation | None = None
        self._lock: Lock | None = None
        self._choosing = threading.Lock()  # the start-up and a line that is stopped may both ask for the conversation

    @cached_property
    def preferences(self) -> Preferences:
        saved = self._workspace.memory.settings.all(self.id)
        return Preferences(**{field.name: saved[field.name] for field in fields(Preferences) if field.name in saved})

    @property
    def is_loaded(self) -> bool:
        """Whether the preferences and the store's name can be read without opening the memory."""
        return "preferences" in self.__dict__ and self._store_name is not None

    def reload_preferences(self) -> None:
        vars(self).pop("preferences", None)

    def set_preferences(self, **changes: Any) -> None:
        for name, value in changes.items():
            self._workspace.memory.settings.set(self.id, name, value)
        self.preferences = replace(self.preferences, **changes)

    @property
    def store_name(self) -> str:
        if self._store_name is None:
            if not self._named_store:
                self._moves_seen = self._workspace.memory.store_moves.count()
            name = self._named_store or self.preferences.store or self._workspace.settings.default_store
            self._store_name = self._workspace.resolve_store(name)
        return self._store_name

    @property
    def store(self) -> "ContextStore":
        return self._workspace.stores.open(self.store_name)

    @property
    def scope(self) -> "Scope":
        """The part of the memory that this user may see from the current store."""
        return self._workspace.memory.scope(self.id, self.store_name)

    @property
    def moves_seen(self) -> int:
        """How many renames and deletions of stores `store_name` takes into account."""
        return self._workspace.memory.store_moves.at_start if self._moves_seen is None else self._moves_seen

    def share_store(self, other: "CurrentUser") -> None:
        """Begin in another user's current store, whatever has become of its name since they last looked."""
        self._store_name, self._moves_seen = other.store_name, other._moves_seen

    def latest_store_name(self) -> str:
        """The current store's name after any rename, for another thread. `follow_store` takes the rename up."""
        return self._workspace.memory.store_moves.follow(self.store_name, self._moves_seen).name

    def follow_store(self) -> str:
        """Take up a rename or deletion of the current store by another session. Returns what to tell of it, if any."""
        memory, old = self._workspace.memory, self.store_name
        if self._workspace.stores.is_gone(old):
            with memory.drafts.paused():  # wait for a rename that is half done
                pass
        name, self._moves_seen, is_deleted = memory.store_moves.follow(old, self._moves_seen)
        self._store_name = name
        if self._conversation:
            self._conversation = replace(self._conversation, store=name)
        if is_deleted or name != old:
            self._workspace.stores.mark_used(name)
        if is_deleted:
            return f"The store {name} has been deleted in another session."
        return f"The store {old} has been renamed to {name}." if name != old else ""

    def switch_store(self, name: str) -> None:
        """Go to a store, which may then be created. The user has named it, so it is the one that has the name now."""
        name = self._workspace.resolve_store(name)
        self._workspace.stores.allow_anew(name)
        self._moves_seen = self._workspace.memory.store_moves.count()
        if name != self.store_name:
            self.leave_conversation()
            self._store_name, self._resume = name, "recent"
        self.set_preferences(store=name)

    @property
    def conversation(self) -> Conversation:
        """The current conversation, which is resumed or begun on first use."""
        with self._choosing:
            if self._conversation is None:
                memory = self._workspace.memory
                if self._resume != "never":
                    last = memory.last(self.id, self.store_name, only_recent=self._resume == "recent")
                    # Whoever asks for the last conversation gets it, also while it is open elsewhere.
                    if last and (self.enter_conversation(last) or self._resume == "always"):
                        self._conversation = last
                        return last
                self._conversation = memory.begin(self.id, self.store_name)
                self._lock = memory.lock_conversation(self._conversation) if self.is_owner else None
            return self._conversation

    def enter_conversation(self, conversation: Conversation) -> bool:
        """Go on with an earlier conversation. Returns False if it is open elsewhere."""
        if conversation != self._conversation:
            # A lock holds a file open, and a service has too many users for that. It has one session for each.
            lock = self._workspace.memory.lock_conversation(conversation) if self.is_owner else None
            if self.is_owner and lock is None:
                return False
            if self._conversation:  # or resuming on first use would drop the files given for its first turn
                self.leave_conversation()
            self._conversation, self._lock = conversation, lock
        return True

    def leave_conversation(self) -> None:
        """Let go of the conversation, so that the next message begins a new one."""
        if self._lock:
            self._lock.release()
        self._conversation = self._lock = None
        self._resume = "never"
        self._on_leave()
