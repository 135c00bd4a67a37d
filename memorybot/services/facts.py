"""Adding, changing and deleting the facts that are known about a user."""

from dataclasses import replace
from typing import TYPE_CHECKING

from memorybot.errors import UsageError
from memorybot.types import Fact
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.memory.facts import History


def fact_histories(workspace: Workspace, user: str, store: str) -> list["History"]:
    """The facts that can be seen from a store, each after its earlier values."""
    return workspace.memory.facts.histories(workspace.memory.scope(user, store))


def remember(workspace: Workspace, user: str, store: str, text: str) -> tuple[Fact, Fact | None] | None:
    """Keep a fact in the user's own words. Returns it and the one that it supersedes, or None if it is known."""
    from memorybot.memory.facts import told_fact

    facts, fact = workspace.memory.facts, told_fact(text, store)
    if not facts.new_among(workspace.memory.scope(user, store), [fact]):
        return None
    facts.record.change(user, add=[fact])
    history = next(one for one in fact_histories(workspace, user, store) if any(fact.time == old.time for old in one))
    return fact, history[-2] if len(history) > 1 else None


def edit_fact(workspace: Workspace, user: str, store: str, id: int, text: str) -> Fact:
    """Replace a fact's current value, and return the new one. Its subject and earlier values stay."""
    from memorybot.memory.facts import told_fact

    current = _history_of(workspace, user, store, id)[-1]
    told = told_fact(text, current.store)
    edited = replace(told, subject=current.subject, topics=current.topics) if current.subject else told
    workspace.memory.facts.record.change(user, add=[edited], delete=[current.id])
    return edited


def delete_fact(workspace: Workspace, user: str, store: str, id: int) -> Fact:
    """Delete a fact, and return it. Its earlier values go too, or the last of them would hold again."""
    history = _history_of(workspace, user, store, id)
    workspace.memory.facts.record.change(user, delete=[fact.id for fact in history])
    return history[-1]


def _history_of(workspace: Workspace, user: str, store: str, id: int) -> "History":
    if not (history := next((one for one in fact_histories(workspace, user, store) if one[-1].id == id), None)):
        raise UsageError(f"There is no fact {id}.", "/facts lists them.")
    return history
