"""/forget: show what holds some words, confirm, erase it, and say where the words still are."""

import os
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, whole_argument
from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Progress, Result, Table
from memorybot.text import count, one_line, some_of, storable

if TYPE_CHECKING:
    from memorybot.memory.phrase import Phrase
    from memorybot.storage.sql.erasure import Matches

_SHOWN = 20
_LARGEST_FILE_READ = 200_000_000


@command("/forget", takes="WORDS", is_open=True)
def forget(state: ChatState, argument: str) -> Events:
    """Erase all that holds these words. It shows the exchanges and facts, asks first, and leaves no trace of them."""
    yield from forget_words(state, whole_argument(argument))


def forget_words(state: ChatState, words: str) -> Events:
    from memorybot.memory.phrase import Phrase

    memory, words = state.workspace.memory, storable(words)
    phrase = Phrase(words)
    yield Progress("Searching")
    memory.drafts.recover()
    found = memory.erasure.find(state.user, phrase.is_in)
    in_files = memory.files.count(phrase) if state.is_owner else 0

    def erase() -> Events:
        yield Progress("Erasing")
        state.last_prompt, state.unanswered, state.actions = None, "", []
        erased = memory.forget(state.user, words)
        state.upkeep.news.clear()
        yield Result(f"Erased {_amounts(erased, in_files)}.")
        yield from _say_what_stays(state, phrase)

    if amounts := _amounts(found, in_files):
        yield from _show(found, phrase)
        yield from state.confirm(f"Erase {amounts}, for good?", erase)
    else:
        yield Result("Nothing in the memory holds those words.")
        yield from _say_what_stays(state, phrase)


def _amounts(found: "Matches", in_files: int) -> str:
    parts = [
        count(len(found.exchanges), "exchange") if found.exchanges else "",
        count(len(found.facts), "fact") if found.facts else "",
        f"the summary of {count(len(found.summaries), 'conversation')}" if found.summaries else "",
        f"the notes of {count(len(found.notes), 'store')}" if found.notes else "",
        count(len(found.titles), "title") if found.titles else "",
        f"{count(in_files, 'mention')} in the logs and input history" if in_files else "",
    ]
    return ", ".join(filter(None, parts))


def _show(found: "Matches", phrase: "Phrase") -> Events:
    rows = [(str(fact.time.date()), "fact", one_line(str(fact), 56)) for fact in found.facts]
    for exchange in reversed(found.exchanges):
        message = next((one for one in exchange.messages if phrase.is_in(one.text)), exchange.messages[0])
        rows.append((str(message.time.date()), message.speaker or message.role, phrase.around(message.text, 54)))
    if rows:
        yield Table(("date", "", "text"), tuple(rows[:_SHOWN]))
    if len(rows) > _SHOWN:
        yield Result(f"And {len(rows) - _SHOWN:,} more.")


def _say_what_stays(state: ChatState, phrase: "Phrase") -> Events:
    if not state.is_owner:
        return
    workspace = state.workspace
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
