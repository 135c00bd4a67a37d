"""Checks each place where memorybot relies on a library's internals. Run it before raising a version bound.

Where a test also checks that the library alone still has the problem, a failure there means that the workaround can go.
"""

import asyncio
import contextlib
import importlib
import io
import json
import signal
import subprocess
import sys

import hnswlib
import numpy as np
import pytest
from bs4 import BeautifulSoup
from filelock import FileLock
from prompt_toolkit import PromptSession
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.vt100 import Vt100_Output
from pypdf import PdfReader
from rich.console import Console
from sqlalchemy import create_engine, event

from memorybot.frontends.rendering.markdown import MarkdownStream
from memorybot.frontends.repl.line_editor import limit_cursor_wait
from memorybot.ingest import markup
from memorybot.ingest.readers.pdf.structure import evict_streams
from memorybot.interrupts import interrupt_when_safe
from memorybot.storage.indexes.hnsw_snapshot import read_vectors
from memorybot.text import one_line
from tests.support.pdfs import make_pdf

IMPORT_THE_SDK = """
import json, sys
from memorybot.models.sdk_types import defer_sdk_types

def loaded():
    return sum(name.startswith("openai.types.") for name in sys.modules)

defer_sdk_types()
import openai
openai.OpenAI(api_key="unused")
at_start = loaded()
from openai.types import Batch
from openai.types.responses import Response
print(json.dumps([at_start, loaded(), Batch.__name__, openai.types.responses.Response is Response]))
"""


def test_openai_loads_most_of_its_types_only_on_demand():
    output = subprocess.check_output([sys.executable, "-c", IMPORT_THE_SDK])
    at_start, on_demand, name, is_same = json.loads(output)
    assert at_start < on_demand / 3
    assert (name, is_same) == ("Batch", True)


def test_the_vectors_can_be_read_from_the_file_of_hnswlib(tmp_path):
    vectors, ids = np.random.default_rng(0).random((600, 7), np.float32), np.arange(600) * 2**33 + 5
    graph = hnswlib.Index(space="ip", dim=7)
    graph.init_index(1_000, M=5)
    graph.add_items(vectors, ids, num_threads=1)
    graph.mark_deleted(5)
    graph.save_index(str(tmp_path / "graph.hnsw"))
    read_ids, read = map(np.concatenate, zip(*read_vectors(tmp_path), strict=True))
    assert np.array_equal(read_ids, ids) and np.array_equal(read, vectors)


def test_beautiful_soup_builds_the_same_tree_without_repairing_its_links(monkeypatch):
    page = "<!doctype html><p>a<b>b</b>c<!-- d --><table>e<tr><td>f</table>" + "<font>g<br>h" * 20 + "</html>i"
    repairs, repair = [], BeautifulSoup._linkage_fixer
    monkeypatch.setattr(BeautifulSoup, "_linkage_fixer", lambda *arguments: repairs.append(repair(*arguments)))

    def links(soup):
        names = ("next_element", "previous_element", "next_sibling", "previous_sibling")
        return [[str(getattr(node, name)) for name in names] for node in soup.html.descendants]

    ours = links(markup.parse(page.removeprefix("<!doctype html>").encode()))
    assert repairs == []
    assert links(BeautifulSoup(page, "lxml")) == ours
    assert len(repairs) >= 20


def test_pypdf_reads_an_evicted_stream_again():
    reader = PdfReader(io.BytesIO(make_pdf(["Tides"])))
    reference = reader.pages[0].raw_get("/Contents")
    cached = reference.get_object()
    assert reference.get_object() is cached
    evict_streams(reader)
    assert reference.get_object() is not cached
    assert reader.pages[0].extract_text().strip() == "Tides"


class SilentTerminal(Vt100_Output):
    """It is asked for its cursor position, and never answers."""

    responds_to_cpr = True


@pytest.mark.parametrize(("limit", "waited"), [(0.125, 0.125), (None, 1)])
def test_prompt_toolkit_waits_for_the_cursor_position_as_long_as_it_is_told(monkeypatch, limit, waited):
    waits = []

    async def sleep(seconds):
        if seconds == editor.app.renderer.CPR_TIMEOUT:  # its test of whether the terminal answers at all
            await asyncio.Event().wait()
        waits.append(seconds)

    monkeypatch.setattr("prompt_toolkit.renderer.sleep", sleep)
    with create_pipe_input() as keys:
        editor = PromptSession(input=keys, output=SilentTerminal(io.StringIO(), lambda: Size(24, 80)))
        if limit:
            limit_cursor_wait(editor.app, lambda: limit)
        keys.send_text("Hello\r")
        assert editor.prompt() == "Hello"
    assert waits == [waited]


def test_rich_draws_our_tokens_and_our_table():
    console = Console(file=io.StringIO(), width=30)
    stream = MarkdownStream(console)
    stream.add(f"A List<T> in C:\\_me\n\n| key |\n| - |\n| {'z' * 60} |\n")
    stream.end()
    assert "A List<T> in C:\\_me" in console.file.getvalue()
    assert console.file.getvalue().count("z") == 60


def inside_sqlalchemy(call, _folder):
    engine = create_engine("sqlite://")
    event.listen(engine, "connect", lambda *_: call())
    engine.connect().close()
    engine.dispose()


def inside_filelock(call, folder):
    class Lock(FileLock):
        def acquire(self):
            call()

    Lock(folder / "lock").__enter__()


def inside_contextlib(call, _folder):
    with contextlib.ExitStack() as stack:
        stack.callback(call)


def inside_importlib(call, _folder):
    class Finder:
        def find_spec(self, *_):
            call()

    sys.meta_path.append(finder := Finder())
    try:
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module("no_such_module")
    finally:
        sys.meta_path.remove(finder)


@pytest.mark.parametrize("inside", [inside_sqlalchemy, inside_filelock, inside_contextlib, inside_importlib])
def test_ctrl_c_inside_a_library_is_raised_at_the_next_call_of_our_own(inside, tmp_path):
    steps = []
    try:
        inside(lambda: interrupt_when_safe(signal.SIGINT, sys._getframe()), tmp_path)
        steps.append("the library has finished")
        one_line("any function of memorybot")
    except KeyboardInterrupt:
        steps.append("interrupted")
    finally:
        hook = sys.gettrace()
        sys.settrace(None)
    assert (steps, hook) == (["the library has finished", "interrupted"], None)
