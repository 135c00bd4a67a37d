"""Erasing from the memory: all that holds some words, or everything. Each shows what would go, and asks first."""

import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Progress, Result, Table
from memorybot.services.followed_history import take_up_histories
from memorybot.services.own_copies import name_copies
from memorybot.text import count, one_line, some_of, storable
from memorybot.types import OWNER
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.retrieval.phrase import Phrase
    from memorybot.storage.sql.erasure import Matches

_SHOWN = 20


def forget_words(
    workspace: Workspace, user: str, words: str, dialog: Dialog, on_erase: Callable[[], None] = lambda: None
) -> Events:
    """Erase the exchanges and facts that hold the words, and say where else the words are.

    `on_erase` lets the caller drop text of its own that may quote them.
    """
    from memorybot.retrieval.phrase import Phrase

    memory, words = workspace.memory, storable(words)
    phrase = Phrase(words, any_accents=True)
    if user == OWNER:  # or the next start would bring in a transcript that holds the words already
        yield from take_up_histories(workspace, embeds=False)
    yield Progress("Searching")
    memory.drafts.recover()
    found = memory.erasure.find(user, phrase.is_in)
    former_stores = _former_stores(workspace, phrase) if user == OWNER else []
    others = _other_amounts(
        len(former_stores), memory.drafts.count(user, phrase), memory.files.count(phrase) if user == OWNER else 0
    )

    def erase() -> Events:
        yield Progress("Erasing")
        try:
            for name in _former_stores(workspace, phrase) if former_stores else ():
                _erase_store_name(workspace, name)
            erased = memory.forget(user, words)
        finally:
            on_erase()
        yield Result(f"Erased {_amounts(erased, others)}.")
        yield from _say_what_stays(workspace, user, phrase)

    if amounts := _amounts(found, others):
        yield from _show(found, phrase)
        yield from dialog.confirm(f"Erase {amounts}, for good?", erase)
    else:
        memory.finish_erasure()  # an earlier erasure of these words may have left files behind
        yield Result("Nothing in the memory holds those words.")
        yield from _say_what_stays(workspace, user, phrase)


def reset_memory(workspace: Workspace, user: str, dialog: Dialog, on_erase: Callable[[], None]) -> Events:
    """Erase all of a user's conversations, summaries, facts and notes. Documents and daily logs stay."""
    memory = workspace.memory
    conversations, messages = memory.conversations.size(user)
    size = f"{count(messages, 'message')} in {count(conversations, 'conversation')}"
    if facts := len(memory.facts.record.ids(user)):
        size += f" and {count(facts, 'fact')}"

    def erase() -> Events:
        on_erase()
        memory.erase(user)
        yield Result(f"Erased {size}. Documents and daily logs stay.")
        if user == OWNER:
            yield from name_copies(workspace.settings)

    yield from dialog.confirm(f"/new starts afresh and erases nothing. Erase {size}, in all stores, for good?", erase)


def _amounts(found: "Matches", others: list[str]) -> str:
    parts = [
        count(len(found.exchanges), "exchange") if found.exchanges else "",
        count(len(found.facts), "fact") if found.facts else "",
        f"the summary of {count(len(found.summaries), 'conversation')}" if found.summaries else "",
        f"the notes of {count(len(found.notes), 'store')}" if found.notes else "",
        count(len(found.titles), "title") if found.titles else "",
        f"the name of {count(len(found.projects), 'project')}" if found.projects else "",
    ]
    return ", ".join(filter(None, [*parts, *others]))


def _other_amounts(stores: int, drafts: int, in_files: int) -> list[str]:
    return [
        f"the name of {count(stores, 'former store')}" if stores else "",
        f"{count(drafts, 'message')} still without a whole answer" if drafts else "",
        f"{count(in_files, 'mention')} in the logs and input history" if in_files else "",
    ]


def _show(found: "Matches", phrase: "Phrase") -> Events:
    rows = [(str(fact.time.date()), "fact", one_line(str(fact), 56)) for fact in found.facts]
    for exchange in reversed(found.exchanges):
        message = next((one for one in exchange.messages if phrase.is_in(one.text)), exchange.messages[0])
        origin = one_line(str(found.origins[exchange.conversation_id]), 32)
        who = ", ".join(filter(None, [message.speaker or message.role, origin]))
        rows.append((str(message.time.date()), who, phrase.around(message.text, 54 - len(origin) // 2)))
    if rows:
        yield Table(("date", "", "text"), tuple(rows[:_SHOWN]))
    if len(rows) > _SHOWN:
        yield Result(f"And {len(rows) - _SHOWN:,} more.")


def _say_what_stays(workspace: Workspace, user: str, phrase: "Phrase") -> Events:
    """Tell the owner which stores, documents and files of their own hold the phrase."""
    if user != OWNER:
        return
    for name in workspace.stores.names():
        if phrase.is_in(name):
            yield Notice(f"The store {name} has the words in its name. /rename-store it, and /forget them again.")
        try:
            store = workspace.stores.open(name)
            holders = {source for source, text in store.corpus.record.texts() if phrase.is_in(text)}
        except StoreError as error:
            yield Notice(str(error))
            continue
        if keys := sorted(store.sources.keys(holders).values()):
            yield Notice(f"Documents are left as they are. In the store {name}, the words are in {some_of(keys, 10)}.")
    for folder in workspace.settings.home.glob("uploads/*/"):
        if phrase.is_in(folder.name):
            yield Notice(f"The folder {folder} has the words in its name. It holds your own files, and is left.")
    yield from name_copies(workspace.settings, phrase)


def _former_stores(workspace: Workspace, phrase: "Phrase") -> list[str]:
    """The names with the phrase that the record or the logs still have for stores that are gone."""
    names = workspace.memory.store_moves.names() | workspace.daily_log.store_names()
    return sorted(filter(phrase.is_in, names - {workspace.settings.default_store, *workspace.stores.names()}))


def _erase_store_name(workspace: Workspace, name: str) -> None:
    """Give what is left of a store a name that says nothing. It stays as private as it was."""
    memory, anonymous = workspace.memory, f"erased-{secrets.token_hex(3)}"
    with memory.drafts.forgetting_store(name):
        memory.store_moves.extend_walls(name, anonymous)
        memory.conversations.rename_store(name, anonymous)
        workspace.daily_log.erase_store_names([name])
        memory.store_moves.replace_name(name, anonymous)
