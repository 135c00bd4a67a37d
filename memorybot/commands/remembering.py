"""Commands on what the bot knows: facts, notes, and which stores keep theirs to themselves."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.conversation import switch
from memorybot.commands.registry import command, whole_argument
from memorybot.errors import UsageError
from memorybot.events import Events, Result, Table

if TYPE_CHECKING:
    from memorybot.memory.facts import History

_FACTS_USAGE = "Write /facts, /facts history, /facts edit N TEXT or /facts delete N."


@command("/remember", takes="TEXT", is_open=True)
def remember(state: ChatState, argument: str) -> Events:
    """Keep a fact about you, or an instruction. One such as "answer in French" is sent with every turn."""
    from memorybot.memory.facts import told_fact

    facts, fact = state.workspace.memory.facts, told_fact(whole_argument(argument), state.store_name)
    if not facts.news(state.scope, [fact]):
        yield Result("That is already known.")
        return
    facts.record.change(state.user, add=[fact])
    history = next(one for one in facts.histories(state.scope) if any(fact.time == other.time for other in one))
    kind = "Remembered, as an instruction for every answer." if fact.standing else "Remembered."
    yield Result(f'{kind} It supersedes "{history[-2].value}".' if len(history) > 1 else kind)


@command("/facts", takes="[history | edit N TEXT | delete N]", is_open=True)
def list_facts(state: ChatState, argument: str) -> Events:
    """List or change the facts known about you. Their history shows earlier values."""
    from memorybot.memory.facts import told_fact

    facts = state.workspace.memory.facts
    histories = facts.histories(state.scope)
    if argument.lower() in ("", "history"):
        yield _table(histories, bool(argument)) if histories else Result("No facts yet. /remember TEXT adds one.")
        return
    if not (asked := re.fullmatch(r"(?:edit\s+#?(\d{1,9})\s+(.+)|(?:delete|remove)\s+#?(\d{1,9}))", argument, re.I)):
        raise UsageError("/facts does not take that.", _FACTS_USAGE)
    number = int(asked[1] or asked[3])
    if not (history := next((one for one in histories if _number(one) == number), None)):
        raise UsageError(f"There is no fact {number}.", "/facts lists them.")
    current = history[-1]
    if asked[2]:
        told = told_fact(whole_argument(asked[2]), current.store)
        kept = replace(told, subject=current.subject, topics=current.topics)
        edited = kept if current.subject else told
        facts.record.change(state.user, add=[edited], delete=[current.id])
        yield Result(f"Changed to{' the instruction' * edited.standing}: {edited}")
    else:  # with its earlier values, or the last of those would hold again
        facts.record.change(state.user, delete=[fact.id for fact in history])
        yield Result(
            f"Deleted: {current}" + ("\n/forget also erases the message it came from." * bool(current.message_id))
        )


@command("/notes", takes="[clear]", is_open=True)
def notes(state: ChatState, argument: str) -> Events:
    """Show or clear the bot's notes. It keeps them for its later turns in this store."""
    summaries = state.workspace.memory.summaries
    if argument.lower() == "clear":
        summaries.clear_notes(state.user, state.store_name)
        yield Result("The notes are cleared.")
    elif argument:
        raise UsageError("/notes does not take that.", "Write /notes or /notes clear.")
    else:
        yield Result(
            "\n".join(f"- {note}" for note in summaries.get(state.conversation).notes) or "There are no notes."
        )


@command("/private", takes="[on|off]", is_open=True)
def private(state: ChatState, argument: str) -> Events:
    """Hide this store's conversations from others. What was learnt in them is hidden too. Off shares them again."""
    memory, name = state.workspace.memory, state.store_name
    is_private = switch("/private", argument, name in memory.private_stores(state.user))
    memory.set_private(state.user, name, is_private)
    if is_private:
        yield Result(f"The store {name} is private: other stores do not recall its conversations or facts.")
    else:
        yield Result(f"The store {name} is not private: other stores can recall its conversations and facts.")


def _number(history: "History") -> int:
    """An id, so that deleting one fact does not renumber the others."""
    return history[-1].id


def _table(histories: "list[History]", with_earlier: bool) -> Table:
    rows = []
    for history in histories:
        for fact in reversed(history if with_earlier else history[-1:]):
            kind = "instruction" if fact.standing else "learnt" if fact.message_id else "told"
            is_current = fact is history[-1]
            rows.append(
                (
                    str(fact.id) if is_current else "",
                    str(fact),
                    str(fact.time.date()),
                    kind if is_current else "earlier",
                )
            )
    return Table(("", "fact", "said on", ""), tuple(rows))
