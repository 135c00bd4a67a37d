"""Reads a provider's replies within limits on silence and size."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import httpx2

from memorybot.models.stoppable_reads import next_within

_LARGEST_REPLY = 100_000_000  # bytes: the events of the longest answers take half of that
_LARGEST_EVENT = 20_000_000


class Watchdog(httpx2.SyncByteStream):
    """A response's body that times out when only keep-alives arrive. They restart the HTTP client's own timeout.

    Only time spent waiting counts, so a slow reader is not taken for a silent server.
    """

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self.resets_itself = True  # at any bytes but white space. A reader that knows better turns this off
        self._body = response.stream
        self._request = response.request
        self._waited = 0.0

    def reset(self) -> None:
        self._waited = 0

    def __iter__(self) -> Iterator[bytes]:
        seconds = self._request.extensions["timeout"]["read"] or math.inf
        body, size, began = iter(self._body), 0, time.monotonic()
        while (chunk := next_within(seconds - self._waited, body)) is not None:
            self._waited += time.monotonic() - began
            if (size := size + len(chunk)) > _LARGEST_REPLY:
                raise httpx2.ReadError("The reply is too large.", request=self._request)
            yield chunk
            if self.resets_itself and chunk.strip():
                self.reset()
            if self._waited >= seconds:
                raise httpx2.ReadTimeout("Only keep-alives arrived.", request=self._request)
            began = time.monotonic()

    def close(self) -> None:
        self._body.close()


def watch(response: httpx2.Response) -> None:
    """A response hook, which puts a Watchdog on the body."""
    response.stream = Watchdog(response)


class EventStream:
    """The JSON events of a streamed reply. The SDK's own reader hides `[DONE]`, which some gateways end with alone."""

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, Watchdog)
        self.is_done = False
        self.watchdog = response.stream
        self.watchdog.resets_itself = False
        self._response = response

    def __iter__(self) -> Iterator[Any]:
        with closing(self._response) as response:
            kind = response.headers.get("content-type", "")
            if "json" in kind and "content-length" in response.headers and response.read().startswith((b"{", b"[")):
                yield response.json()  # an error with the status 200, or the answer in one piece
                return
            response.headers["content-type"] = "text/event-stream; charset=utf-8"  # not every gateway says so
            is_page = "html" in kind  # until an event comes: it is also the default type of some web frameworks
            for event in httpx2.EventSource(response, _LARGEST_EVENT):
                is_page = False
                if event.data.startswith("[DONE]"):
                    self.is_done = True
                    return
                if event.data.strip() and event.event != "ping":
                    yield event.json()
            if is_page:
                raise json.JSONDecodeError("This is a web page.", "", 0)

    def close(self) -> None:
        self._response.close()
