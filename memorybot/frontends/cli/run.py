"""One run of the command: its global options, and the bot and the renderer that it has opened.

The chat's prompt and Tab completion wait for this module, so it imports the rest inside its functions.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from memorybot.config import find_home, load_settings
from memorybot.errors import MemorybotError, UsageError

if TYPE_CHECKING:
    from memorybot.app import Listener, Memorybot
    from memorybot.events import Question
    from memorybot.frontends.rendering.plain import PlainRenderer


@dataclass
class Run:
    """One run of the program."""

    home: str | None = None
    store: str | None = None
    debug: bool = False
    one_shot: bool = False  # it asks or searches once
    renderer: "PlainRenderer | None" = None
    bot: "Memorybot | None" = None

    def open_bot(
        self, on_event: "Listener | None" = None, reply: Callable[["Question"], str] | None = None
    ) -> "Memorybot":
        from memorybot.app import Memorybot
        from memorybot.frontends.rendering.log import show_log

        if self.renderer:
            show_log(self.renderer.show)
        self.bot = Memorybot(self.home, self.store, on_event=on_event, reply=reply, one_shot=self.one_shot)
        return self.bot

    def open_chat(self) -> None:
        from memorybot.frontends.repl.launch import run_repl

        run_repl(load_settings(find_home(self.home)), self.open_bot, self.debug)

    def open(self, renderer: "PlainRenderer", on_event: "Listener | None" = None) -> "Memorybot":
        """Open the bot. Its events go to the renderer, or to `on_event`, which passes some of them on."""
        self.renderer = renderer
        reply = _read_reply if sys.stdin and sys.stdin.isatty() else None
        return self.open_bot(on_event or renderer.show, reply)

    def open_to_confirm(self, yes: bool, otherwise_not: str) -> "Memorybot":
        """Open it for work that needs a yes, from stdin or from --yes. Silence is none."""
        from memorybot.frontends.rendering.plain import PlainRenderer

        self.renderer = PlainRenderer()
        reply = None if yes else partial(_insist_on_reply, otherwise_not)
        return self.open_bot(self.renderer.show, reply)

    def for_each(self, arguments: Sequence[str], work: Callable[[str], object]) -> None:
        """Do the work for each argument. A bad one among several is reported, and does not stop the rest."""
        from memorybot.events import Failure

        for argument in arguments:
            try:
                work(argument)
            except UsageError as error:
                if len(arguments) == 1 or not self.renderer:
                    raise
                self.renderer.show(Failure(error))

    def leave_upkeep_behind(self) -> None:
        """Start upkeep in a process of its own, if any is due."""
        with suppress(MemorybotError, OSError):  # the result is out, and the work stays due
            if self.bot and self.bot.is_upkeep_due():
                from memorybot.events import Notice
                from memorybot.frontends.cli import detached_upkeep

                if self.renderer and (warning := self.bot.take_upkeep_warning()):
                    self.renderer.show(Notice(warning))
                detached_upkeep.start(find_home(self.home))


def _read_reply(_: "Question") -> str:
    return input("> ")


def _insist_on_reply(otherwise_not: str, question: "Question") -> str:
    try:
        return _read_reply(question)
    except EOFError:
        raise MemorybotError(f"Nobody confirmed, so nothing was {otherwise_not}.", "Add --yes.") from None
