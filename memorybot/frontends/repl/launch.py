"""Opens the chat. On a terminal, the prompt is painted before the rest of the program is imported."""

import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from memorybot import __version__
from memorybot.config import Settings, make_private_folder
from memorybot.text import printable

if TYPE_CHECKING:
    from memorybot.app import Memorybot
    from memorybot.frontends.repl.loop import TerminalChat

_SMALL_MODEL = "It is a small model on this machine, and it makes things up.\n/setup connects a stronger one."


def run_repl(settings: Settings, open_bot: Callable[[], "Memorybot"], debug: bool) -> None:
    if sys.stdin.isatty() and sys.stdout.isatty():
        _run_on_terminal(settings, open_bot, debug)
    else:
        from memorybot.frontends.repl.loop import run_piped

        bot = open_bot()
        print(_banner(settings), file=sys.stderr)
        run_piped(bot, debug)


def _run_on_terminal(settings: Settings, open_bot: Callable[[], "Memorybot"], debug: bool) -> None:
    from memorybot.frontends.repl.line_editor import LineEditor

    @cache
    def chat() -> "TerminalChat":
        from memorybot.frontends.repl.loop import TerminalChat

        return TerminalChat(open_bot(), editor, debug)

    def open_chat(_: object) -> None:
        editor.app.after_render -= open_chat
        try:
            chat()
        except Exception as error:  # the event loop would only print it
            editor.app.exit(exception=error)

    make_private_folder(settings.home)
    bar = f" {printable(settings.model.rpartition('/')[2])} | starting"
    editor = LineEditor(settings.history_file, lambda line: chat().session.is_secret(line), bar)
    editor.app.after_render += open_chat
    print(_banner(settings))
    read: Callable[[], str] = editor.read
    while True:
        try:
            line = read()
            if not chat().act(line):
                return
        except KeyboardInterrupt:
            chat().interrupt()
        except EOFError:
            return
        read = chat().prompt.read


def _banner(settings: Settings) -> str:
    lines = [
        f"memorybot {__version__}. Ask anything, or type /help.",
        f"Model: {settings.model} ({settings.provider}).",
    ]
    if settings.has_small_model:
        lines.append(_SMALL_MODEL)
    return printable("\n".join(lines) + "\n")
