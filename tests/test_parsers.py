"""Property tests of our own parsers: any input gives a value or one of our errors, and good input comes back."""

import json
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot import events
from memorybot.commands.arguments import split_arguments, whole_argument
from memorybot.commands.registry import all_commands
from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import jsonl
from memorybot.ingest.history.files import read_history
from memorybot.ingest.history.node import read_memory, read_store
from memorybot.ingest.readers import structured, table
from memorybot.ingest.youtube import video_id
from memorybot.text import storable
from memorybot.types import Conversation, Message, Thread
from tests.support.chat import write

fuzz = settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def made_of(*parts):
    return st.lists(st.sampled_from(parts) | st.text(max_size=3), max_size=14).map("".join)


ARGUMENTS = made_of(
    *"\"' \\/*[~.-:\0", "\\ ", "..", "on", "edit 1 ", "delete ", "--search", "9" * 30, "0", "²", "\ud800"
)
IDS = st.text("abcXYZ019_-", min_size=11, max_size=11)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
LEAVES |= st.sampled_from(["user", "assistant", "text", "all", "a", "2024-03-01T10:00:00Z", "0001-01-01", "\ud800\0"])


@fuzz
@given(st.lists(st.text().filter(lambda text: '"' not in text and "\n" not in text and "\0" not in text), max_size=4))
def test_quoted_arguments_come_back(arguments):
    assert split_arguments(" ".join(f'"{one}"' for one in arguments)) == arguments


@fuzz
@given(st.from_regex(r"[A-Z]:(\\[\w.']+)+", fullmatch=True))
def test_a_windows_path_survives(path):
    assert split_arguments(f"{path} {path}") == [path, whole_argument(path)]


def test_no_argument_breaks_a_command(open_chat):
    # The others would reach the network, or files outside this test's folder.
    elsewhere = ("/add-url", "/add-youtube", "/add-docs", "/import", "/export", "/setup", "/model")
    names = [command.names[0] for command in all_commands() if command.takes and command.names[0] not in elsewhere]
    session = open_chat(interactive=True).session

    @settings(fuzz, max_examples=300)
    @given(st.sampled_from(names), ARGUMENTS)
    def type_it(name, argument):
        shown = list(session.handle(f"{name} {' '.join(argument.splitlines())}"))
        assert any(not isinstance(event, events.Progress) for event in shown)

    type_it()


@pytest.mark.parametrize("argument", ["\0", "\ud800", '""', "~nobody9/a.gguf", "[", "a" * 5_000], ids=range(6))
def test_nor_does_one_break_the_commands_that_reach_outside(open_chat, argument):
    chat = open_chat()
    for name in ("/yt", "/docs", "/import", "/export", "/model"):
        assert chat(f"{name} {argument}")
    assert "needs an argument" in chat("/url \0")


@fuzz
@given(
    IDS,
    st.sampled_from(["", "http://", "HTTPS://"]),
    st.sampled_from(
        ["youtu.be/{}?si=x", "m.youtube.com/watch?t=1&v={}", "www.youtube.com/shorts/{}/", "youtu.be/{}#t"]
    ),
)
def test_a_youtube_link_gives_its_id(id, scheme, form):
    assert video_id(scheme + form.format(id)) == id


@fuzz
@given(
    made_of(*"/?&=@:[]#.", "https://", "youtube.com", "youtu.be", "evil.example", "watch?v=", "embed", "abcdefghijk")
)
def test_anything_else_gives_an_id_or_none(text):
    found = video_id(text)
    assert found is None or (len(found) == 11 and (found == text.strip() or "youtu" in text.lower()))


@fuzz
@given(made_of(*',;\t|"\n\r ', "\r\n", '""', "sep=;\n", "1", "a", "\ufeff", "\0"), st.sampled_from(["utf-8", "utf-16"]))
def test_any_table_or_json_is_read_or_refused(text, encoding):
    # Not through `readers.read`, which takes any exception for damage.
    for read in (partial(table.read, limits=Limits()), structured.read):
        with suppress(SourceError):
            assert all(section.place for section in read(text.encode(encoding)))


@st.composite
def damaged(draw, value):
    """The value with some of its parts dropped or replaced."""
    if draw(st.integers(0, 11)) == 7:
        return draw(LEAVES | st.lists(LEAVES, max_size=2) | st.just({}))
    if isinstance(value, dict):
        return {key: draw(damaged(part)) for key, part in value.items() if draw(st.integers(0, 19)) != 7}
    return [draw(damaged(part)) for part in value] if isinstance(value, list) else value


SAID = {"author": {"role": "user"}, "create_time": 1.7e9, "content": {"content_type": "text", "parts": ["Hi"]}}
NODES = {"a": {"parent": None, "children": ["b"], "message": SAID}, "b": {"parent": "a", "message": SAID}}
BLOCKS = {"sender": "human", "text": "Hi", "content": [{"type": "text", "text": "Hi"}], "created_at": "2024-03-01"}
EXPORTS = {
    "chatgpt": {"id": "1", "title": "T", "create_time": 1.7e9, "current_node": "b", "mapping": NODES},
    "claude": {"uuid": "1", "name": "T", "created_at": "2024-03-01", "chat_messages": [BLOCKS]},
    "own": {"conversation": "c", "role": "user", "content": "Hi", "time": "2024-03-01", "source_count": 1},
    "fact": {"fact": "I keep bees", "subject": "", "store": "s", "time": "2024-03-01", "instruction": False},
}


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.slow
def test_a_damaged_export_is_taken_in_or_named(bot, tmp_path, kind):
    @fuzz
    @given(damaged(EXPORTS[kind]))
    def take_in(value):
        path = write(tmp_path / "in.jsonl", json.dumps([value] if kind in ("chatgpt", "claude") else value))
        with suppress(SourceError):
            bot.import_history(path)

    take_in()
    bot.export_history(tmp_path / "out.jsonl")
    assert not any(isinstance(item, SourceError) for item in read_history(tmp_path / "out.jsonl", Limits()))
    assert (tmp_path / "out.jsonl").read_text()


METADATA = {"source": "a.md", "type": "question", "line": 1, "loc": {"lines": {"from": 1, "to": 2}}}


@fuzz
@given(
    damaged([["0", {"pageContent": "Hi", "metadata": METADATA}]]),
    damaged([{"timestamp": "2024-03-01T10:00:00Z", "question": "Hi"}]),
)
def test_damaged_node_files_are_read_or_named(tmp_path, docstore, log):
    shutil.rmtree(folder := tmp_path / "node", ignore_errors=True)
    path = write(folder / "docstore.json", json.dumps(docstore))
    write(folder / "logs" / "day.json", json.dumps(log))
    with suppress(SourceError):
        assert all(storable(source) == source for source in read_store(path, Limits()))
    with suppress(SourceError):
        assert all(thread.messages for thread in read_memory(path, folder / "logs", Limits()))


@fuzz
@given(
    st.text().map(storable).filter(str.strip),
    st.text().map(storable),
    st.datetimes(datetime(1971, 1, 1), datetime(2999, 1, 1)),
)
def test_an_exported_message_comes_back(text, name, time):
    message = Message("assistant", text, time.replace(tzinfo=UTC), name, "cut", "import", 2)
    assert list(jsonl.read([jsonl.write(Conversation(name, "", "s"), message)])) == [Thread(name, (message,), "s")]
