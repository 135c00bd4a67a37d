"""Checks a request's token, and then its size, before anything reads it."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class RequestChecks:
    """ASGI middleware that refuses a wrong token with 401, and a body over the limit with 413."""

    def __init__(self, app: ASGIApp, token: str, open_paths: frozenset[str], megabytes: float) -> None:
        self._megabytes = megabytes
        self._app = app
        self._token = token.encode()
        self._open_paths = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in self._open_paths:
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), self._token):
            detail = "Send the service's token as Authorization: Bearer TOKEN."
            return await JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

        body = bytearray()
        size, has_more = int(headers.get("content-length", 0)), True
        while has_more and size <= self._megabytes * 1e6:
            part = await receive()
            if part["type"] == "http.disconnect":
                return None
            body += part.get("body", b"")
            size, has_more = len(body), part.get("more_body", False)
        if size > self._megabytes * 1e6:
            detail = f"The body is over the limit of {self._megabytes:g} MB (MAX_REQUEST_MB). Send a shorter text."
            return await JSONResponse({"detail": detail}, 413)(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)
