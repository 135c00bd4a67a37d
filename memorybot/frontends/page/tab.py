"""One browser tab: where it is, and what its clicks do."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit.components.v2 import component

from memorybot.errors import MemorybotError
from memorybot.events import Failure, Question
from memorybot.frontends.page import markup
from memorybot.frontends.page.jobs import Place, Work
from memorybot.frontends.page.worker import Worker
from memorybot.types import Conversation, Source
from memorybot.workspace import Workspace

Drawn = tuple[str, Mapping[str, Callable[[], object]]]  # HTML, and the actions of its buttons

_SCRIPT = Path(__file__).with_name("clicks.js").read_text("utf-8")
_FIRST_ROWS = {"messages": 20, "conversations": 6, "files": 8}
_MORE_ROWS = 100


@dataclass
class Control:
    """A widget that shows a value of the session."""

    first: object  # the value that it was made with
    shown: object  # and the one that the browser has now
    key: str = field(default_factory=lambda: uuid4().hex)


@dataclass
class Tab:
    """It lasts until a reload. Lists are plain HTML with buttons in it, since a widget for each row is slow to draw."""

    worker: Worker
    place: Place
    shown: Place = field(default_factory=Place)  # as last drawn. A job may have moved `place` since
    limits: dict[str, int] = field(default_factory=_FIRST_ROWS.copy)  # how many rows each list shows
    controls: dict[str, Control] = field(default_factory=dict)  # the side bar's, by name
    first_message: int = 0  # the id of the first one that is drawn
    answers: dict[Hashable, Drawn] = field(default_factory=dict)  # of the last run
    listed: set[int] = field(default_factory=set)  # the ids of the answers whose list of sources has been opened
    opened: tuple[Source, ...] = ()  # the source whose surroundings are shown
    actions: dict[str, Callable[[], object]] = field(default_factory=dict)  # of the buttons in the HTML, by name
    # What a click or Enter has asked for, to be done when the whole script runs. A busy browser reports each of them
    # twice: with its request for the next frame of a running job, where it is dropped, and then on its own.
    asked: list[Callable[[], object]] = field(default_factory=list)
    _scroll: dict[str, str] = field(default_factory=dict)

    @classmethod
    def current(cls) -> "Tab":
        worker = Worker.current
        tab: Tab = st.session_state.setdefault("tab", cls(worker, replace(worker.last_place)))
        return tab

    @property
    def workspace(self) -> Workspace:
        return self.worker.session.state.workspace

    def begin_run(self) -> None:
        while self.asked:
            self.asked.pop(0)()
        self.actions = {}

    def send(self, line: str, drawn: Question | None = None, work: Work | None = None) -> None:
        self.worker.send(line, self.place, drawn, work)
        self.scroll_to("")

    def send_to_shown_store(self, line: str, work: Work | None = None) -> None:
        """For a control that shows one store's state. It is refused if a line before it goes to another store."""
        self.worker.send(line, self.place, None, work, replace(self.shown))
        self.scroll_to("")

    def go_to(self, conversation: Conversation) -> None:
        """Show another conversation of this store. Lines that are waiting keep the place that they were sent from."""
        self.worker.last_place = self.place = replace(self.place, conversation=conversation)
        self.limits["messages"] = _FIRST_ROWS["messages"]
        self.scroll_to("")

    def show_more(self, rows: str) -> None:
        self.limits[rows] += _MORE_ROWS

    def scroll_to(self, element_id: str) -> None:
        """Scroll to an element once it is drawn or, without one, to the end."""
        self._scroll = {"to": element_id, "request": uuid4().hex}

    def button(self, label: str, action: str, on_click: Callable[[], object], style: str = "", title: str = "") -> str:
        """A button as HTML. Its `action` names what it acts on, so that a late click cannot hit another row."""
        self.actions[action] = on_click
        return markup.button(label, action, style, title)

    def listen(self) -> None:
        """Have the browser report clicks on those buttons, and do the scrolling."""

        def on_click() -> None:
            if action := self.actions.get(markup.action_of(st.session_state["clicks"]["clicked"])):
                self.asked.append(action)

        component("clicks", js=_SCRIPT)(key="clicks", data=self._scroll, on_clicked_change=on_click)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a failure in the place of one part of the page, and go on with the rest."""
    try:
        yield
    except MemorybotError as error:
        st.html(markup.of_event(Failure(error)))
