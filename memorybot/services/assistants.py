"""What another assistant may do with the owner's memory: look things up behind the walls, and add a fact."""

import json
from dataclasses import replace
from functools import cached_property

from memorybot.documents.names import resolve_store_name
from memorybot.errors import StoreGoneError, UsageError
from memorybot.events import Events, Steps
from memorybot.memory.fact_histories import key_for, repeated_by
from memorybot.memory.facts import told_fact
from memorybot.models.tokens import estimate
from memorybot.redaction import without_keys
from memorybot.retrieval.query import Query
from memorybot.services.facts import fact_histories
from memorybot.services.followed_history import take_up_histories
from memorybot.services.lookups.context import LookupContext, LookupResult
from memorybot.services.lookups.registry import ON_MEMORY, Lookup
from memorybot.services.search import open_library
from memorybot.services.stores import open_store
from memorybot.text import one_line, some_of, storable
from memorybot.types import OWNER, Fact
from memorybot.workspace import Workspace

# Claude Code takes 25,000 of its own tokens, and 50,000 characters. An estimated token is at most four characters.
_RESULT_TOKENS = 11_500
_ORIGIN_CHARACTERS = 40


class _EstimatingContext(LookupContext):
    """Sizes a result by the estimate, which errs on the high side, since the client's tokeniser is not known."""

    def count(self, text: str) -> int:
        return estimate(text)


class Assistant:
    """Another assistant's access. It reaches a private store only if the user `named` that one for it.

    The walls are read at each call, so /private counts at once.
    """

    def __init__(self, workspace: Workspace, named: str | None) -> None:
        self._workspace = workspace
        self._named = named and workspace.resolve_store(named)

    def stores(self) -> list[str]:
        """The stores within reach. The default one is among them even before it is created."""
        workspace, names = self._workspace, self._workspace.store_names()
        hidden = workspace.memory.private_stores(OWNER) - {self._named_now()}
        default = resolve_store_name(names, workspace.settings.default_store)
        return [name for name in dict.fromkeys([default, *names]) if name not in hidden]

    def store(self, wanted: str = "") -> str:
        """The store that a call names, or the usual one. The error does not tell a private store from a missing one."""
        within_reach = self.stores()
        moves, named = self._workspace.memory.store_moves, self._named_now()
        last_used = moves.follow(*self._last_used).name
        usual = last_used if last_used in within_reach else self._workspace.settings.default_store
        name = resolve_store_name(within_reach, wanted or named or usual)
        if name not in within_reach:
            if (renamed := moves.follow(name).name) in within_reach:  # the client may have learnt the name before
                return renamed
            if name == named:
                raise StoreGoneError(name)
            others = f"The stores are: {some_of(within_reach, 20)}. " if within_reach else ""
            hint = f"{others}The user can open a private store to this server with its flag --store."
            raise UsageError(f"There is no store {name}, or it is private.", hint)
        return name

    def deletion_notice(self) -> str:
        """What to tell a client whose usual store has been deleted, so that its calls go to the default one."""
        name, _, is_deleted = self._workspace.memory.store_moves.follow(*self._last_used)
        is_news = is_deleted and not self._named and name not in self._workspace.memory.private_stores(OWNER)
        return f"The store {name} has been deleted since this server started." if is_news else ""

    def take_up_changes(self, store: str) -> Events:
        """Take up the changes in a store's files, and what is new in the followed histories."""
        yield from open_store(self._workspace, store)
        yield from take_up_histories(self._workspace)

    def look_up(self, lookup: Lookup, store: str, arguments: str) -> Steps[LookupResult]:
        """Run a lookup with a model's JSON arguments, after embedding what other processes have only recorded."""
        workspace = self._workspace
        library = open_library(workspace, OWNER, store)
        steps = lookup.run(_EstimatingContext(workspace, OWNER, library, _RESULT_TOKENS), arguments)
        given = json.loads(arguments)
        query = Query("" if given.get("exact") else storable(str(given.get("query") or "")))
        if lookup in ON_MEMORY:
            memory = workspace.memory
            yield from memory.split_messages()
            yield from memory.corpus.embed_new(query)
            yield from memory.facts.embed_new(query, memory.scope(OWNER, store))
        else:
            yield from library.store.corpus.embed_new(query)
        return (yield from steps)

    def remember(self, text: str, client: str) -> Fact | None:
        """Add a fact under the client's name, and return it, or None if it is known.

        The client may have been misled by a page that it read. So the fact has a key of its own, which supersedes
        nothing, and upkeep never judges it, which could make it an instruction.
        """
        if not text.strip():
            raise UsageError("The text is empty.", "Give the fact to remember.")
        self._workspace.memory.sort_before_now(OWNER)
        told = told_fact(text, store := self.store(), ())
        if without_keys(text) != text:
            raise UsageError("That holds an API key, so it was not kept.", "Leave the key out.")
        origin = one_line(storable(client), _ORIGIN_CHARACTERS) or "another assistant"
        fact = replace(
            told, subject="", key=key_for("", (), adds=True), standing=False, is_pending=False, origin=origin
        )
        if repeated_by(fact, fact_histories(self._workspace, OWNER, store)):
            return None
        self._workspace.memory.facts.record.change(OWNER, add=[fact])
        return fact

    def _named_now(self) -> str:
        """The store that the user named, after any rename."""
        return self._workspace.memory.store_moves.follow(self._named).name if self._named else ""

    @cached_property
    def _last_used(self) -> tuple[str, int]:
        """Read once, so that a search and the read after it stay in one store, whatever a chat switches to."""
        memory = self._workspace.memory
        moves = memory.store_moves.count()
        return str(memory.settings.get(OWNER, "store", "")), moves
