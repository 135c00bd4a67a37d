"""The read, act and render loop, on a terminal or over pipes."""

import sys
from contextlib import closing, suppress
from functools import cache

from memorybot import __version__
from memorybot.app import Memorybot
from memorybot.config import Settings
from memorybot.events import Event, Failure, Notice, Progress, Quit, Text, finish
from memorybot.frontends.rendering.plain import PlainRenderer, print_traceback
from memorybot.frontends.rendering.terminal import choose_renderer
from memorybot.frontends.rendering.wording import unexpected
from memorybot.session import Session
from memorybot.text import printable

_SMALL_MODEL = "It is a small model on this machine, and it makes things up.\n/setup connects a stronger one."


def run_repl(bot: Memorybot, debug: bool) -> None:
    session = bot.session(interactive=sys.stdin.isatty())
    if sys.stdin.isatty():
        session.trust_terminal()
    (_run_on_terminal if sys.stdin.isatty() and sys.stdout.isatty() else _run_piped)(session, debug)


def _run_on_terminal(session: Session, debug: bool) -> None:
    from memorybot.frontends.repl.prompt import Prompt

    renderer = cache(choose_renderer)  # Rich is slow to import, so that happens while the user types
    print(_banner(session.settings))
    prompt = Prompt(session, lambda event: renderer().show(event), after_start=lambda: renderer().warm_up())
    while True:
        try:
            line = prompt.read()
            if not _act(session, line, renderer(), debug):
                return
            if line.strip() and not session.question:
                print()
        except KeyboardInterrupt:
            session.cancel()
            if progress := prompt.stop_startup():
                renderer().show(_stopped(progress))
        except EOFError:
            return


def _run_piped(session: Session, debug: bool) -> None:
    renderer = PlainRenderer()
    print(_banner(session.settings), file=sys.stderr)
    finish(session.start().follow(), renderer.show)
    session.watch()
    while line := _read_line(session):
        if not _act(session, line.rstrip("\n"), renderer, debug):
            return


def _read_line(session: Session) -> str:
    if session.interactive and session.question and session.question.secret:
        from getpass import getpass

        with suppress(EOFError):
            return getpass("key> ") + "\n"
        return ""
    return sys.stdin.readline()


def _act(session: Session, line: str, renderer: PlainRenderer, debug: bool) -> bool:
    """Handle one line. Returns whether to go on."""
    last: Event | None = None
    try:
        with closing(session.handle(line)) as events:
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


def _banner(settings: Settings) -> str:
    lines = [
        f"memorybot {__version__}. Ask anything, or type /help.",
        f"Model: {settings.model} ({settings.provider}).",
    ]
    if settings.has_small_model:
        lines.append(_SMALL_MODEL)
    return printable("\n".join(lines) + "\n")
