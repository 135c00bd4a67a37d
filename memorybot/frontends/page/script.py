"""The browser page: the script that Streamlit runs at every click. It only draws, and the worker does the work."""

from collections.abc import Sequence

import streamlit as st

from memorybot.commands.registry import find
from memorybot.errors import MemorybotError
from memorybot.events import Copy, Failure, Question, Result, Unchecked
from memorybot.frontends.page import markup
from memorybot.frontends.page.sidebar import show_sidebar
from memorybot.frontends.page.worker import Job, Snapshot, Worker
from memorybot.frontends.rendering.wording import describe
from memorybot.memory.citations import Citations
from memorybot.memory.excerpts import without_marks
from memorybot.text import one_line

_FRAME_SECONDS = 0.1


def show_page(worker: Worker) -> None:
    view = worker.view()
    question, last_said = None, ""
    if snapshot := view.snapshot:
        with st.sidebar:
            show_sidebar(worker, snapshot, is_busy=bool(view.pending))
        last_said = _show_conversation(worker, snapshot)
        if not view.pending:
            question = snapshot.question
            _show_unanswered(snapshot.unanswered)
    for job in view.done:
        _show_output(job, last_said)
    if question:
        _show_question(worker, question, last_said)
    if view.pending:
        _show_running(worker, view.pending[0])
    with st.bottom:
        with st.container():  # always there, so that the message box keeps its place, and with it the focus
            _show_queue(view.pending)
        st.chat_input(
            "Ask anything, or type /help",
            key="typed",
            disabled=bool(question and question.secret),
            on_submit=lambda: worker.send(st.session_state["typed"], question),
        )


def _show_conversation(worker: Worker, snapshot: Snapshot) -> str:
    """Draw the conversation, and return the text of its last message."""
    transcript = worker.transcript(snapshot.conversation)
    for message, sources in transcript:
        with st.chat_message(message.role):
            if is_unchecked := Citations.of_last([message]).is_unchecked:
                st.html(markup.plain(Unchecked.text, "unchecked"))
            text = message.text if sources and not is_unchecked else without_marks(message)
            st.html(markup.plain(text) if message.role == "user" else markup.answer(text))
            if message.status == "cut":
                st.caption("Cut off here.")
            elif message.status == "unanswered":
                st.caption("Not answered. /retry sends it again." if message is transcript[-1][0] else "Not answered.")
            if sources and is_unchecked:
                st.html(markup.best_passages(sources))
            elif sources:
                st.expander(f"Sources ({len({one.number for one in sources})})").html(markup.sources(sources))
    return transcript[-1][0].text if transcript else ""


def _show_unanswered(text: str) -> None:
    if text:
        with st.chat_message("user"):
            st.html(markup.plain(text))
            st.caption("Not answered. /retry sends it again.")


def _show_output(job: Job, last_said: str = "") -> None:
    for event in tuple(job.output):
        if isinstance(event, Question) or event == Result(last_said):  # a tool's dialog is recorded
            continue
        if isinstance(event, Result) and job.command == "/logs":
            st.html(markup.log(event.text))
        elif isinstance(event, Result) and job.command in find("/help").names:
            st.html(markup.columns(event.text))
        elif isinstance(event, Copy):  # a browser lets only a click write to the clipboard
            st.caption("The button in this box's corner copies the answer.")
            st.code(event.text, language=None, wrap_lines=True)
        elif html := markup.of_event(event):
            st.html(html)


def _show_question(worker: Worker, question: Question, last_said: str) -> None:
    if question.text != last_said:
        st.html(markup.plain(question.text))
    if question.secret:
        with st.form("secret", clear_on_submit=True):
            st.text_input("Key", type="password", key="key")
            st.form_submit_button("Send", on_click=lambda: worker.send(st.session_state["key"], question))
        return
    row = st.container(horizontal=True)
    for choice in question.choices:
        # A key for each question, so that a click that is on its way cannot land on the next one's button.
        key = f"choice {id(question)} {choice}"
        row.button(markup.label(choice), key=key, on_click=worker.send, args=(choice, question))


@st.fragment(run_every=_FRAME_SECONDS)
def _show_running(worker: Worker, job: Job) -> None:
    if not worker.is_running(job):
        st.rerun()
    if job.line and not job.command and not job.is_secret:
        st.chat_message("user").html(markup.plain(job.line))
    with st.chat_message("assistant"):
        progress = job.progress
        if job.is_unchecked:
            st.html(markup.plain(Unchecked.text, "unchecked"))
        if job.answer:
            st.html(markup.answer(job.answer))
        elif progress and progress.total:
            st.progress(min(1, progress.done / progress.total), markup.label(f"{progress.label} {progress.unit}"))
        else:
            st.html(markup.plain(describe(progress) if progress else "Working...", "aside"))
    _show_output(job)


def _show_queue(pending: Sequence[Job]) -> None:
    for job in pending[1:]:
        st.html(markup.plain(f"Waiting: {'a hidden line' if job.is_secret else one_line(job.line or '', 90)}", "aside"))
    if pending:
        running = pending[0]
        label = "Stopping..." if running.is_stopping else "Stop"
        st.button(label, key=f"stop {running.key}", on_click=running.stop, disabled=running.is_stopping)


st.set_page_config("memorybot")
st.html(markup.STYLE)
try:
    show_page(Worker.current)
except MemorybotError as error:
    st.html(markup.of_event(Failure(error)))
