"""The side bar's part for adding files and links to the store, and for listing and removing them."""

from functools import partial

import streamlit as st

from memorybot.chat.state import SessionState
from memorybot.events import Events
from memorybot.frontends.page import markup
from memorybot.frontends.page.tab import Tab, showing_errors
from memorybot.services.store_contents import remove_listed, store_contents
from memorybot.services.uploads import Upload, add_uploads
from memorybot.text import count, one_line, some_of

_FEW_SOURCES = 8  # need no search box


def show_files(tab: Tab, store: str) -> None:
    _show_uploader(tab)
    _show_link_form(tab)
    _show_contents(tab, store)


def _show_uploader(tab: Tab) -> None:
    key = f"files {st.session_state.setdefault('uploads', 0)}"  # a new key empties the uploader

    def add_files() -> None:
        def add(state: SessionState) -> Events:
            try:
                yield from add_uploads(state.workspace, state.user.store_name, uploads, state.dialog)
            finally:
                uploads.clear()  # the job outlasts its work

        taken = st.session_state.setdefault("uploaded", set())  # a busy browser may report a file twice
        files = [file for file in st.session_state[key] if file.file_id not in taken]
        taken.update(file.file_id for file in files)
        if uploads := [Upload(file.name, file.getvalue()) for file in files]:
            tab.send(f"Upload {some_of([upload.name for upload in uploads])}", work=add)
            st.session_state["uploads"] += 1

    st.file_uploader(
        "Add files", accept_multiple_files=True, key=key, on_change=add_files, label_visibility="collapsed"
    )


def _show_link_form(tab: Tab) -> None:
    def add_link() -> None:
        if link := one_line(st.session_state["link"]):
            address = link if "://" in link else f"https://{link}"
            tab.send(f'{"/add-url" if st.session_state["crawl"] else "/add-docs"} "{address}"')

    with st.form("links", clear_on_submit=True, border=False):
        label = "Web page or YouTube link"
        st.text_input(label, key="link", placeholder=label, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.checkbox("Follow its links", key="crawl")
            st.form_submit_button("Add link", on_click=add_link, size="medium")


@showing_errors()
def _show_contents(tab: Tab, store: str) -> None:
    wanted = one_line(st.session_state.get("find", ""))
    contents = store_contents(tab.workspace, store, wanted, tab.limits["files"])
    if contents.total > _FEW_SOURCES or wanted:
        label = "Find a file"
        st.text_input(label, key="find", placeholder=label, type="search", live=True, label_visibility="collapsed")

    def row(name: str, key: str) -> str:
        def remove(state: SessionState) -> Events:
            return remove_listed(state.workspace, state.user.store_name, key, state.dialog)

        on_click = partial(tab.send_to_shown_store, f"Remove {name}", work=remove)
        button = tab.button("Remove", f"remove {store} {key}", on_click, "link", f"Remove {name} from the store")
        return markup.box(markup.plain(name, "clipped", title=key) + button, "row")

    html = markup.plain("Followed folders", "aside") if contents.folders else ""
    html += "".join(row(f"{folder.name}/", str(folder)) for folder in contents.folders)
    total = (
        count(contents.total, "source") if contents.total else "No files yet. /follow FOLDER keeps a folder current."
    )
    html += markup.plain(f"{contents.matches:,} of {total}" if wanted and contents.total else total, "aside")
    html += "".join(row(source.name, source.key) for source in contents.sources)
    if contents.matches > len(contents.sources):
        html += tab.button("More files", "more files", partial(tab.show_more, "files"), "link")
    st.html(markup.box(html, "files"))
