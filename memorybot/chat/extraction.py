"""Upkeep's call on a conversation: it folds some exchanges into the summary, and takes facts and notes from them."""

from collections.abc import Sequence
from dataclasses import replace

from memorybot.chat.extracted_facts import ExtractedFact, clean_line, nearest_facts, new_facts, numbered_facts
from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.chat.upkeep_failures import Failures
from memorybot.events import Events, Notice
from memorybot.memory.excerpts import without_marks
from memorybot.models.protocols import UPKEEP
from memorybot.models.schemas import StrictModel
from memorybot.retrieval.query import Query
from memorybot.storage.sql.summaries import Summary, UnreadMessages
from memorybot.text import one_line
from memorybot.types import Conversation, Fact
from memorybot.workspace import Workspace

_SUMMARY_CHARACTERS = 1_200
_NOTES, _NOTE_CHARACTERS = 5, 160
_FACTS_PER_CALL = 10
_MOST_MESSAGES = 20


class _Extraction(StrictModel):
    facts: list[ExtractedFact]
    summary: str
    notes: list[str]


_EXTRACTOR = SubAgent(UPKEEP, _Extraction, answer_tokens=900)


def learn(workspace: Workspace, conversation: Conversation, has_ended: bool, failures: Failures) -> Events:
    """Read a conversation's next unread exchanges, and save the summary, notes and facts that come of them."""
    memory = workspace.memory
    unread = _next_exchanges(memory.summaries.unread(conversation, _MOST_MESSAGES + 2 * len(failures)), failures)
    if not has_ended and unread.messages and unread.messages[-1].role == "assistant":
        unread = replace(unread, messages=unread.messages[:-1])  # /retry may yet replace it, so it waits
    questions = [message for message in unread.messages if message.role == "user"]
    if all(Query(question.text).is_wordless for question in questions):
        memory.summaries.mark_read(unread, unread.summary, [])
        return
    scope = memory.scope(conversation.user, conversation.store)
    known = nearest_facts(memory.facts, scope, [question.own_words for question in questions])
    with failures.counting([question.id for question in questions]):
        reply: _Extraction = yield from _EXTRACTOR.require(
            workspace, conversation.user, lambda length: _request(unread, known, length)
        )
    notes = [line for note in reply.notes if (line := clean_line(note, _NOTE_CHARACTERS))][-_NOTES:]
    summary = Summary(clean_line(reply.summary, _SUMMARY_CHARACTERS) or unread.summary.text, tuple(notes))
    facts = new_facts(memory.facts, scope, conversation.store, reply.facts[:_FACTS_PER_CALL], questions, known)
    if memory.summaries.mark_read(unread, summary, facts) and facts:
        yield Notice(
            f"Learnt: {'; '.join(one_line(str(fact), 80).rstrip('.') for fact in facts)}. See /facts.", quiet=True
        )


def _next_exchanges(unread: UnreadMessages, failures: Failures) -> UnreadMessages:
    """Those of the unread messages that go into one request. An answer stays with its question."""
    asked = [message.id for message in unread.messages if message.role == "user"]
    chosen, kept = failures.next_batch(asked, _MOST_MESSAGES // 2), []
    is_chosen = True  # for an answer whose question was read before
    for message in unread.messages:
        if is_chosen := message.id in chosen if message.role == "user" else is_chosen:
            kept.append(message)
    return replace(unread, messages=kept[:_MOST_MESSAGES])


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
        numbered_facts(known, length),
        fenced("conversation", lines, "\n"),
    ]
    return "\n\n".join(filter(None, parts))
