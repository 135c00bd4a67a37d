"""Lets another thread end a line's work while it waits, as Ctrl-C does in the main thread.

The signal travels in a context variable, so a wait deep in a client finds it without an argument in each layer.
"""

import threading
import time
from contextvars import ContextVar, copy_context

from memorybot.events import Events, Notice, Progress, Text

CHECK_SECONDS = 0.05  # how often a wait that cannot be woken looks at the signal

_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


class Stopped(BaseException):
    """The work was told to stop. Like KeyboardInterrupt, it passes the handlers that work around a failure."""


def stoppable(work: Events, signal: threading.Event) -> Events:
    """The same work, which ends with a notice at its first wait or step after `signal` is set."""
    context = copy_context()
    context.run(_signal.set, signal)
    try:
        while (event := context.run(next, work, None)) is not None:
            yield event
            if signal.is_set() and isinstance(event, Text | Progress):  # any other reports work that is done
                break
        else:
            return
    except Stopped:
        pass
    finally:
        context.run(work.close)
    yield Notice("Stopped. What is done stays.")


def can_be_stopped() -> bool:
    return _signal.get() is not None


def is_stopping() -> bool:
    return (signal := _signal.get()) is not None and signal.is_set()


def raise_if_stopping() -> None:
    if is_stopping():
        raise Stopped


def sleep(seconds: float) -> None:
    """Sleep, or raise Stopped as soon as the work is told to stop."""
    if (signal := _signal.get()) is None:
        time.sleep(seconds)
    elif signal.wait(seconds):
        raise Stopped
