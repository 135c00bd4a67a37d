"""The line editor: its keys, its history and its bottom bar. It needs no session, so it is painted first."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application
from prompt_toolkit.completion import CompleteEvent, DummyCompleter
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from memorybot.frontends.repl.history import PromptHistory

_ROUND_TRIP_SECONDS = 0.2  # to a terminal at the far end of ssh


class LineEditor(PromptSession[str]):
    """prompt-toolkit's editor, as the chat uses it."""

    def __init__(self, history_file: Path, is_secret: Callable[[str], bool], bar: str) -> None:
        super().__init__(
            [("bold", "> ")],
            history=PromptHistory(history_file, is_secret),
            key_bindings=_keys(),
            bottom_toolbar=bar,
            prompt_continuation="  ",
            reserve_space_for_menu=4,
            completer=DummyCompleter(),  # so that the menu's room is there from the start
        )
        self._painted = 0.0
        limit_cursor_wait(self.app, lambda: max(0.0, self._painted + _ROUND_TRIP_SECONDS - time.monotonic()))

    def read(self, before: Callable[[], None] | None = None) -> str:
        self._painted = time.monotonic()
        return self.prompt(pre_run=before)


def limit_cursor_wait(app: Application[str], seconds: Callable[[], float]) -> None:
    """Limit how long the prompt waits, after Enter, for the terminal to report its cursor position.

    prompt-toolkit waits a whole second for a terminal that never reports it. It has no setting for that time, and
    its switch that stops asking also hides the bottom bar. So this replaces a method of its renderer, which is why
    its version is bounded and tests/test_library_internals.py checks the effect.
    """
    wait: Callable[..., Any] = app.renderer.wait_for_cpr_responses
    app.renderer.wait_for_cpr_responses = lambda timeout=0: wait(seconds())  # type: ignore[method-assign]


def _keys() -> KeyBindings:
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

    return keys
