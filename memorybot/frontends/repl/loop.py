"""Acts on the chat's lines and renders what they do, on a terminal or over pipes."""

import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import TYPE_CHECKING

from memorybot.app import Memorybot
from memorybot.errors import UsageError
from memorybot.events import Edit, Event, Events, Failure, Notice, Progress, Quit, Result, Text, finish, watched
from memorybot.frontends.rendering.plain import PlainRenderer, print_traceback
from memorybot.frontends.rendering.terminal import choose_renderer
from memorybot.frontends.rendering.wording import unexpected
from memorybot.redaction import without_keys
from memorybot.session import Session

if TYPE_CHECKING:
    from memorybot.frontends.repl.line_editor import LineEditor

_WORDS_TO_LEAVE = ("exit", "quit")


class TerminalChat:
    """A session on a terminal, behind a line editor that is already on the screen."""

    def __init__(self, bot: Memorybot, editor: "LineEditor", debug: bool) -> None:
        from memorybot.frontends.repl.prompt import Prompt

        self.session = _open_session(bot)
        self._debug = debug
        self._renderer = renderer = cache(choose_renderer)  # Rich is slow to import, so that waits for the start-up
        self.prompt = Prompt(editor, self.session, lambda event: renderer().show(event), lambda: renderer().warm_up())

    def act(self, line: str) -> bool:
        """Handle a line and show what it does. Returns whether to go on."""
        events = _handle(self.session, line, self.prompt.add_to_history)
        goes_on = _act(self.session, events, self._renderer(), self._debug)
        if goes_on and line.strip() and not self.session.question:
            print()
        return goes_on

    def interrupt(self) -> None:
        """Ctrl-C at the prompt drops the open question, and stops long work in the background."""
        self.session.cancel()
        if progress := self.prompt.stop_startup():
            self._renderer().show(_stopped(progress))


def run_piped(bot: Memorybot, debug: bool) -> None:
    session, renderer = _open_session(bot), PlainRenderer()
    startup = session.start(offers_ollama=True)
    finish(startup.follow(), renderer.show)
    finish(session.offer_ollama(), renderer.show)
    session.watch()
    just_said = "" if session.interactive else startup.failure
    while line := _read_line(session):
        if not _act(session, _without_failure(just_said, _handle(session, line.rstrip("\n"))), renderer, debug):
            return
        just_said = ""


def _without_failure(text: str, events: Events) -> Events:
    return watched(events, lambda event: not (isinstance(event, Failure) and str(event.error) == text))


def _open_session(bot: Memorybot) -> Session:
    session = bot.session(interactive=sys.stdin.isatty())
    if sys.stdin.isatty():
        session.trust_terminal()
    return session


def _read_line(session: Session) -> str:
    if session.interactive and session.question and session.question.secret:
        from getpass import getpass

        with suppress(EOFError):
            return getpass("key> ") + "\n"
        return ""
    return sys.stdin.readline()


def _handle(session: Session, line: str, keep: Callable[[str], None] = lambda _: None) -> Events:
    """Handle one line, with what only a terminal adds: a word that leaves, and the editor, whose text `keep` gets."""
    word, choices = line.strip().lower(), session.question.choices if session.question else ()
    if session.interactive and word in _WORDS_TO_LEAVE and word not in map(str.lower, choices):
        line = "/quit"
    with closing(session.handle(line)) as events:
        for event in events:
            yield from _edit(session, keep) if isinstance(event, Edit) else [event]


def _edit(session: Session, keep: Callable[[str], None]) -> Events:
    from memorybot.frontends.repl.editor import write_message

    try:
        message = write_message()
    except UsageError as error:
        yield Failure(error)
        return
    if not message:
        yield Notice("The file is empty, so nothing was sent. An editor with a window needs its --wait option.")
        return
    keep(message)
    yield Result(f"{without_keys(message)}\n")
    yield from session.send(message)


def _act(session: Session, events: Events, renderer: PlainRenderer, debug: bool) -> bool:
    """Show what one line does. Returns whether to go on."""
    last: Event | None = None
    try:
        with closing(events):
            for event in events:
                if isinstance(event, Quit):
                    return False
                last = event
                renderer.show(event)
                if debug and isinstance(event, Failure):
                    print_traceback(event.error)
    except KeyboardInterrupt:
        renderer.show(_stopped(last))
        if not session.interactive:
            raise
    except BrokenPipeError:
        raise
    except Exception as error:  # a fault of ours should not cost the user the session
        renderer.show(Failure(unexpected(error)))
        if debug:
            print_traceback(error)
    finally:
        renderer.settle()
    return True


def _stopped(last: Event | None) -> Notice:
    if isinstance(last, Text):
        return Notice("Stopped. The answer so far is kept, marked as cut.")
    if isinstance(last, Progress) and last.unit not in ("", "B"):
        reached = f"{last.done:,} of {last.total:,}" if last.total else f"{last.done:,}"
        return Notice(f"Stopped at {reached} {last.unit}. What is done stays. Repeat the command, or /sync, to go on.")
    return Notice("Stopped.")
