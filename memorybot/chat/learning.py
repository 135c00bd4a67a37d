"""/learn: reads what the user wrote in imported conversations, oldest first, and keeps the facts in it."""

from collections.abc import Sequence
from functools import partial

from memorybot.chat.extracted_facts import KNOWN_FACTS_SHOWN, ExtractedFact, nearest_facts, new_facts, numbered_facts
from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.chat.upkeep_failures import CONTENT_ERRORS
from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Notice, Progress, Result, Steps
from memorybot.memory.fact_histories import histories_of
from memorybot.models.protocols import UPKEEP
from memorybot.models.schemas import StrictModel
from memorybot.storage.sql.imports import Batch, ImportRecord
from memorybot.text import count, one_line
from memorybot.types import OWNER, Fact, Message
from memorybot.workspace import Workspace

# A longer batch would spare requests, but its facts have to fit one reply, and models skim long texts.
_BATCH_TOKENS, _BATCH_MESSAGES = 3_000, 40
_FACTS_PER_CALL = 20
_TOKENS_PER_KNOWN_FACT = 25
_FAILURES_IN_A_ROW = 5  # so many have a cause that the next request would meet too
_WHOLE = 100_000  # characters: more than a batch can hold


class _Learnt(StrictModel):
    facts: list[ExtractedFact]


_READER = SubAgent("learn", _Learnt, answer_tokens=1_800, purpose=UPKEEP, longest_text=_WHOLE)


def learn_from_imports(workspace: Workspace, dialog: Dialog) -> Events:
    """Show what reading the imported messages would send, and read them after a yes."""
    settings = workspace.settings
    if settings.has_small_model and not settings.upkeep:
        raise UsageError("The embedded model makes facts up, so it does not learn any.", "Run /setup for another.")
    record = ImportRecord(workspace.memory.database, OWNER)
    yield Progress("Counting")
    if not (unlearnt := record.unlearnt()):
        yield Result("There is nothing to learn from: no imported message is unread.")
        return
    batches, tokens = _plan(workspace, unlearnt)
    cost = f"about {tokens:,} tokens to {settings.model}, in {count(len(batches), 'request')}"
    question = f"Learn facts from {count(len(unlearnt), 'imported message')} of yours? That sends {cost}."
    yield from dialog.confirm(question, partial(_read_all, workspace, record, batches), "Nothing was sent.")


def _plan(workspace: Workspace, unlearnt: Sequence[tuple[str, Message]]) -> tuple[list[Batch], int]:
    """Divide the messages into batches that fit the budget, and estimate the tokens of all their requests."""
    fixed = _READER.fixed_tokens(workspace)
    free = _READER.budget(workspace) - fixed
    for_known = min(KNOWN_FACTS_SHOWN * _TOKENS_PER_KNOWN_FACT, free // 3)
    room = min(_BATCH_TOKENS, free - for_known)
    groups: list[tuple[str, list[Message]]] = []
    size = tokens = 0
    for store, message in unlearnt:
        own = min(workspace.tokens.count(_line(_BATCH_MESSAGES, message, _WHOLE)) + 1, free - for_known)
        # A batch keeps to one store, since that may be private.
        if not groups or groups[-1][0] != store or size + own > room or len(groups[-1][1]) == _BATCH_MESSAGES:
            groups.append((store, []))
            size = 0
        groups[-1][1].append(message)
        size, tokens = size + own, tokens + own
    # The known facts grow as it reads, by about one a request.
    known = len(workspace.memory.facts.record.ids(OWNER))
    tokens += sum(fixed + min(for_known, (known + done) * _TOKENS_PER_KNOWN_FACT) for done in range(len(groups)))
    return [Batch(*group) for group in groups], tokens


def _read_all(workspace: Workspace, record: ImportRecord, batches: Sequence[Batch]) -> Events:
    """Read batch after batch. Each is saved with its facts, so a stop loses one request at most."""
    if not (lock := workspace.memory.database.lock("learn")):
        raise MemorybotError("Another memorybot is learning from these messages.", "Wait until that has finished.")
    total, done, read, learnt = sum(len(batch.messages) for batch in batches), 0, 0, list[Fact]()
    failures = 0
    try:
        yield from workspace.models.chat.prepare()
        if len(batches) > 1:
            yield Notice("Ctrl-C stops it, and /learn goes on from there.")
        for planned in batches:
            yield Progress("Learning", done, total, "messages")
            erasure = workspace.memory.last_erasure()  # first, so that one in between voids the rest
            if (batch := record.still_unlearnt(planned)).messages:
                try:
                    facts = yield from _read(workspace, batch)
                except CONTENT_ERRORS as error:
                    if (failures := failures + 1) == min(_FAILURES_IN_A_ROW, len(batches)):
                        raise
                    yield Notice(f"{error.message} The messages of that request stay unread.")
                else:
                    failures = 0
                    if record.mark_learnt(batch, facts, erasure):
                        read += len(batch.messages)
                        learnt += facts
            done += len(planned.messages)
    except MemorybotError:
        if read:
            yield Notice(f"Stopped after {count(read, 'message')}. /learn goes on from there.")
        raise
    finally:
        lock.release()
    yield Result(_report(workspace, read, learnt, record.count_unlearnt()))


def _read(workspace: Workspace, batch: Batch) -> Steps[list[Fact]]:
    """The new facts in one batch."""
    facts, scope = workspace.memory.facts, workspace.memory.scope(OWNER, batch.store)
    known = nearest_facts(facts, scope, [message.own_words for message in batch.messages])
    reply: _Learnt = yield from _READER.require(workspace, OWNER, partial(_request, batch.messages, known))
    return new_facts(facts, scope, batch.store, reply.facts[:_FACTS_PER_CALL], batch.messages, known)


def _request(messages: Sequence[Message], known: Sequence[Fact], length: int) -> str:
    lines = [_line(number, message, length) for number, message in enumerate(messages, 1)]
    return "\n\n".join(filter(None, [numbered_facts(known, length), fenced("conversation", lines, "\n")]))


def _line(number: int, message: Message, length: int) -> str:
    """A message with its date. Too long a one loses its middle, where pasted text tends to be."""
    text = one_line(message.own_words)
    if len(text) > length:
        text = f"{text[: length // 2]} … {text[-(length // 2) :]}"
    return f"User, message {number}, {message.time.date()}: {text}"


def _report(workspace: Workspace, read: int, learnt: Sequence[Fact], left: int) -> str:
    """Say how much was learnt, and name the instructions, since they change every answer."""
    current = {(one[-1].key, one[-1].value) for one in histories_of(workspace.memory.facts.record.all(OWNER))}
    standing = [fact for fact in learnt if fact.standing and (fact.key, fact.value) in current]
    lines = [
        f"Learnt {count(len(learnt), 'fact')} from {count(read, 'message')}." + " See /facts." * bool(learnt),
        *(f"An instruction for every answer: {one_line(fact.value, 200)}" for fact in standing),
    ]
    if left:
        lines.append(f"Still unread: {count(left, 'message')}. /learn tries again.")
    return "\n".join(lines)
