"""The page's controls. Each turns into a line that could have been typed."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from memorybot.events import Table
from memorybot.frontends.page import markup
from memorybot.frontends.page.uploads import save_uploads
from memorybot.frontends.page.worker import Snapshot, Worker
from memorybot.text import one_line


def show_sidebar(worker: Worker, snapshot: Snapshot, *, is_busy: bool) -> None:
    workspace, store, preferences = worker.session.state.workspace, snapshot.conversation.store, snapshot.preferences

    def follows(key: str, value: object, line_for: Callable[[Any], str]) -> dict[str, Any]:
        """A control that shows the session's value, which a typed command may have changed."""
        if not is_busy or key not in st.session_state:  # while busy, its own change may be waiting in the queue
            st.session_state[key] = value
        return {"key": key, "on_change": lambda: worker.send(line_for(st.session_state[key]))}

    st.subheader("memorybot")
    st.html(markup.plain(workspace.settings.model, "aside"))
    stores = sorted({*workspace.stores.names(), store})
    picker = follows("store", store, lambda name: f'/ccs "{name}"')
    st.selectbox("Store", stores, accept_new_options=True, help="Type a name to create one.", **picker)
    left, right = st.columns(2)
    left.number_input("Passages (/cc)", 0, 1_000, **follows("cc", preferences.passages, "/cc {}".format))
    right.number_input("Recall (/mc)", 0, 1_000, **follows("mc", preferences.conversations, "/mc {}".format))
    st.toggle("Window (/wm)", **follows("wm", preferences.window, lambda on: f"/wm {'on' if on else 'off'}"))
    st.button("New conversation", on_click=worker.send, args=("/new",), width="stretch")
    with st.expander("Add", expanded=True):
        _show_adding(worker, store)
    with st.expander("Facts"):
        _show_facts(worker)
    with st.expander("Daily logs"):
        days = workspace.daily_log.days()[::-1]
        st.selectbox("Day", days, placeholder="No logs yet", key="day")
        st.button("Read", on_click=lambda: worker.send(f"/logs {st.session_state['day']}"), disabled=not days)


def _show_adding(worker: Worker, store: str) -> None:
    # A new key empties the uploader.
    key = f"files {st.session_state.setdefault('uploads', 0)}"

    def add_files() -> None:
        folder = worker.session.settings.home / "uploads" / store
        paths, notices = save_uploads(((file.name, file.getvalue()) for file in st.session_state[key]), folder)
        if paths:
            worker.send("/add-docs " + " ".join(f'"{path}"' for path in paths), notices=notices)
        st.session_state["uploads"] += 1

    def add_link() -> None:
        if link := one_line(st.session_state["link"]):
            address = link if "://" in link else f"https://{link}"
            worker.send(f'{"/add-url" if st.session_state["crawl"] else "/add-docs"} "{address}"')

    st.file_uploader("Files", accept_multiple_files=True, key=key, on_change=add_files)
    with st.form("links", clear_on_submit=True, border=False):
        st.text_input("Web page or YouTube link", key="link")
        st.checkbox("Follow its links", key="crawl")
        st.form_submit_button("Add link", on_click=add_link)


def _show_facts(worker: Worker) -> None:
    for event in worker.session.look("/facts"):
        if not isinstance(event, Table):
            st.html(markup.of_event(event) or "<p></p>")
            continue
        for number, fact, *_ in event.rows:
            text, button = st.columns([3, 2], vertical_alignment="center")
            text.html(markup.plain(fact))
            button.button("Delete", key=f"fact {number}", on_click=worker.send, args=(f"/facts delete {number}",))
