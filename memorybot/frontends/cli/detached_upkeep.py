"""Upkeep in a process of its own, which `ask` and `remember` leave behind so that they can exit at once."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from memorybot.app import Memorybot

_LONGEST_RUN_SECONDS = 300  # a rate limit could keep it waiting for a day


def start(home: Path) -> None:
    """Start it without our terminal and pipes, or a script would wait for it. If that fails, the work stays due."""
    with suppress(OSError):
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, os.path.abspath(home)],  # -P: import nothing from the user's folder
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )


def main(home: str) -> None:
    threading.Timer(_LONGEST_RUN_SECONDS, os._exit, [0]).start()
    try:
        if hasattr(os, "nice"):
            os.nice(10)
        if Path(home, "memory").is_dir():  # opening a home that was deleted meanwhile would create it again
            with Memorybot(home) as bot:
                bot.upkeep()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
