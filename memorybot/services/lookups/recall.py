"""The lookup `recall`: past conversations by subject, by period or around one message, and the facts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.memory.browsing import PastConversations
from memorybot.memory.daily_log import parse_day
from memorybot.memory.excerpts import clock_remark
from memorybot.memory.facts import said_by
from memorybot.memory.recall import Excerpt, in_time_order
from memorybot.retrieval.query import Query
from memorybot.services.lookups.context import LookupContext, LookupResult, sentences
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.browsing import ConversationSpan, MessageFilter
from memorybot.text import count, one_line
from memorybot.types import Fact

_EXCERPTS_PER_PASSAGE = 3  # an excerpt is much shorter than a document's passage
_TOKENS_AROUND_AN_EXCERPT = 30  # its date, id and speaker
_FACTS_SHARE = 0.25
_REACH = 4  # messages on each side
# A conversation in brief is the start of its first messages. Many conversations get one short line each.
_BRIEF_MESSAGES = 4
_BRIEF_CHARACTERS = (100, 250)
_MOST_CONVERSATIONS = 500


def recall(
    context: LookupContext,
    query: Annotated[str, "What to find. Without it, every conversation of the period in brief"] = "",
    since: Annotated[str, "First day, YYYY-MM-DD"] = "",
    until: Annotated[str, "Last day, YYYY-MM-DD"] = "",
    role: Annotated[Literal["user", "assistant"] | None, "Only this side"] = None,
    around: Annotated[str, "An excerpt's id: get the messages around it whole"] = "",
) -> Steps[LookupResult]:
    """Look through earlier conversations with the user, and the facts known about them."""
    past = PastConversations(context.workspace.memory, context.user, context.library.store.name)
    if around:
        yield from context.announce("Reading an earlier conversation")
        return _around(context, past, around)
    wanted = message_filter(since, until, role)
    period = sentences(wanted.since and f"from {wanted.since}", wanted.until and f"until {wanted.until}")
    yield from context.announce(sentences("Recalling", f'"{query}"' if query else "conversations", period))
    facts = yield from _facts(context, past.scope, query, wanted)
    rest = replace(context, tokens=context.tokens - context.count(facts))
    result = (yield from _ranked(rest, past, query, wanted)) if query.strip() else _period(rest, past, wanted)
    return replace(result, after="\n\n".join(filter(None, [result.after, facts])))


def message_filter(since: str, until: str, role: Literal["user", "assistant"] | None = None) -> MessageFilter:
    first, last = (date.fromisoformat(parse_day(day.strip())) if day else None for day in (since, until))
    if first and last and last < first:
        raise UsageError(f"The period ends on {last}, before it begins on {first}.", "Swap the two days.")
    return MessageFilter(first, last, role)


def in_brief(
    past: PastConversations, span: ConversationSpan, wanted: MessageFilter, messages: int = 1, width: int = 250
) -> list[Excerpt]:
    """A conversation by the start of its first messages."""
    excerpts = past.first_messages(span.id, wanted, messages)
    return [
        replace(
            one,
            passage=replace(one.passage, text=one_line(one.passage.text, width)),
            heading=f"{one.heading} ({count(span.messages, 'message')})",
        )
        for one in excerpts
    ]


def _ranked(context: LookupContext, past: PastConversations, text: str, wanted: MessageFilter) -> Steps[LookupResult]:
    ranked = yield from past.ranked(Query(text, is_request=True), wanted)
    seen = {source.passage.id for source in context.seen if source.passage.kind == "memory"}
    new = [one for one in ranked if one.passage.id not in seen and one.place.message_id not in context.seen_messages]
    shown = context.fitting(new[: _EXCERPTS_PER_PASSAGE * context.limit], lambda one: _tokens(context, [one]))
    return LookupResult(
        "These are excerpts: other messages lie between them." if shown else "",
        excerpts=tuple(in_time_order(shown)),
        after=sentences(
            not ranked and "No earlier message matches.",
            len(new) < len(ranked) and "Matches that you have already are left out.",
            len(shown) < len(new) and "There are more matches than these: narrow the period or the query to count.",
        ),
    )


def _period(context: LookupContext, past: PastConversations, wanted: MessageFilter) -> LookupResult:
    newest_first = past.conversations(wanted)
    if not newest_first:
        return LookupResult("There is no conversation in that period.")
    characters = min(context.room, 20_000) * 3 / len(newest_first)  # a token is at least about three
    messages = int(max(1, min(_BRIEF_MESSAGES, characters // _BRIEF_CHARACTERS[1] - 1)))
    width = _BRIEF_CHARACTERS[characters > 2 * _BRIEF_CHARACTERS[1]]

    briefs = (in_brief(past, span, wanted, messages, width) for span in newest_first[:_MOST_CONVERSATIONS])
    shown = context.fitting(briefs, lambda excerpts: _tokens(context, excerpts))
    earlier = newest_first[len(shown) :]
    return LookupResult(
        f"{count(len(newest_first), 'conversation')}, each by the start of its first messages:",
        excerpts=tuple(in_time_order([one for excerpts in shown for one in excerpts])),
        after=_how_to_go_on(earlier, newest_first[0].last_day),
    )


def _how_to_go_on(earlier: Sequence[ConversationSpan], newest_day: str) -> str:
    if not earlier:
        return ""
    left_out, day = f"The {len(earlier):,} earliest are not shown.", earlier[0].last_day
    if day < newest_day:
        return f"{left_out} They go on with until {day}."
    before = next((f" The days before go on with until {one.last_day}." for one in earlier if one.last_day < day), "")
    return f"{left_out} Not all of {day} fit, so only a query finds the rest of that day.{before}"


def _around(context: LookupContext, past: PastConversations, id: str) -> LookupResult:
    number = re.fullmatch(r"\W*(?:id\W*)?(\d{1,18})\W*", id, re.IGNORECASE)
    nearest_first = past.around(int(number[1]), _REACH + 1) if number else []
    if not nearest_first:
        raise UsageError(f"There is no excerpt with the id {one_line(id, 30)}.", "Give an id that recall has shown.")
    centre = nearest_first[0]
    within_reach = [one for one in nearest_first if abs(one.place.position - centre.place.position) <= _REACH]
    shown = context.fitting(within_reach, lambda one: _tokens(context, [one]))
    if not shown:
        start = centre.passage.text[: int(max(context.room - _TOKENS_AROUND_AN_EXCERPT, 0)) // 3]
        excerpt = replace(centre, passage=replace(centre.passage, text=start))
        return LookupResult(excerpts=(excerpt,), after="The message is cut short, since there is no room for it all.")
    shown, left_out = in_time_order(shown), nearest_first[len(shown) :]
    return LookupResult(
        excerpts=tuple(shown),
        after=sentences(
            any(one.place.position < centre.place.position for one in left_out)
            and f"There are earlier messages: around {shown[0].passage.id}.",
            any(one.place.position > centre.place.position for one in left_out)
            and f"There are later messages: around {shown[-1].passage.id}.",
        ),
    )


def _facts(context: LookupContext, scope: Scope, text: str, wanted: MessageFilter) -> Steps[str]:
    """The facts that bear on the query and were said in the period, each with its earlier values."""
    facts, asked = context.workspace.memory.facts, set(terms(text))
    histories = facts.histories(scope) if wanted.role != "assistant" else []
    if text.strip() and histories:
        close = [fact for fact in (yield from facts.relevant(Query(text, is_request=True), scope)) if not fact.standing]
        histories = [one for one in histories if one[-1] in close or asked & set(terms(" ".join(map(str, one))))]

    def line(fact: Fact, later: Fact | None) -> str:
        replaced = f", and replaced on {later.time.date()}" if later else ""
        return f"- {fact} ({said_by(fact)} on {fact.time.date()}{clock_remark(fact)}{replaced})"

    lines = [
        line(fact, later)
        for history in histories
        for fact, later in zip(history, [*history[1:], None], strict=True)
        if wanted.has_day(fact.time.date())
    ]
    shown = context.fitting(lines, lambda line: context.count(line) + 1, _FACTS_SHARE)
    more = [f"and {len(lines) - len(shown):,} more"] * (len(shown) < len(lines))
    return "\n".join(["Facts about the user:", *shown, *more]) if lines else ""


def _tokens(context: LookupContext, excerpts: Sequence[Excerpt]) -> int:
    return sum(context.count(one.passage.text) + _TOKENS_AROUND_AN_EXCERPT for one in excerpts)
