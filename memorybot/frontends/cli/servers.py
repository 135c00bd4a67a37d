"""`memorybot serve`, `memorybot web` and `memorybot mcp`."""

import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from memorybot.app import Memorybot
from memorybot.errors import MemorybotError, SettingsError, missing_extra
from memorybot.events import Notice, finish
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.types import OWNER


def run_service(bot: Memorybot, host: str, port: int, *, is_store_named: bool = False, lookups: bool = False) -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("memorybot serve", "serve")
    owner, show = bot.session(), PlainRenderer().show
    settings = owner.settings
    if not (token := settings.values.get("MEMORYBOT_API_TOKEN")):
        hint = f"Set it in {settings.env_file} to a long random text, such as that of `openssl rand -hex 32`."
        raise SettingsError("MEMORYBOT_API_TOKEN is not set, and callers have to send it.", hint)
    name = owner.state.user.store_name
    if not is_store_named and name in owner.state.workspace.memory.private_stores(OWNER):
        raise SettingsError(f"The current store, {name}, is private.", "Name the store to serve with --store.")
    from memorybot.frontends.http.api import serve

    with _listen(host, port) as listener:
        bot.session("")  # settles the store now, whatever the owner switches to later
        finish(owner.prepare_for_callers(), show)
        owner.watch(show)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        show(Notice(f"Serving the store {name} at {address}. Ctrl-C stops it.", quiet=True))
        with _until_stopped():
            serve(bot, token, listener, lookups)


def run_browser_page(bot: Memorybot, port: int) -> None:
    if not find_spec("streamlit"):
        raise missing_extra("memorybot web", "web")
    from memorybot.frontends.page.launch import run_page

    with _listen("127.0.0.1", port) as listener:
        port = listener.getsockname()[1]
    PlainRenderer().show(Notice(f"Open http://127.0.0.1:{port} in a browser. Ctrl-C stops it.", quiet=True))
    with _until_stopped():
        run_page(bot.session(), port)


def run_mcp_server(bot: Memorybot, store: str | None, read_only: bool) -> None:
    workspace, log = bot.session().state.workspace, PlainRenderer(results=False).show
    names = [workspace.settings.default_store, *workspace.store_names()]
    if store is not None and workspace.resolve_store(store) not in names:
        from memorybot.services.stores import unknown_store

        raise unknown_store(workspace, store)
    if sys.stdin and sys.stdin.isatty():
        log(Notice("This waits for an MCP client on stdin: add it to your assistant's settings. Ctrl-C stops it."))
    from memorybot.frontends.mcp.server import serve

    # As an exception, a signal would wait for the SDK's thread that reads stdin. A kill loses nothing here.
    for name in {"SIGINT", "SIGHUP", "SIGTERM"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    serve(workspace, store, log, read_only=read_only)


@contextmanager
def _until_stopped() -> Iterator[None]:
    # A held Ctrl-C waits for our own code, which a server does not come back to while it runs.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt, SystemExit):  # uvicorn raises its signal again once it has shut down
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise MemorybotError(f"Cannot listen on port {port}: {error.strerror}.", "Choose another --port.") from None
