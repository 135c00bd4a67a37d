"""The HTTP service: each caller's line goes to their own session, and its events come back as JSON."""

import asyncio
import json
import logging
import socket
import threading
import traceback
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from memorybot import __version__
from memorybot.app import Memorybot
from memorybot.errors import MemorybotError
from memorybot.events import Event, Failure, Progress
from memorybot.frontends.http.middleware import RequestChecks
from memorybot.frontends.http.replies import Reply, ReplyBuilder
from memorybot.frontends.http.sessions import RateLimitError, UserSessions
from memorybot.session import Session
from memorybot.text import printable

_log = logging.getLogger("uvicorn.error")
_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong."},
    413: {"description": "The body is over MAX_REQUEST_MB."},
    429: {"description": "The user sent over MAX_MESSAGES_PER_MINUTE."},
}


class Message(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str = Field(max_length=200, pattern=r"^[^\x00-\x1f]+$", description="Whose conversation and memory it is.")
    text: str = Field(pattern=r"\S", description="A message, a command, or the reply to a question.")


def serve(bot: Memorybot, token: str, listener: socket.socket, lookups: bool = False) -> None:
    config = uvicorn.Config(create_app(bot, token, lookups), log_level="warning", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


def create_app(bot: Memorybot, token: str, lookups: bool = False) -> FastAPI:
    app = FastAPI(title="memorybot", version=__version__, docs_url=None, redoc_url=None)  # those load remote scripts
    limits, open_paths = bot.session().settings.limits, frozenset({"/health", "/openapi.json"})
    app.add_middleware(RequestChecks, token=token, open_paths=open_paths, megabytes=limits.max_request_mb)
    sessions = UserSessions(bot, limits.max_messages_per_minute, lookups)
    bearer = [Depends(HTTPBearer(auto_error=False))]  # for the schema: the middleware does the checking

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/messages", dependencies=bearer, responses={**_REFUSALS, 502: {"description": "No whole answer."}})
    async def post_message(message: Message) -> Reply:
        builder = ReplyBuilder()
        async for event in _handle(sessions, message):
            builder.add(event)
        if builder.failure:
            raise HTTPException(502, str(builder.failure))
        return builder.reply

    @app.post("/messages/stream", dependencies=bearer, responses=_REFUSALS, response_class=StreamingResponse)
    async def stream_message(message: Message) -> StreamingResponse:
        """Server-sent events: `text` for each piece, and then `done` with the whole reply, or `error`."""
        stream = _server_sent(_handle(sessions, message))
        return StreamingResponse(stream, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> JSONResponse:
        causes = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())
        return JSONResponse({"detail": f'Send JSON with a "user" and a "text" that are not empty ({causes}).'}, 422)

    return app


def _handle(sessions: UserSessions, message: Message) -> AsyncIterator[Event]:
    """Queue the message at once, so that it keeps its place. If its reader leaves, the answer is stopped."""
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    has_left = threading.Event()

    def job(session: Session) -> None:
        try:
            with closing(session.handle(message.text)) as handled:
                for event in handled:
                    if has_left.is_set():
                        break
                    if isinstance(event, Failure) and event.error.__cause__:
                        _log.warning("%s", printable(str(event.error.__cause__)))
                    if not isinstance(event, Progress):
                        loop.call_soon_threadsafe(events.put_nowait, event)
        except Exception:  # a fault of ours fails this request, and no other
            _log.error("%s", printable(traceback.format_exc()))
            loop.call_soon_threadsafe(events.put_nowait, Failure(MemorybotError("Something unexpected went wrong.")))
        finally:
            loop.call_soon_threadsafe(events.put_nowait, None)

    async def read() -> AsyncIterator[Event]:
        try:
            while (event := await events.get()) is not None:
                yield event
        finally:
            has_left.set()

    try:
        sessions.submit(message.user, job)
    except RateLimitError as error:
        raise HTTPException(429, str(error), {"Retry-After": str(error.seconds)}) from None
    return read()


async def _server_sent(events: AsyncIterator[Event]) -> AsyncIterator[str]:
    def frame(name: str, data: object) -> str:
        return f"event: {name}\ndata: {json.dumps(data)}\n\n"

    builder = ReplyBuilder()
    async for event in events:
        if text := builder.add(event):
            yield frame("text", {"text": text})
    yield (
        frame("error", {"detail": str(builder.failure)})
        if builder.failure
        else frame("done", builder.reply.model_dump())
    )
