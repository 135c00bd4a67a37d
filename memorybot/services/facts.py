"""Adding, changing and deleting the facts that are known about a user."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from memorybot.errors import UsageError
from memorybot.types import Fact
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.memory.fact_histories import History


def fact_histories(workspace: Workspace, user: str, store: str) -> list["History"]:
    """The facts that can be seen from a store, each after its earlier values."""
    return workspace.memory.facts.histories(workspace.memory.scope(user, store))


def remember(
    workspace: Workspace, user: str, store: str, text: str, is_instruction: bool = False
) -> tuple[Fact, Fact | None] | None:
    """Keep a fact in the user's own words. Returns it and the one that it supersedes, or None if it is known."""
    from memorybot.memory.fact_histories import repeated_by
    from memorybot.memory.facts import told_fact

    record, histories = workspace.memory.facts.record, fact_histories(workspace, user, store)
    fact = told_fact(text, store, record.all(user))
    if known := repeated_by(fact, histories):
        is_promoted = is_instruction and not known.standing
        return (mark_instruction(workspace, user, store, known.id, True), None) if is_promoted else None
    fact = replace(fact, standing=fact.standing or is_instruction)
    record.change(user, add=[fact])
    return fact, next((history[-1] for history in histories if history[-1].key == fact.key), None)


def edit_fact(workspace: Workspace, user: str, store: str, id: int, text: str) -> Fact:
    """Replace a fact's current value, and return the new one. Its subject, kind and earlier values stay."""
    from memorybot.memory.facts import told_fact

    record = workspace.memory.facts.record
    *earlier, current = _history_of(workspace, user, store, id)
    edited = told_fact(text, current.store, record.all(user))
    edited = replace(edited, standing=edited.standing or current.standing)
    if current.subject or earlier:
        edited = replace(edited, subject=current.subject, topics=current.topics, key=current.key)
    record.change(user, add=[edited], delete=[current.id])
    return edited


def mark_instruction(workspace: Workspace, user: str, store: str, id: int, is_instruction: bool) -> Fact:
    """Make a fact an instruction, or a plain fact again. Upkeep does not judge it afterwards."""
    current = _history_of(workspace, user, store, id)[-1]
    marked = replace(current, standing=is_instruction, is_pending=False)
    workspace.memory.facts.record.revise(user, [current], [marked])
    return marked


def keep_over(workspace: Workspace, user: str, store: str, id: int, other_id: int) -> tuple[Fact, Fact]:
    """Let one fact supersede another, and return both. If it is the older one, it counts as said again now."""
    from memorybot.memory.fact_histories import joined

    kept, other = (_history_of(workspace, user, store, one)[-1] for one in (id, other_id))
    if kept == other:
        raise UsageError("A fact cannot supersede itself.", "Give two numbers from /facts.")
    time = (
        kept.time
        if kept.time > other.time
        else max(datetime.now().astimezone(), other.time + timedelta(microseconds=1))
    )
    before = workspace.memory.facts.record.all(user)
    after = [replace(fact, time=time) if fact.id == id else fact for fact in joined(before, kept.key, other.key)]
    workspace.memory.facts.record.revise(user, before, after)
    return kept, other


def delete_fact(workspace: Workspace, user: str, store: str, id: int) -> Fact:
    """Delete a fact, and return it. Its earlier values go too, or the last of them would hold again."""
    history = _history_of(workspace, user, store, id)
    workspace.memory.facts.record.change(user, delete=[fact.id for fact in history])
    return history[-1]


def _history_of(workspace: Workspace, user: str, store: str, id: int) -> "History":
    if not (history := next((one for one in fact_histories(workspace, user, store) if one[-1].id == id), None)):
        raise UsageError(f"There is no fact {id}.", "/facts lists them.")
    return history
