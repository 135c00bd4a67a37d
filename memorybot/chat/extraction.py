"""Upkeep's one chat call: it folds some exchanges into the summary, and takes facts and notes from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.events import Events, Notice
from memorybot.memory.excerpts import without_marks
from memorybot.memory.fact_syntax import is_instruction, may_hold_instruction, subject_of
from memorybot.memory.facts import MAX_FACT_CHARACTERS
from memorybot.models.protocols import UPKEEP
from memorybot.models.schemas import StrictModel
from memorybot.retrieval.query import Query
from memorybot.storage.indexes.terms import terms
from memorybot.storage.sql.summaries import Summary, UnreadMessages
from memorybot.text import one_line, storable
from memorybot.types import Conversation, Fact, Message
from memorybot.workspace import Workspace

EXCHANGES_PER_CALL = 5
_SUMMARY_CHARACTERS = 1_200
_NOTES, _NOTE_CHARACTERS = 5, 160
_FACTS_PER_CALL = 10
_KNOWN_FACTS_SHOWN = 20


class _ExtractedFact(StrictModel):
    message: int
    value: str
    subject: str
    instruction: bool
    topics: str


class _Extraction(StrictModel):
    facts: list[_ExtractedFact]
    summary: str
    notes: list[str]


_EXTRACTOR = SubAgent(UPKEEP, _Extraction, answer_tokens=900)


def learn(workspace: Workspace, conversation: Conversation, has_ended: bool) -> Events:
    """Read a conversation's next unread exchanges, and save the summary, notes and facts that come of them."""
    memory = workspace.memory
    unread = memory.summaries.unread(conversation, 4 * EXCHANGES_PER_CALL)
    if not has_ended and unread.messages and unread.messages[-1].role == "assistant":
        unread = replace(unread, messages=unread.messages[:-1])  # /retry may yet replace it, so it waits
    questions = [message for message in unread.messages if message.role == "user"]
    if all(Query(question.text).is_small_talk for question in questions):
        memory.summaries.mark_read(unread, unread.summary, [])
        return
    scope = memory.scope(conversation.user, conversation.store)
    known = _nearest([history[-1] for history in memory.facts.histories(scope)], questions)
    reply: _Extraction | None = yield from _EXTRACTOR.ask(
        workspace, conversation.user, lambda length: _request(unread, known, length)
    )
    if reply is None:  # asking again would cost as much, and fail as likely
        memory.summaries.mark_read(unread, unread.summary, [])
        return
    notes = [line for note in reply.notes if (line := _line(note, _NOTE_CHARACTERS))][-_NOTES:]
    summary = Summary(_line(reply.summary, _SUMMARY_CHARACTERS) or unread.summary.text, tuple(notes))
    facts = memory.facts.new_among(scope, _grounded(reply.facts[:_FACTS_PER_CALL], questions, conversation.store))
    if memory.summaries.mark_read(unread, summary, facts) and facts:
        yield Notice(
            f"Learnt: {'; '.join(one_line(str(fact), 80).rstrip('.') for fact in facts)}. See /facts.", quiet=True
        )


def _nearest(known: Sequence[Fact], questions: Sequence[Message]) -> list[Fact]:
    """The known facts nearest to these questions. The model sees them, so that a new value gets the old subject."""
    said = set(terms(" ".join(question.own_words for question in questions)))
    closest = sorted(known, key=lambda fact: (len(said & set(terms(str(fact)))), fact.time), reverse=True)
    return closest[:_KNOWN_FACTS_SHOWN]


def _request(unread: UnreadMessages, known: Sequence[Fact], length: int) -> str:
    lines, number = [], 0
    for message in unread.messages:
        if message.role == "user":
            number += 1
            lines.append(f"User, message {number}: {one_line(message.own_words, length)}")
        else:
            lines.append(f"Assistant: {one_line(without_marks(message), length // 3)}")
    parts = [
        fenced("summary", [one_line(unread.summary.text, 6 * length)]),
        fenced("notes", [one_line(note, length) for note in unread.summary.notes], "\n"),
        fenced("facts", [one_line(str(fact), 120) for fact in known[: length // 20]], "\n"),
        fenced("conversation", lines, "\n"),
    ]
    return "\n\n".join(filter(None, parts))


def _grounded(items: Sequence[_ExtractedFact], questions: Sequence[Message], store: str) -> Iterator[Fact]:
    """The facts that the user really said: most of a value's words have to be in one of their own messages."""
    said = {number: set(terms(question.own_words)) for number, question in enumerate(questions, 1)}
    for item in items:
        subject, value = _line(item.subject, 60), _line(item.value, MAX_FACT_CHARACTERS)
        value = re.sub(r"^User, message \d+: ", "", value)  # a model that copies may copy the label too
        if value.endswith("?") or value.startswith("If "):
            continue  # a question or a supposition states nothing
        subject = subject_of(value) or subject  # so that "recent move: I moved to Lisbon" supersedes the home
        words = set(terms(value))
        # Small models miscount, so the number that they give only settles a tie.
        best = max(said, key=lambda number: (len(words & said[number]), number == item.message))
        question = questions[best - 1]
        if subject and 2 * len(words & said[best]) > len(words) and not Query(question.own_words).is_small_talk:
            # A wrong instruction would spoil every later answer, so the wording has to bear the model out.
            is_standing = (item.instruction or is_instruction(value)) and may_hold_instruction(question.own_words)
            yield Fact(subject, value, question.time, store, is_standing, _line(item.topics, 100), question.id)


def _line(text: str, length: int) -> str:
    return one_line(storable(text), length)
