"""The browser page: the script that Streamlit runs at every click."""

import time
from contextlib import closing

import streamlit as st

from memorybot.events import Answered, Event, Progress, Question, Result, Text
from memorybot.memory.excerpts import without_marks
from memorybot.repl.progress import describe
from memorybot.web import markup
from memorybot.web.launch import Desk
from memorybot.web.sidebar import send, show_sidebar

_MESSAGES_SHOWN = 100
_FRAME_SECONDS = 0.05


def show_page(desk: Desk) -> None:
    st.set_page_config("memorybot")
    st.html(markup.STYLE)
    session = desk.session
    is_secret = bool(session.question and session.question.secret)
    typed = st.chat_input("Ask anything, or type /help", disabled=is_secret)
    lines = [typed] if typed else st.session_state.pop("lines", [])
    with desk.lock:
        starting = st.empty()
        for event in session.start().follow():
            if isinstance(event, Progress):
                starting.html(markup.plain(describe(event), "aside"))
            else:
                desk.output.append(event)
        starting.empty()
        with st.sidebar:
            show_sidebar(session)
        last_said = _show_conversation(desk)
        if lines:
            desk.output.clear()
            for line in lines:
                _handle(desk, line, is_typed=bool(typed))
            st.rerun()
        desk.output += session.state.upkeep.take()
        _show_output(desk, last_said)


def _show_conversation(desk: Desk) -> str:
    """From the record, so that a reload, /resume and /forget all show as they are. Returns the last text."""
    messages = desk.session.transcript(_MESSAGES_SHOWN)
    for message in messages:
        with st.chat_message(message.role):
            sources = desk.sources.get(message.id)
            text = message.text if sources else without_marks(message)
            st.html(markup.plain(text) if message.role == "user" else markup.answer(text))
            if message.status == "cut":
                st.caption("Cut off here.")
            if sources:
                st.expander(f"Sources ({sources[-1].number})").html(markup.sources(sources))
    return messages[-1].text if messages else ""


def _show_output(desk: Desk, last_said: str) -> None:
    for event in desk.output:
        is_shown = isinstance(event, Question | Result) and event.text == last_said  # a tool's dialog is recorded
        if not is_shown and (html := markup.of_event(event)):
            st.html(html)
    if (question := desk.session.question) and question.secret:
        with st.form("secret", clear_on_submit=True):
            st.text_input("Key", type="password", key="key")
            st.form_submit_button("Send", on_click=lambda: send(st.session_state["key"]))
    elif question:
        row = st.container(horizontal=True)
        for choice in question.choices:
            row.button(markup.label(choice), key=f"choice {choice}", on_click=send, args=(choice,))


def _handle(desk: Desk, line: str, *, is_typed: bool) -> None:
    session = desk.session
    was_asked = session.question is not None
    if is_typed and not session.is_secret(line):
        st.chat_message("user").html(markup.plain(line))
    place = st.chat_message("assistant").empty()
    answer, drawn = "", 0.0
    last: Event | None = None
    with closing(session.handle(line)) as events:
        for event in events:
            if isinstance(event, Text):
                answer += event.text
            elif isinstance(event, Answered):
                desk.sources[session.transcript(1)[0].id] = event.answer.sources
            elif not isinstance(event, Progress):
                desk.output.append(event)
            if time.monotonic() - drawn > _FRAME_SECONDS or type(event) is not type(last):
                drawn, last = time.monotonic(), event
                if answer:
                    place.html(markup.answer(answer))
                elif isinstance(event, Progress) and event.total:
                    place.progress(min(1, event.done / event.total), markup.label(f"{event.label} {event.unit}"))
                elif isinstance(event, Progress):
                    place.html(markup.plain(describe(event), "aside"))
    if was_asked:  # it may have confirmed an erasure, and excerpts of what was erased must not stay on show
        for id, sources in desk.sources.items():
            desk.sources[id] = tuple(source for source in sources if source.passage.kind != "memory")


show_page(Desk.current)
