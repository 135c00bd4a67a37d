"""Draws the recorded messages of a conversation, or the first screen if it has none."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from memorybot.events import Unchecked
from memorybot.frontends.page import markup
from memorybot.frontends.page.jobs import Job
from memorybot.frontends.page.tab import Drawn, Tab
from memorybot.frontends.rendering.wording import best_heading
from memorybot.memory.excerpts import without_marks
from memorybot.services.store_contents import store_contents
from memorybot.services.transcript import TranscriptEntry, read_transcript, sources_version
from memorybot.text import cite, count, one_line
from memorybot.types import Conversation, Message, Source

_PREVIEW_CHARACTERS = 140
_GROWTH = 10  # messages


def show_messages(tab: Tab, conversation: Conversation, *, is_idle: bool) -> Message | None:
    """Draw the last messages, and return the very last."""
    messages, has_earlier = _in_view(tab, conversation)
    answers = _answers(tab, conversation, [message for message in messages if message.role != "user"])
    if has_earlier:
        earlier = partial(_show_earlier, tab, messages[0])
        st.html(markup.box(tab.button("Show earlier messages", "earlier", earlier, "chip"), "centred"))
    last_day = None
    for message in messages:
        html, actions = answers.get(message.id) or (markup.plain(message.text, "said"), {})
        tab.actions |= actions
        can_retry = is_idle and message is messages[-1] and message.status != "whole"
        retry = tab.button("Try again", f"retry {message.id}", partial(tab.send, "/retry"), "link") if can_retry else ""
        html += not_answered(retry) if message.status == "unanswered" else retry
        if (day := message.time.astimezone().date()) != last_day:
            html, last_day = markup.plain(markup.day_name(day), "aside day") + html, day
        st.chat_message(message.role).html(markup.box(html, id=f"message-{message.id}"))
    return messages[-1] if messages else None


def show_welcome(tab: Tab, store: str) -> None:
    settings, total = tab.workspace.settings, store_contents(tab.workspace, store, "", 0).total
    documents = (
        f"Ask about the {count(total, 'source')} in the store {store}, or add more under Files in the side bar."
        if total
        else "Upload a file or add a link under Files in the side bar, and then ask about it."
    )
    steps = (
        f"{documents} Each answer shows its sources, and a click opens one.",
        "Or just talk. What you say is remembered, also in later conversations.",
        "Type @ and a file's name to point at it, or /help for the commands.",
    )
    html = f"<h2>What would you like to know?</h2><ul>{''.join(f'<li>{markup.plain(one)}</li>' for one in steps)}</ul>"
    html += markup.plain(f"The model that answers is {settings.model} ({settings.provider}).", "aside")
    if settings.has_small_model:
        html += markup.plain("It is very small and makes things up, so its best passage comes with it.", "unchecked")
        html += tab.button("Connect a better model", "setup", partial(tab.send, "/setup"), "chip")
    st.html(markup.box(html, "welcome"))


def not_answered(button: str) -> str:
    return markup.box(markup.plain("Not answered.", "aside") + button, "after-said")


def lookups(lines: Sequence[str]) -> str:
    return "".join(markup.plain(line, "aside lookup") for line in tuple(lines))


def _in_view(tab: Tab, conversation: Conversation) -> tuple[list[Message], bool]:
    """The messages to draw, and whether there are earlier ones.

    The first one stays for a while as others come, since the browser lays them all out again when that changes.
    """
    limit = tab.limits["messages"]
    messages = tab.workspace.memory.conversations.last_messages(conversation, limit + _GROWTH)
    ids, start = [message.id for message in messages], max(0, len(messages) - limit)
    is_all = len(messages) < limit + _GROWTH
    if tab.first_message in ids[0 if is_all else 1 : start]:
        start = ids.index(tab.first_message)
    tab.first_message = ids[start] if ids else 0
    return messages[start:], start > 0


def _answers(tab: Tab, conversation: Conversation, messages: Sequence[Message]) -> dict[int, Drawn]:
    """The answers by their ids. Each is made once, since it may have a hundred recalled excerpts among its sources."""
    version, jobs = sources_version(tab.workspace, conversation.store), tab.worker.answered
    keys = {message.id: (message, message.id in jobs, message.id in tab.listed, version) for message in messages}
    new = [message for message in messages if keys[message.id] not in tab.answers]
    for entry in read_transcript(tab.workspace, conversation, new):
        tab.answers[keys[entry.message.id]] = _drawn(tab, entry, jobs.get(entry.message.id))
    tab.answers = {key: tab.answers[key] for key in keys.values()}
    return {id: tab.answers[key] for id, key in keys.items()}


def _drawn(tab: Tab, entry: TranscriptEntry, job: Job | None) -> Drawn:
    entry = _with_what_the_record_lacks(entry, job)
    message = entry.message
    actions = {_opening(message, one): partial(_open, tab, entry, one.number) for one in entry.sources}
    actions[_listing(message)] = partial(tab.listed.add, message.id)
    return lookups(job.lookups if job else ()) + _answer(entry, message.id in tab.listed), actions


def _show_earlier(tab: Tab, first_shown: Message) -> None:
    tab.show_more("messages")
    tab.scroll_to(f"message-{first_shown.id}")


def _open(tab: Tab, entry: TranscriptEntry, number: int) -> None:
    tab.opened = tuple(source for source in entry.sources if source.number == number)


def _opening(message: Message, source: Source) -> str:
    return f"open {message.id} {source.number}"


def _listing(message: Message) -> str:
    return f"list {message.id}"


def _with_what_the_record_lacks(entry: TranscriptEntry, job: Job | None) -> TranscriptEntry:
    """Add the results of queries. An unchecked answer keeps only its best passages: after a restart, a document's."""
    answer = job.answer if job else None
    if entry.is_unchecked:
        documents = [one for one in entry.sources if one.passage.kind == "document" and one.passage.text]
        best = sorted(documents, key=lambda one: -one.passage.score)[:1]
        if answer:
            by_id = {(one.passage.kind, one.passage.id): one for one in entry.sources if one.passage.text}
            best = [source for one in answer.best_passages if (source := by_id.get((one.kind, one.id)))]
        return replace(entry, sources=tuple(best))
    sent = {one.number: one for one in (answer.sources if answer else ()) if one.passage.kind == "document"}
    is_query = (one.passage.positions is None and one.number in sent for one in entry.sources)
    sources = (sent[one.number] if is_one else one for one, is_one in zip(entry.sources, is_query, strict=True))
    return replace(entry, sources=tuple(sources))


