"""The page's controls. Each turns into a line that could have been typed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from memorybot.config import make_private_folder
from memorybot.events import Table
from memorybot.session import Session
from memorybot.text import one_line, storable
from memorybot.web import markup


def send(*lines: str) -> None:
    """Called by a control, before the script runs."""
    st.session_state["lines"] = list(lines)


def show_sidebar(session: Session) -> None:
    state, preferences = session.state, session.state.preferences
    st.subheader("memorybot")
    st.html(markup.plain(state.workspace.settings.model, "aside"))
    stores = sorted({*state.workspace.library.names(), state.store_name})
    picker = _follows("store", state.store_name, lambda name: f'/ccs "{name}"')
    st.selectbox("Store", stores, accept_new_options=True, help="Type a name to create one.", **picker)
    left, right = st.columns(2)
    left.number_input("Passages (/cc)", 0, 1_000, **_follows("cc", preferences.passages, "/cc {}".format))
    right.number_input("Recall (/mc)", 0, 1_000, **_follows("mc", preferences.conversations, "/mc {}".format))
    st.toggle("Window (/wm)", **_follows("wm", preferences.window, lambda on: f"/wm {'on' if on else 'off'}"))
    st.button("New conversation", on_click=send, args=("/new",), width="stretch")
    with st.expander("Add", expanded=True):
        _show_adding(session)
    with st.expander("Facts"):
        _show_facts(session)
    with st.expander("Daily logs"):
        days = state.workspace.chat_log.days()[::-1]
        st.selectbox("Day", days, placeholder="No logs yet", key="day")
        st.button("Read", on_click=lambda: send(f"/logs {st.session_state['day']}"), disabled=not days)


def _follows(key: str, value: object, line_for: Callable[[Any], str]) -> dict[str, Any]:
    """A control that shows the session's value, which a typed command may have changed."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: send(line_for(st.session_state[key]))}


def _show_adding(session: Session) -> None:
    # A new key empties the uploader.
    key = f"files {st.session_state.setdefault('uploads', 0)}"

    def add_files() -> None:
        folder = session.state.workspace.settings.home / "uploads" / session.state.store_name
        st.session_state["uploads"] += 1
        send(*(f"/add-docs {path}" for path in _save(st.session_state[key], folder)))

    def add_link() -> None:
        if link := one_line(st.session_state["link"]):
            address = link if "://" in link else f"https://{link}"
            send(f'{"/add-url" if st.session_state["crawl"] else "/add-docs"} "{address}"')

    st.file_uploader("Files", accept_multiple_files=True, key=key, on_change=add_files)
    with st.form("links", clear_on_submit=True, border=False):
        st.text_input("Web page or YouTube link", key="link")
        st.checkbox("Follow its links", key="crawl")
        st.form_submit_button("Add link", on_click=add_link)


def _save(files: Sequence[Any], folder: Path) -> list[Path]:
    paths = [make_private_folder(folder) / _file_name(file.name) for file in files]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file.getvalue())
    return paths


def _file_name(given: str) -> str:
    return one_line(storable(given)).replace("\\", "/").rpartition("/")[2].lstrip(".")[-80:] or "upload"


def _show_facts(session: Session) -> None:
    for event in session.look("/facts"):
        if not isinstance(event, Table):
            st.html(markup.of_event(event) or "<p></p>")
            continue
        for number, fact, *_ in event.rows:
            text, button = st.columns([3, 2], vertical_alignment="center")
            text.html(markup.plain(fact))
            button.button("Delete", key=f"fact {number}", on_click=send, args=(f"/facts delete {number}",))
