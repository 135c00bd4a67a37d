"""Upkeep's call on remembered lines: the model says what each is about, what it replaces, and if it instructs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memorybot.chat.extracted_facts import (
    SUBJECT_CHARACTERS,
    TOPICS_CHARACTERS,
    clean_line,
    nearest_facts,
    numbered_facts,
)
from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.chat.upkeep_failures import Failures
from memorybot.events import Events, Notice
from memorybot.memory.fact_histories import can_share_a_key, histories_of, joined, key_for
from memorybot.memory.fact_syntax import is_instruction
from memorybot.models.protocols import UPKEEP
from memorybot.models.schemas import StrictModel
from memorybot.text import one_line
from memorybot.types import Fact
from memorybot.workspace import Workspace

_LINES_PER_CALL = 10


class _Judgement(StrictModel):
    line: int
    subject: str
    replaces: int
    adds: bool
    instruction: bool
    topics: str


class _Judgements(StrictModel):
    lines: list[_Judgement]


_JUDGE = SubAgent("remember", _Judgements, answer_tokens=700, purpose=UPKEEP)


def judge(workspace: Workspace, user: str, failures: Failures) -> Events:
    """Have the oldest pending lines judged, if there are any. One request holds one store's, which may be private."""
    memory = workspace.memory
    erasure = memory.last_erasure()
    if not (pending := memory.facts.record.pending(user)):
        return
    store = min(pending, key=lambda fact: failures.of(fact.id)).store
    ids = failures.next_batch([fact.id for fact in pending if fact.store == store], _LINES_PER_CALL)
    lines = [fact for fact in pending if fact.id in ids]
    nearest = nearest_facts(memory.facts, memory.scope(user, lines[0].store), [line.value for line in lines])
    known = [fact for fact in nearest if fact not in lines]
    with failures.counting(ids):
        reply: _Judgements = yield from _JUDGE.require(workspace, user, lambda length: _request(lines, known, length))

    before = after = memory.facts.record.all(user)  # afresh: the user may have changed them meanwhile
    numbered = dict(enumerate([*lines, *known], 1))
    judgements = {one.line: one for one in reply.lines}
    for number, line in enumerate(lines, 1):
        if judgement := judgements.get(number):
            after = _judged(after, line.id, judgement, numbered.get(judgement.replaces))
    after = [replace(fact, is_pending=False) if fact.id in ids else fact for fact in after]
    if memory.facts.record.revise(user, before, after, erasure):
        hidden = memory.scope(user, lines[0].store).hidden_stores
        visible = ([fact for fact in facts if fact.store not in hidden] for facts in (before, after))
        if changes := list(_changes(*visible)):
            yield Notice(f"{' '.join(changes)} See /facts.", quiet=True)


def _request(lines: Sequence[Fact], known: Sequence[Fact], length: int) -> str:
    numbered = [f"{number}. {one_line(line.value, length)}" for number, line in enumerate(lines, 1)]
    return "\n\n".join(filter(None, [fenced("lines", numbered, "\n"), numbered_facts(known, length, len(lines) + 1)]))


def _judged(facts: list[Fact], id: int, judgement: _Judgement, replaced: Fact | None) -> list[Fact]:
    """All facts after one judgement. The user's mark and a subject from the manual's syntax stay as they are."""
    by_id = {fact.id: fact for fact in facts}
    if not (line := by_id.get(id)) or not line.is_pending:
        return facts
    subject = line.subject or clean_line(judgement.subject, SUBJECT_CHARACTERS)
    topics = clean_line(judgement.topics, TOPICS_CHARACTERS) or line.topics
    is_settled = line.standing and bool(line.subject or not is_instruction(line.value))  # "always ..." is not
    standing = is_settled or judgement.instruction
    by_id[id] = replace(line, subject=subject, topics=topics, standing=standing)
    replaced = by_id.get(replaced.id) if replaced and replaced.id != id else None
    if replaced and (standing or not replaced.standing) and can_share_a_key(replaced, line):
        return joined(by_id.values(), line.key, replaced.key)
    key = key_for(subject, facts, adds=judgement.adds)
    if line.subject or any(fact.key == key for fact in facts):  # a shared subject alone replaces nothing
        return list(by_id.values())
    return [replace(fact, key=key) if fact.key == line.key else fact for fact in by_id.values()]


def _changes(before: Sequence[Fact], after: Sequence[Fact]) -> Iterator[str]:
    """What the user should hear of: a fact that no longer holds, and one that begins or ceases to instruct."""
    held = {history[-1].id: history[-1] for history in histories_of(before)}
    for *earlier, current in histories_of(after):
        new = one_line(current.value, 80)
        yield from (f'"{new}" supersedes "{one_line(old.value, 80)}".' for old in earlier if old.id in held)
        if current.id in held and current.standing != held[current.id].standing:
            yield f'"{new}" is now {"an instruction for every answer" if current.standing else "a plain fact"}.'
