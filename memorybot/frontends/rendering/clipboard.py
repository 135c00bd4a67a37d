"""Puts text on the clipboard: the system's, the terminal's and tmux's."""

import base64
import os
import subprocess
import sys

from memorybot.errors import MemorybotError
from memorybot.events import Failure, Result
from memorybot.text import count

_TMUX_SECONDS = 5


def copy_answer(text: str) -> Result | Failure:
    """Send an answer to every clipboard within reach, since over SSH the system's is not the one that the user has.

    The result says "sent", not "copied": a terminal never replies, and pyperclip ignores a tool's exit status.
    """
    reached = {
        "the system's clipboard": (has_system := _to_system(text)),
        "tmux's buffer": _to_tmux(text),
        "the terminal": _to_terminal(text),
    }
    if not (places := [place for place, was_sent in reached.items() if was_sent]):
        hint = "Run memorybot in a terminal, or install wl-clipboard or xclip."
        return Failure(MemorybotError("There is no clipboard here, so nothing was copied.", hint))
    sent = f"Sent the last answer ({count(len(text), 'character')}) to {' and '.join(places)}."
    if has_system and "SSH_CONNECTION" not in os.environ:
        return Result(sent)
    return Result(f"{sent}\nIt is on your clipboard if your terminal allows that (OSC 52).")


def _to_system(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True


def _to_tmux(text: str) -> bool:
    """By default tmux drops a program's OSC 52. With -w, it sends one of its own to the terminal."""
    if not os.environ.get("TMUX"):
        return False
    command = ["tmux", "load-buffer", "-w", "-"]
    try:
        subprocess.run(command, input=text.encode(), capture_output=True, timeout=_TMUX_SECONDS, check=True)
    except (subprocess.SubprocessError, OSError):
        return False
    return True


def _to_terminal(text: str) -> bool:
    """OSC 52 asks the terminal to set its clipboard, and travels over SSH like any output."""
    if terminal := next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None):
        print(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a", end="", file=terminal, flush=True)
    return terminal is not None
