"""Waiting out a busy provider, in view of the user."""

import math
import time
from collections.abc import Callable

from memorybot.errors import ProviderBusyError
from memorybot.events import Events, Progress, Steps, T

_LONGEST_WAIT_SECONDS = 120


def retrying(request: Callable[[], T], attempts: int) -> Steps[T]:
    for attempt in range(attempts - 1):
        try:
            return request()
        except ProviderBusyError as error:
            seconds = 0.5 * 2**attempt if error.retry_after is None else error.retry_after
            if not seconds <= _LONGEST_WAIT_SECONDS:
                raise ProviderBusyError(error.message, f"Try again in {seconds / 60:.0f} minutes.", seconds) from None
            yield from countdown(error.message, seconds)
    return request()


def countdown(reason: str, seconds: float) -> Events:
    while seconds > 0:
        yield Progress(f"{reason} Going on in {math.ceil(seconds)} s")
        time.sleep(min(seconds, 1))
        seconds -= 1
