"""The real command, but the clock of its dialogs is an hour ahead while the home has a file named `later`."""

import os
import runpy
import time
from functools import partial
from pathlib import Path

from memorybot import dialog


def clock():
    return time.monotonic() + 3600 * Path(os.environ["MEMORYBOT_HOME"], "later").exists()


if __name__ == "__main__":
    dialog.Context = partial(dialog.Context, clock=clock)
    runpy.run_module("memorybot", run_name="__main__")
