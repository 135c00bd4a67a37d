"""The prompt: line editing, history and the bottom bar. Start-up begins once it is on the screen."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, run_in_terminal
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.history import DummyHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from memorybot.background import Background
from memorybot.events import Event, Progress, finish
from memorybot.frontends.rendering.wording import describe
from memorybot.frontends.repl.completion import CommandCompleter
from memorybot.frontends.repl.history import PromptHistory
from memorybot.frontends.repl.status import status_line
from memorybot.session import Session
from memorybot.text import printable

_ROUND_TRIP_SECONDS = 0.2  # to a terminal at the far end of ssh


def limit_cursor_wait(app: Application[str], seconds: Callable[[], float]) -> None:
    """Limit how long the prompt waits, after Enter, for the terminal to report its cursor position.

    prompt-toolkit waits a whole second for a terminal that never reports it. It has no setting for that time, and
    its switch that stops asking also hides the bottom bar. So this replaces a method of its renderer, which is why
    its version is bounded and tests/test_library_internals.py checks the effect.
    """
    wait: Callable[..., Any] = app.renderer.wait_for_cpr_responses
    app.renderer.wait_for_cpr_responses = lambda timeout=0: wait(seconds())  # type: ignore[method-assign]


class Prompt:
    def __init__(self, session: Session, show: Callable[[Event], None], after_start: Callable[[], object]) -> None:
        self._session = session
        self._show = show
        self._after_start = after_start
        self._startup: Background | None = None
        keys = KeyBindings()

        @keys.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("tab")
        def complete(event: KeyPressEvent) -> None:
            # The stock binding ignores a Tab that comes while the menu is still being worked out.
            buffer = event.current_buffer
            found = list(buffer.completer.get_completions(buffer.document, CompleteEvent()))
            if buffer.complete_state and len(buffer.complete_state.completions) > 1:
                buffer.complete_next()
            elif len(found) == 1:
                buffer.apply_completion(found[0])
            else:
                buffer.start_completion(insert_common_part=True)

        self._editor: PromptSession[str] = PromptSession(
            [("bold", "> ")],
            history=PromptHistory(session.settings.history_file, session.is_secret),
            completer=CommandCompleter(session.state.workspace, session.source_names),
            key_bindings=keys,
            bottom_toolbar=self._bar,
            prompt_continuation="  ",
            reserve_space_for_menu=4,
        )
        self._editor.app.after_render += lambda _: self._start()
        self._painted = 0.0
        limit_cursor_wait(self._editor.app, lambda: max(0.0, self._painted + _ROUND_TRIP_SECONDS - time.monotonic()))

    def read(self) -> str:
        question = self._session.question
        if question and question.secret:
            return PromptSession[str]("key> ", is_password=True, history=DummyHistory()).prompt()
        self._painted = time.monotonic()
        return self._editor.prompt(pre_run=self._show_news)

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

    def _start(self) -> None:
        if self._startup is None:
            self._startup = self._session.start(self._on_startup_event, offers_ollama=True)
            self._session.watch()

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
