"""Makes a request's wait for the server end when its line is stopped, or when its time is up.

The HTTP client then closes the connection. It shows a connection before its first byte only to the `trace` extension,
so its reads are wrapped there.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

import httpcore2
import httpx2

from memorybot.stopping import CHECK_SECONDS, can_be_stopped, raise_if_stopping

_seconds_left: ContextVar[float] = ContextVar("seconds_left", default=math.inf)


def make_stoppable(request: httpx2.Request) -> None:
    """A request hook. It is for every request, since a line may reuse the connection that another request opened."""
    raise_if_stopping()
    request.extensions["trace"] = _on_step


def next_within(seconds: float, body: Iterator[bytes]) -> bytes | None:
    """The next chunk of a body, or None at its end, under a shorter timeout. The client's is fixed for a whole body."""
    token = _seconds_left.set(seconds)
    try:
        return next(body, None)
    finally:
        _seconds_left.reset(token)


def _on_step(name: str, details: dict[str, Any]) -> None:
    if name.endswith((".connect_tcp.complete", ".start_tls.complete")):
        stream = details["return_value"]
        stream.read = partial(_read, stream.read)


def _read(read: Callable[[int, float | None], bytes], max_bytes: int, timeout: float | None = None) -> bytes:
    """Wait in slices. Bytes that arrive end a slice at once, so an answer is not delayed."""
    seconds = min(timeout or math.inf, _seconds_left.get())
    if not can_be_stopped():
        return read(max_bytes, seconds if math.isfinite(seconds) else None)
    deadline = time.monotonic() + seconds
    while True:
        raise_if_stopping()
        try:
            return read(max_bytes, CHECK_SECONDS)
        except httpcore2.ReadTimeout:
            if time.monotonic() >= deadline:
                raise
