"""Retries requests to a busy provider, and shows the wait as progress events."""

import math
from collections.abc import Callable
from datetime import timedelta

from memorybot.errors import ProviderBusyError
from memorybot.events import Events, Progress, Steps, T
from memorybot.stopping import sleep

LONGEST_WAIT_SECONDS = 120


def retrying(request: Callable[[], T], attempts: int, admit: Callable[[], Events]) -> Steps[T]:
    """Call `request` up to `attempts` times, each after `admit`, the rate limiter's wait.

    After a ProviderBusyError it waits as long as the server asks, or else backs off exponentially.
    """
    for attempt in range(attempts - 1):
        yield from admit()
        try:
            return request()
        except ProviderBusyError as error:
            seconds = 0.5 * 2**attempt if error.retry_after is None else error.retry_after
            if not seconds <= LONGEST_WAIT_SECONDS:
                raise ProviderBusyError(error.message, f"Try again in {seconds / 60:.0f} minutes.", seconds) from None
            yield from countdown(error.message, seconds)
    yield from admit()
    return request()


def countdown(reason: str, seconds: float) -> Events:
    """Sleep for `seconds`, and yield the time that is left once a second."""
    while seconds > 0:
        yield Progress(f"{reason} Going on in {_duration(math.ceil(seconds))}")
        sleep(min(seconds, 1))
        seconds -= 1


def _duration(seconds: int) -> str:
    return f"{seconds} s" if seconds <= LONGEST_WAIT_SECONDS else str(timedelta(seconds=seconds))
