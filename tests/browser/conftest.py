"""The page in real Chromium. `.ci/run` installs that and runs these; plain `pytest` leaves them out.

A server takes seconds to start, so the tests that use `page` share one, each in a private store of its own.
"""

import os
import threading
from contextlib import ExitStack, closing
from itertools import count
from types import SimpleNamespace

import pytest

from tests.conftest import ROOT
from tests.support.browser import chromium, say, tabs
from tests.support.provider import Provider
from tests.support.server import running


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    with ExitStack() as stack:
        provider, home = stack.enter_context(closing(Provider())), tmp_path_factory.mktemp("page").resolve() / "home"
        yield SimpleNamespace(stack=stack, provider=provider, home=home, url=None, numbers=count(1))


@pytest.fixture
def provider(shared):
    provider = shared.provider
    usual = {"gate": provider.gate, "vector": provider.vector, "tags": None}
    yield provider
    provider.closing.set()
    vars(provider).update(usual, closing=threading.Event())
    provider.chats.clear()
    provider.chat_script.clear()


@pytest.fixture
def open_tab(browser, shared, monkeypatch):
    monkeypatch.setenv("MEMORYBOT_HOME", str(shared.home))
    if not shared.url:
        monkeypatch.setenv("MAX_FILE_MB", "3")
        monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        shared.url = shared.stack.enter_context(running("web", module="tests.browser.with_clock"))
    with tabs(browser, shared.url) as open_tab:
        yield open_tab


@pytest.fixture
def store(shared):
    return f"store{next(shared.numbers)}"


@pytest.fixture
def page(open_tab, store):
    page = open_tab()
    say(page, f"/ccs {store}", until=f"The current store is {store}.")
    say(page, "/private on", until="is private")
    return page
