"""Ties the line editor to a session: completion, the bottom bar, and the news of work in the background."""

from asyncio import TimerHandle
from collections.abc import Callable
from contextlib import suppress
from itertools import chain

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.history import DummyHistory

from memorybot.background import Background
from memorybot.events import Event, Progress, finish
from memorybot.frontends.rendering.log import show_log
from memorybot.frontends.rendering.wording import describe
from memorybot.frontends.repl.completion import CommandCompleter
from memorybot.frontends.repl.line_editor import LineEditor
from memorybot.frontends.repl.status import status_line
from memorybot.session import Session
from memorybot.text import printable

_PAUSE_SECONDS = 0.1  # in typing, after which the line is searched for


def _print_above_prompt(text: str) -> None:
    from prompt_toolkit.patch_stdout import StdoutProxy

    with StdoutProxy(sleep_between_writes=0) as output:
        output.write(f"{text}\n")


class Prompt:
    """The prompt of one session. Creating it begins the session's start-up."""

    def __init__(
        self, editor: LineEditor, session: Session, show: Callable[[Event], None], after_start: Callable[[], object]
    ) -> None:
        self._editor = editor
        self._session = session
        self._show = show
        self._after_start = after_start
        self._startup: Background | None = None  # its thread may report before it is kept here
        self._pause: TimerHandle | None = None
        show_log(show, _print_above_prompt)
        editor.completer = CommandCompleter(session.state.workspace, session.source_names)
        editor.bottom_toolbar = self._bar
        editor.default_buffer.on_text_changed += lambda _: self._search_after_pause()
        self._startup = session.start(self._on_startup_event, offers_ollama=True)
        session.watch()

    def read(self) -> str:
        question = self._session.question
        if question and question.secret:
            return PromptSession[str]("key> ", is_password=True, history=DummyHistory()).prompt()
        return self._editor.read(self._show_news)

    def add_to_history(self, message: str) -> None:
        """Let Up bring back a message that was written elsewhere. A space keeps it from being taken for a command."""
        self._editor.history.append_string(f" {message}" if message.startswith("/") else message)

    def stop_startup(self) -> Progress | None:
        """Stop a long task in the background, such as a sync. Returns how far it came, or None if there is none."""
        if progress := self._session.watcher.progress:
            self._session.watcher.stop_sync()
            return progress
        if self._startup is None or (progress := self._startup.progress) is None:
            return None
        self._startup.cancel()
        return progress

    def _search_after_pause(self) -> None:
        """Have the session search for the line when no key has come for a moment. The timer ends with the prompt."""
        if self._pause:
            self._pause.cancel()
        if loop := self._editor.app.loop:
            self._pause = loop.call_later(_PAUSE_SECONDS, self._session.search_ahead, self._editor.default_buffer.text)

    def _on_startup_event(self) -> None:
        """Called in the thread of start-up, upkeep or the watcher."""
        app = self._editor.app
        if loop := app.loop:
            with suppress(RuntimeError):  # the prompt has just ended, and the session reports the event instead
                loop.call_soon_threadsafe(self._show_news, context=app.context)
        if self._startup and self._startup.done:
            self._after_start()

    def _show_news(self) -> None:
        self._editor.app.invalidate()
        self._search_after_pause()  # start-up has ended, or a record has changed
        startup, upkeep = self._startup, self._session.state.upkeep

        def show() -> None:
            for event in chain(startup.take() if startup else (), upkeep.take()):
                self._show(event)
            if self._can_offer_ollama():
                finish(self._session.offer_ollama(), self._show)

        if (startup and startup.has_events) or upkeep.news or self._can_offer_ollama():
            run_in_terminal(show)

    def _can_offer_ollama(self) -> bool:
        """Only at an empty prompt: a line that was begun before the question is no reply to it."""
        return self._session.ollama.is_ready and not self._editor.default_buffer.text

    def _bar(self) -> str:
        startup, state = self._startup, self._session.state
        if progress := (startup and startup.progress) or self._session.watcher.progress:
            return f" {describe(progress)}"
        model = printable(state.workspace.settings.model.rpartition("/")[2])
        if not state.user.is_loaded:
            return f" {model} | starting"
        columns = self._editor.app.output.get_size().columns
        return status_line(state.user.store_name, model, state.user.preferences, columns)
