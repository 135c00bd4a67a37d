"""Commands on what the bot knows: facts, notes, private stores, and forgetting."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import on_or_off, whole_argument
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Result, Steps, Table
from memorybot.services import facts
from memorybot.services.forgetting import forget_words
from memorybot.types import Fact
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.memory.fact_histories import History

_FACTS_USAGE = (
    "Write /facts, /facts history, /facts edit N TEXT, /facts delete N, /facts keep N [over M]"
    " or /facts instruction N [on|off]."
)


@command("/remember", takes="[--instruction] TEXT", is_open=True)
def remember(state: SessionState, argument: str) -> Events:
    """Keep a fact about you, or an instruction. One such as "answer in French" is sent with every turn."""
    text, flags = re.subn(r"^--instruction(?:\s+|$)|\s+--instruction$", "", argument)
    where = state.workspace, state.user.id, state.user.store_name
    if (yield from remember_fact(*where, whole_argument(text), bool(flags))):
        _have_it_judged(state)


def remember_fact(workspace: Workspace, user: str, store: str, text: str, is_instruction: bool) -> Steps[Fact | None]:
    """Keep a fact, and say what became of it. Returns None if it was known."""
    if not (remembered := facts.remember(workspace, user, store, text, is_instruction=is_instruction)):
        yield Result("That is already known.")
        return None
    fact, superseded = remembered
    kind = "Remembered, as an instruction for every answer." if fact.standing else "Remembered."
    yield Result(f'{kind} It supersedes "{superseded.value}".' if superseded else kind)
    return fact


@command("/facts", takes="[history | edit N TEXT | delete N | keep N | instruction N]", is_open=True)
def list_facts(state: SessionState, argument: str) -> Events:
    """List or change the facts known about you. It also takes keep N over M, and instruction N off."""
    where = state.workspace, state.user.id, state.user.store_name
    if argument.lower() in ("", "history"):
        histories = facts.fact_histories(*where)
        yield facts_table(histories, bool(argument)) if histories else Result("No facts yet. /remember TEXT adds one.")
    elif edit := re.fullmatch(r"edit\s+#?(\d{1,9})\s+(.+)", argument, re.IGNORECASE):
        edited = facts.edit_fact(*where, int(edit[1]), whole_argument(edit[2]))
        yield Result(f"Changed to{' the instruction' * edited.standing}: {edited}")
        if int(edit[1]) in state.workspace.memory.facts.record.ids(state.user.id):
            yield Notice("That holds only in this private store. The others keep the old wording.")
        _have_it_judged(state)
    elif delete := re.fullmatch(r"(?:delete|remove)\s+#?(\d{1,9})", argument, re.IGNORECASE):
        deleted = facts.delete_fact(*where, int(delete[1]))
        holder = "The conversation that it came from" if deleted.message_id else "A conversation in which it came up"
        yield Result(
            f"Deleted: {deleted}\n{holder} still holds it, and can be recalled. /forget WORDS erases that too."
        )
    elif keep := re.fullmatch(r"keep\s+#?(\d{1,9})\s+over\s+#?(\d{1,9})", argument, re.IGNORECASE):
        kept, superseded = facts.keep_over(*where, int(keep[1]), int(keep[2]))
        yield Result(f'"{kept.value}" supersedes "{superseded.value}".')
    elif keep := re.fullmatch(r"keep\s+#?(\d{1,9})", argument, re.IGNORECASE):
        yield Result(f"It holds again, beside the later one: {facts.restore_fact(*where, int(keep[1]))}")
    elif mark := re.fullmatch(r"instruction\s+#?(\d{1,9})(?:\s+(on|off))?", argument.lower()):
        marked = facts.mark_instruction(*where, int(mark[1]), mark[2] != "off")
        yield Result(f"{'An instruction for every answer' if marked.standing else 'No instruction'}: {marked}")
    else:
        raise UsageError("/facts does not take that.", _FACTS_USAGE)


@command("/notes", takes="[clear]", is_open=True)
def notes(state: SessionState, argument: str) -> Events:
    """Show or clear the bot's notes. It keeps them for its later turns in this store."""
    summaries = state.workspace.memory.summaries
    if argument.lower() == "clear":
        summaries.clear_notes(state.user.id, state.user.store_name)
        yield Result("The notes are cleared.")
    elif argument:
        raise UsageError("/notes does not take that.", "Write /notes or /notes clear.")
    else:
        yield Result(
            "\n".join(f"- {note}" for note in summaries.get(state.user.conversation).notes) or "There are no notes."
        )


@command("/private", takes="[on|off]", is_open=True)
def private(state: SessionState, argument: str) -> Events:
    """Hide this store's conversations from others. What was learnt in them is hidden too. Off shares them again."""
    memory, name = state.workspace.memory, state.user.store_name
    is_private = on_or_off("/private", argument, name in memory.private_stores(state.user.id))
    memory.set_private(state.user.id, name, is_private)
    if is_private:
        yield Result(f"The store {name} is private: other stores do not recall its conversations or facts.")
    else:
        yield Result(f"The store {name} is not private: other stores can recall its conversations and facts.")


@command("/forget", takes="WORDS", is_open=True)
def forget(state: SessionState, argument: str) -> Events:
    """Erase all that holds these words. It shows the exchanges and facts, asks first, and leaves no trace of them."""

    def on_erase() -> None:
        state.last_turn.erase()
        state.upkeep.news.clear()

    yield from forget_words(state.workspace, state.user.id, whole_argument(argument), state.dialog, on_erase)


def _have_it_judged(state: SessionState) -> None:
    """Start upkeep while a person reads. A pipe may end at once and waste the request, so there a turn starts it."""
    if state.dialog.interactive:
        state.upkeep.start()


def facts_table(histories: "Sequence[History]", with_earlier: bool = False) -> Table:
    """Facts are numbered by their ids, so that deleting one does not renumber the others."""
    rows = []
    for history in histories:
        for fact in reversed(history if with_earlier else history[-1:]):
            kind = kind_of(fact) if fact is history[-1] else "earlier"
            told_by = f", via {fact.origin}" if fact.origin else ""
            rows.append((str(fact.id), str(fact), str(fact.time.date()), kind + told_by))
    return Table(("", "fact", "said on", ""), tuple(rows))


def kind_of(fact: Fact) -> str:
    return "instruction" if fact.standing else "learnt" if fact.message_id else "told"
