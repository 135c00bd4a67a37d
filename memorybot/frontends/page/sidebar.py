"""The side bar: the store, its conversations, and the settings. Each control is a line that could have been typed."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from memorybot.frontends.page import markup
from memorybot.frontends.page.files import show_files
from memorybot.frontends.page.jobs import View
from memorybot.frontends.page.tab import Control, Tab, showing_errors
from memorybot.services.facts import fact_histories
from memorybot.text import one_line
from memorybot.types import OWNER, Conversation, Preferences


def show_sidebar(tab: Tab, view: View, conversation: Conversation, preferences: Preferences) -> None:
    workspace, store = tab.workspace, conversation.store

    def follows(
        name: str, value: object, line_for: Callable[[Any], str], send: Callable[[str], None] = tab.send
    ) -> dict[str, Any]:
        """The arguments of a control that shows the session's value, which a typed command may have changed.

        The control is then made anew. If it were only set, a busy browser could report the old value, as a change.
        """
        control = tab.controls.get(name)
        # While busy, its own change may be waiting in the queue.
        if not control or control.key not in st.session_state or (not view.pending and control.shown != value):
            control = tab.controls[name] = Control(first=value, shown=value)

        def on_change() -> None:
            if (chosen := st.session_state[control.key]) != control.shown:
                control.shown = chosen
                send(line_for(chosen))

        return {"key": control.key, "value": control.first, "on_change": on_change}

    st.html(markup.plain("memorybot", "brand"))
    stores = sorted({*workspace.stores.names(), store}, key=str.casefold)
    if "store" in tab.controls and tab.controls["store"].first not in stores:  # renamed or deleted
        del tab.controls["store"]
    picker = follows("store", store, '/ccs "{}"'.format)
    # No typing here: the box drops what is typed as soon as that spells the chosen name, as "work" in "workshop".
    st.selectbox("Store", stores, stores.index(picker.pop("value")), filter_mode=None, **picker)
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        is_private = store in workspace.memory.private_stores(OWNER)
        private = follows("private", is_private, partial(_switch, "/private"), tab.send_to_shown_store)
        st.toggle("Private", help="Other stores do not recall its conversations or facts.", **private)
        _show_new_store(tab)
    st.button("New conversation", type="primary", on_click=tab.send, args=("/new",), width="stretch")
    with st.container():
        _show_conversations(tab, conversation)
    with st.expander("Files", expanded=True):
        show_files(tab, store)
    for title, show in (("Facts", partial(_show_facts, tab, store)), ("Daily logs", partial(_show_logs, tab))):
        with st.expander(title, key=title, on_change="rerun") as section:
            if section.open:
                show()
    with st.expander("Settings", key="Settings", on_change="rerun") as section:
        if not section.open:
            return
        st.number_input("Passages (/cc)", 0, 1_000, **follows("cc", preferences.passages, "/cc {}".format))
        st.number_input("Recall (/mc)", 0, 1_000, **follows("mc", preferences.conversations, "/mc {}".format))
        st.toggle("Window (/wm)", **follows("wm", preferences.window, partial(_switch, "/wm")))


def _switch(command: str, is_on: bool) -> str:
    return f"{command} {'on' if is_on else 'off'}"


def _show_new_store(tab: Tab) -> None:
    def create() -> None:
        if name := one_line(st.session_state["store name"]):
            tab.send(f'/ccs "{name}"')
            st.session_state["new store"] = False

    with (
        st.popover("New store", type="tertiary", key="new store", on_change="rerun"),
        st.form("naming", clear_on_submit=True, border=False),
    ):
        st.text_input("Name of the new store", key="store name")
        st.form_submit_button("Create", on_click=create)


@showing_errors()
def _show_conversations(tab: Tab, current: Conversation) -> None:
    limit, html = tab.limits["conversations"], ""
    recent = tab.workspace.memory.conversations.recent(OWNER, current.store, limit + 1)
    for day, of_day in groupby(recent[:limit], key=lambda one: one.updated.date()):
        html += markup.plain(markup.day_name(day), "heading")
        for conversation, _, opening, origin in of_day:
            line = one_line(opening, 160) or "(no text)"
            style, title = f"item{' current' * (conversation == current)}", f"{origin}: {line}" if any(origin) else line
            action = f"go to {conversation.store} {conversation.name}"
            html += tab.button(line, action, partial(tab.go_to, conversation), style, title)
    if len(recent) > limit:
        html += tab.button("Older conversations", "older", partial(tab.show_more, "conversations"), "item link")
    if html:
        st.html(f'<nav aria-label="Conversations">{html}</nav>')


@showing_errors()
def _show_facts(tab: Tab, store: str) -> None:
    html = ""
    for *_, fact in fact_histories(tab.workspace, OWNER, store):
        line = f"/facts delete {fact.id}"
        html += markup.box(markup.plain(str(fact)) + tab.button("Delete", line, partial(tab.send, line), "link"), "row")
    st.html(html or markup.plain("No facts yet. /remember TEXT adds one.", "aside"))


def _show_logs(tab: Tab) -> None:
    days = tab.workspace.daily_log.days()[::-1]
    st.selectbox("Day", days, placeholder="No logs yet", key="day")
    st.button("Read", on_click=lambda: tab.send(f"/logs {st.session_state['day']}"), disabled=not days)
