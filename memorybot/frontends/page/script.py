"""The browser page: the script that Streamlit runs at every click. It only draws, and the worker does the work."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from memorybot.commands.registry import find
from memorybot.events import Copy, Question, Result, Unchecked
from memorybot.frontends.page import markup
from memorybot.frontends.page.conversation import lookups, not_answered, show_messages, show_welcome
from memorybot.frontends.page.jobs import Job, View
from memorybot.frontends.page.sidebar import show_sidebar
from memorybot.frontends.page.source_view import show_opened
from memorybot.frontends.page.tab import Tab, showing_errors
from memorybot.frontends.rendering.wording import describe
from memorybot.text import one_line
from memorybot.types import OWNER

_FRAME_SECONDS = 0.1


def show_page(tab: Tab) -> None:
    """Each part has a container that is always there, so that the parts after it keep their state and the focus."""
    tab.begin_run()
    view = tab.worker.view(tab.place)
    conversation, question, last_said = view.conversation, view.question, ""
    tab.shown = replace(tab.place, conversation=conversation)
    with st.container(), showing_errors():
        last_said = _show_conversation(tab, view)
    with st.container():
        for job in view.done:
            _show_output(tab, job, last_said)
        if question:
            _show_question(tab, question, last_said)
        if view.pending:
            _show_running(tab, view.pending[0], view.pending[0].is_in(conversation))
    with st.bottom.container():
        _show_queue(view)
    # Outside `with st.bottom`: only then does Streamlit keep the end of the page in view.
    st.chat_input(
        "Ask anything, or type /help",
        key="typed",
        disabled=bool(question and question.secret),
        on_submit=lambda: tab.asked.append(partial(tab.send, st.session_state["typed"], question)),
    )
    if conversation and view.snapshot:
        is_private = conversation.store in tab.workspace.memory.private_stores(OWNER)
        status = f"Store {conversation.store}{' (private)' * is_private} · {tab.workspace.settings.model}"
        st.bottom.html(markup.plain(status, "aside status clipped"))
        with st.sidebar, showing_errors():
            show_sidebar(tab, view, conversation, view.snapshot.preferences)
        show_opened(tab, conversation.store)
    tab.listen()


def _show_conversation(tab: Tab, view: View) -> str:
    """Draw the conversation, and return the text of its last message."""
    if not view.conversation:
        return ""
    last = show_messages(tab, view.conversation, is_idle=not view.pending)
    is_answering = any(job.is_typed_text and job.is_in(view.conversation) for job in view.pending)
    if view.snapshot and view.is_current and view.snapshot.unanswered:
        retry = tab.button("Try again", "retry", lambda: tab.send("/retry"), "link")  # the record could not take it
        st.chat_message("user").html(markup.plain(view.snapshot.unanswered, "said") + not_answered(retry))
    elif not (last or is_answering):
        show_welcome(tab, view.conversation.store)
    return last.text if last else ""


def _show_output(tab: Tab, job: Job, last_said: str = "") -> None:
    if not (tab.worker.is_running(job) or job in tab.worker.answered.values()) and job.lookups:
        st.html(lookups(job.lookups))
    for event in tuple(job.output):
        if isinstance(event, Question) or event == Result(last_said):  # a tool's dialog is recorded
            continue
        if isinstance(event, Result) and job.command == "/logs":
            st.html(markup.box(markup.answer(event.text), "log"))
        elif isinstance(event, Result) and job.command in find("/help").names:
            st.html(markup.columns(event.text))
        elif isinstance(event, Copy):  # a browser lets only a click write to the clipboard
            st.caption("The button in this box's corner copies the answer.")
            st.code(event.text, language=None, wrap_lines=True)
        elif html := markup.of_event(event):
            st.html(html)


def _show_question(tab: Tab, question: Question, last_said: str) -> None:
    with st.container(border=True):
        if question.text != last_said:
            st.html(markup.plain(question.text))
        if question.secret:
            with st.form("secret", clear_on_submit=True, border=False):
                st.text_input("Key", type="password", key="key")
                st.form_submit_button("Send", on_click=lambda: tab.send(st.session_state["key"], question))
            return
        row = st.container(horizontal=True)
        for choice in question.choices:
            # A key for each question, so that a click that is on its way cannot land on the next one's button.
            key = f"choice {id(question)} {choice}"
            row.button(markup.label(choice), key=key, on_click=tab.send, args=(choice, question))


@st.fragment(run_every=_FRAME_SECONDS)
def _show_running(tab: Tab, job: Job, is_here: bool) -> None:
    tab.asked.clear()
    if not tab.worker.is_running(job):
        st.rerun()
    if not is_here:
        return
    if job.line and job.is_typed_text and not job.is_secret:
        st.chat_message("user").html(markup.plain(job.line, "said"))
    with st.chat_message("assistant"), showing_errors():
        progress, html = job.progress, lookups(tab.worker.lookups(job))
        html += markup.plain(Unchecked.text, "unchecked") if job.is_unchecked else ""
        if job.text:
            html += markup.answer(job.text)
        elif not (progress and progress.total):
            html += markup.plain(describe(progress) if progress else "Working...", "aside working")
        st.html(markup.box(html))
        if progress and progress.total and not job.text:
            st.progress(min(1, progress.done / progress.total), markup.label(f"{progress.label} {progress.unit}"))
    _show_output(tab, job)


def _show_queue(view: View) -> None:
    if not view.pending:
        return
    running, *waiting = view.pending
    if not running.is_in(view.conversation):
        st.html(markup.plain("Busy in another conversation.", "aside"))
    _show_waiting(waiting)
    label = "Stopping..." if running.is_stopping else "Stop"
    st.button(label, key=f"stop {running.key}", on_click=running.stop, disabled=running.is_stopping, size="medium")


def _show_waiting(jobs: Sequence[Job]) -> None:
    for job in jobs:
        st.html(markup.plain(f"Waiting: {'a hidden line' if job.is_secret else one_line(job.line or '', 90)}", "aside"))


st.set_page_config("memorybot")
st.html(markup.STYLE)
with showing_errors():
    show_page(Tab.current())
