"""Starts the browser page's server."""

import math
from pathlib import Path

from memorybot.frontends.page.worker import Worker
from memorybot.session import Session

_ACCENT = "#1f8f82"  # as in style.css


def run_page(session: Session, port: int) -> None:
    from streamlit.web import bootstrap

    Worker.current = Worker(session)
    options = {
        "server_address": "127.0.0.1",
        "server_port": port,
        "server_allowedHosts": ["127.0.0.1", "localhost"],  # a web site cannot point its own name at this port
        "server_enableCORS": True,
        "server_enableXsrfProtection": True,
        "server_headless": True,
        "server_fileWatcherType": "none",
        "server_maxUploadSize": math.ceil(session.settings.limits.max_file_mb),
        "browser_gatherUsageStats": False,
        "client_toolbarMode": "minimal",
        "client_showErrorLinks": False,
        "theme_light_primaryColor": _ACCENT,
        "theme_dark_primaryColor": _ACCENT,
        "runner_magicEnabled": False,
        "runner_fastReruns": False,  # a fast one drops a click whose run has not begun
        "runner_postScriptGC": False,  # a full collection after every frame would hold up the answer
        "logger_hideWelcomeMessage": True,
        "logger_level": "warning",
    }
    bootstrap.load_config_options(options)
    bootstrap.run(str(Path(__file__).with_name("script.py")), False, [], options)
