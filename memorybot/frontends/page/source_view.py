"""The panel that shows a cited source in its surroundings, and a PDF's page beside that."""

import streamlit as st

from memorybot.errors import SourceError
from memorybot.frontends.page import markup
from memorybot.frontends.page.tab import Tab, showing_errors
from memorybot.services.opening import Surroundings, page_picture, surroundings
from memorybot.services.search import open_library
from memorybot.text import cite
from memorybot.types import OWNER


@showing_errors()
def show_opened(tab: Tab, store: str) -> None:
    if not (opened := tab.opened):
        return
    tab.opened = ()  # until it has been read, so that a failure is shown once
    cited, library = [source.passage for source in opened], open_library(tab.workspace, OWNER, store)
    around = surroundings(tab.workspace, OWNER, library, cited)
    html, picture = markup.plain(cite(cited[0]), "source"), None
    try:
        picture = page_picture(tab.workspace, library.store, around) if around else None
    except SourceError as error:
        html += markup.plain(str(error), "aside")
    tab.opened = opened

    def close() -> None:
        tab.opened = ()

    @st.dialog(f"Source {opened[0].number}", width="large" if picture else "medium", position="right", on_dismiss=close)
    def show_panel() -> None:
        st.html(html)
        if not (around and picture):
            st.html(_text(around))
            return
        page, text = st.columns([3, 2], gap="medium")
        page.container(border=True).image(picture, f"Page {around.page}", width="stretch", output_format="PNG")
        text.html(_text(around))

    show_panel()


def _text(around: Surroundings | None) -> str:
    if not around:
        return markup.plain("This has changed since that answer, or is not in the store any more. Ask again.")
    link = markup.web_link(around.link) if around.link.startswith(("http://", "https://")) else ""
    before, after = markup.document(around.before, "around"), markup.document(around.after, "around")
    return link + before + markup.document(around.text, "passage") + after