def _answer(entry: TranscriptEntry, is_listed: bool) -> str:
    message, sources = entry.message, entry.sources
    cut = markup.plain("Cut off here.", "aside") if message.status == "cut" else ""
    if entry.is_unchecked:
        warning = markup.plain(Unchecked.text, "unchecked")
        return warning + markup.answer(without_marks(message)) + cut + "".join(_best(message, one) for one in sources)
    if not sources:
        return markup.answer(without_marks(message)) + cut
    actions = {source.number: _opening(message, source) for source in sources}
    return markup.cited_answer(message, actions) + cut + _sources(message, sources, is_listed)


def _best(message: Message, source: Source) -> str:
    heading = markup.button(best_heading(source.passage), _opening(message, source), "source")
    return f"{heading}<blockquote>{markup.document(source.passage.text)}</blockquote>"


def _sources(message: Message, sources: Sequence[Source], is_listed: bool) -> str:
    """The cited sources in view, and all that were sent one click away. That list is made at the click."""

    def opener(source: Source, style: str) -> str:
        name = f"[{source.number}] {cite(source.passage)}"
        return markup.button(name, _opening(message, source), style, title=name)

    def preview(number: int) -> str:
        text = " … ".join(source.passage.text for source in sources if source.number == number)
        return markup.plain(one_line(text, _PREVIEW_CHARACTERS), "aside preview clipped")

    best = {source.number: source for source in sorted(sources, key=lambda source: source.passage.score)}
    numbered = [best[number] for number in sorted(best)]
    cited = "".join(opener(source, "chip") for source in numbered if source.cited)
    sent = "".join(opener(source, "item") + preview(source.number) for source in numbered) if is_listed else None
    return (cited and markup.box(cited, "chips")) + markup.details(f"Sources ({len(best)})", _listing(message), sent)
