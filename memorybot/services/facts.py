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

    workspace.stores.check_not_gone(store)
    workspace.memory.sort_before_now(user)
    record, histories = workspace.memory.facts.record, fact_histories(workspace, user, store)
    fact = told_fact(text, store, record.all(user))
    if known := repeated_by(fact, histories):
        # It holds today, so a value from in between, which an import may yet bring, must not supersede it.
        record.revise(user, [known], [replace(known, time=fact.time, sort_time=None)])
        is_promoted = is_instruction and not known.standing
        return (mark_instruction(workspace, user, store, known.id, True), None) if is_promoted else None
    fact = _marked(fact, True) if is_instruction else fact
    record.change(user, add=[fact])
    return fact, next((history[-1] for history in histories if history[-1].key == fact.key), None)


def edit_fact(workspace: Workspace, user: str, store: str, id: int, text: str) -> Fact:
    """Replace a fact's current value, and return the new one. Its subject, kind and earlier values stay.

    What is typed in a private store stays there: it supersedes a shared fact, which the other stores keep.
    """
    from memorybot.memory.fact_syntax import is_instruction
    from memorybot.memory.facts import told_fact

    workspace.stores.check_not_gone(store)
    record = workspace.memory.facts.record
    workspace.memory.sort_before_now(user)
    *earlier, current = _history_ending_in(workspace, user, store, id)
    is_walled_off = current.store != store and store in workspace.memory.private_stores(user)
    edited = told_fact(text, store if is_walled_off else current.store, record.all(user))
    if current.standing or is_instruction(current.value):  # the latter was made a plain fact on purpose
        edited = _marked(edited, current.standing)
    if current.subject or earlier or is_walled_off:
        edited = replace(edited, subject=current.subject, topics=current.topics, key=current.key)
    record.change(user, add=[edited], delete=[] if is_walled_off else [current.id])
    return edited


def mark_instruction(workspace: Workspace, user: str, store: str, id: int, is_instruction: bool) -> Fact:
    """Make a fact an instruction, or a plain fact again. Upkeep does not judge it afterwards."""
    current = _history_ending_in(workspace, user, store, id)[-1]
    marked = replace(current, standing=is_instruction, is_pending=False)
    workspace.memory.facts.record.revise(user, [current], [marked])
    return marked


def keep_over(workspace: Workspace, user: str, store: str, id: int, other_id: int) -> tuple[Fact, Fact]:
    """Let one fact supersede another, and return both. If it is the older one, it counts as said again now."""
    from memorybot.memory.fact_histories import joined

    workspace.memory.sort_before_now(user)
    (kept, history), other = _find(workspace, user, store, id), _history_ending_in(workspace, user, store, other_id)[-1]
    if kept == other:
        raise UsageError("A fact cannot supersede itself.", "Give two numbers from /facts.")
    is_newest = kept.order == history[-1].order > other.order
    now = max(datetime.now().astimezone(), *(_just_after(one) for one in (other, history[-1])))
    before = workspace.memory.facts.record.all(user)
    after = [
        replace(fact, time=now, sort_time=None) if fact.id == id and not is_newest else fact
        for fact in joined(before, kept.key, other.key)
    ]
    workspace.memory.facts.record.revise(user, before, after)
    return kept, other


def restore_fact(workspace: Workspace, user: str, store: str, id: int) -> Fact:
    """Let an earlier value hold again, beside the one that superseded it, and return it."""
    from memorybot.memory.fact_histories import key_for

    fact, history = _find(workspace, user, store, id)
    if fact == history[-1]:
        raise UsageError(f"Fact {id} holds already.", "/facts history has the numbers of earlier values.")
    apart = replace(fact, key=key_for(fact.subject, (), adds=True), is_pending=False)
    workspace.memory.facts.record.revise(user, [fact], [apart])
    return fact


def delete_fact(workspace: Workspace, user: str, store: str, id: int) -> Fact:
    """Delete a value, and return it. With the current one the earlier ones go, or the last of them would hold again."""
    fact, history = _find(workspace, user, store, id)
    workspace.memory.facts.record.change(user, delete=[one.id for one in history] if fact == history[-1] else [id])
    return fact


def _just_after(fact: Fact) -> datetime:
    """Some systems' clocks tick too seldom to tell two commands apart."""
    return datetime.fromtimestamp(fact.order).astimezone() + timedelta(microseconds=1)


def _marked(fact: Fact, is_instruction: bool) -> Fact:
    """A new fact, of the kind that the user chose. Upkeep could overrule that for "always ...", so it skips those."""
    return replace(fact, standing=is_instruction, is_pending=not fact.standing)


def _find(workspace: Workspace, user: str, store: str, id: int) -> tuple[Fact, "History"]:
    """A current or earlier value, and the history that it is in."""
    for history in fact_histories(workspace, user, store):
        for fact in history:
            if fact.id == id:
                return fact, history
    raise UsageError(f"There is no fact {id}.", "/facts lists them.")


def _history_ending_in(workspace: Workspace, user: str, store: str, id: int) -> "History":
    fact, history = _find(workspace, user, store, id)
    if fact != history[-1]:
        raise UsageError(f"Fact {id} is an earlier value.", f"/facts keep {id} lets it hold again.")
    return history
