"""Erasing from the memory: all that holds some words, or everything. Each shows what would go, and asks first."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Progress, Result, Table
from memorybot.services.followed_history import take_up_histories
from memorybot.text import count, one_line, some_of, storable
from memorybot.types import OWNER
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.retrieval.phrase import Phrase
    from memorybot.storage.sql.erasure import Matches

_SHOWN = 20
_LARGEST_FILE_READ = 200_000_000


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
    in_files = memory.files.count(phrase) if user == OWNER else 0

    def erase() -> Events:
        yield Progress("Erasing")
        try:
            erased = memory.forget(user, words)
        finally:
            on_erase()
        yield Result(f"Erased {_amounts(erased, in_files)}.")
        yield from _say_what_stays(workspace, user, phrase)

    if amounts := _amounts(found, in_files):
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

    yield from dialog.confirm(f"/new starts afresh and erases nothing. Erase {size}, in all stores, for good?", erase)


def _amounts(found: "Matches", in_files: int) -> str:
    parts = [
        count(len(found.exchanges), "exchange") if found.exchanges else "",
        count(len(found.facts), "fact") if found.facts else "",
        f"the summary of {count(len(found.summaries), 'conversation')}" if found.summaries else "",
        f"the notes of {count(len(found.notes), 'store')}" if found.notes else "",
        count(len(found.titles), "title") if found.titles else "",
        f"the name of {count(len(found.projects), 'project')}" if found.projects else "",
        f"{count(in_files, 'mention')} in the logs and input history" if in_files else "",
    ]
    return ", ".join(filter(None, parts))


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
    """Tell the owner which documents and files of their own hold the phrase."""
    if user != OWNER:
        return
    for name in workspace.stores.names():
        try:
            store = workspace.stores.open(name)
            holders = {source for source, text in store.corpus.record.texts() if phrase.is_in(text)}
        except StoreError as error:
            yield Notice(str(error))
            continue
        if keys := sorted(store.sources.keys(holders).values()):
            yield Notice(f"Documents are left as they are. In the store {name}, the words are in {some_of(keys, 10)}.")
    # Such as an export that was saved there.
    home = workspace.settings.home
    others = [path for path in (*home.glob("*.json*"), *home.glob("chat_logs/*")) if os.path.isfile(path)]
    for path in others:
        if (
            path.suffix != ".md"
            and path.stat().st_size < _LARGEST_FILE_READ
            and phrase.is_in(path.read_text("utf-8", "replace"))
        ):
            yield Notice(f"{path} also holds the words. It is your own file, and is left as it is.")
