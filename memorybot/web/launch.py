"""Starts the browser page's server, and holds what outlives a reload of the page."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from memorybot.events import Event
from memorybot.session import Session
from memorybot.types import Source


@dataclass
class Desk:
    """The one session that all tabs show. Streamlit runs the page's script anew at every click."""

    current: ClassVar["Desk"]

    session: Session
    lock: threading.Lock = field(default_factory=threading.Lock)
    output: list[Event] = field(default_factory=list)  # of the last line, apart from an answer
    sources: dict[int, tuple[Source, ...]] = field(default_factory=dict)  # by the id of the answer


def run_page(session: Session, port: int) -> None:
    from streamlit.web import bootstrap

    Desk.current = Desk(session)
    session.start()
    options = {
        "server_address": "127.0.0.1",
        "server_port": port,
        "server_allowedHosts": ["127.0.0.1", "localhost"],  # a web site cannot point its own name at this port
        "server_enableCORS": True,
        "server_enableXsrfProtection": True,
        "server_headless": True,
        "server_fileWatcherType": "none",
        "browser_gatherUsageStats": False,
        "client_toolbarMode": "minimal",
        "client_showErrorLinks": False,
        "runner_magicEnabled": False,
        "logger_hideWelcomeMessage": True,
        "logger_level": "warning",
    }
    bootstrap.load_config_options(options)
    bootstrap.run(str(Path(__file__).with_name("page.py")), False, [], options)
