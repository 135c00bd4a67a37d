import itertools
import shutil

import httpx
import opensearchpy
import pytest

from memorybot import Memorybot, MemorybotError, MemoryStore, ScalarStore, events
from tests.servers.conftest import KINDS
from tests.support.chat import files_holding, write
from tests.support.provider import Refusal
from tests.support.servers import PASSWORD


def texts(found):
    return sorted(passage.text for passage in found)


def remote_counts(bot):
    workspace = bot.session().state.workspace
    indexes = workspace.backends.remote_indexes(workspace.library.open("default").database)
    return [index.count() for index in indexes]


@pytest.mark.parametrize("kinds", [["postgres"], KINDS])
def test_two_homes_share_stores_and_memory_but_not_their_docs_folders(use, kinds, tmp_path):
    use(*kinds)
    first, second = (write(tmp_path / name / "docs" / "notes.md", f"Heron of {name}") for name in "ab")
    with Memorybot(tmp_path / "a") as a, Memorybot(tmp_path / "b") as b:
        a.ask("My ferret eats at dawn.")
        assert texts(b.search("heron")) == texts(a.search("heron")) == ["Heron of a", "Heron of b"]
        assert "My ferret eats at dawn." in texts(b.search("ferret", memory=True))
        sessions = a.session(), b.session()
        assert [len(session.transcript(9)) for session in sessions] == [2, 0]  # open in one home only
    second.unlink()
    first.rename(tmp_path / "away")  # as if on another machine
    with Memorybot(tmp_path / "b") as b:
        assert texts(b.search("heron")) == ["Heron of a"]


def test_a_copied_home_does_not_share_an_index(use, home, tmp_path):
    use("milvus", "elastic")
    with Memorybot() as bot:
        bot.add(write(tmp_path / "a.txt", "Heron of both"))
    shutil.copytree(home, tmp_path / "copy")
    with Memorybot() as bot, Memorybot(tmp_path / "copy") as copy:
        bot.add(write(tmp_path / "b.txt", "Heron of the first"))
        copy.add(write(tmp_path / "c.txt", "Stork of the copy"))
        assert (texts(bot.search("storks")), len(bot.search("herons")), len(copy.search("herons"))) == ([], 2, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_server_stopped_mid_ingest_loses_and_doubles_nothing(use, server, kind, tmp_path, run):
    use(*KINDS)
    for number in range(20):
        write(tmp_path / "in" / f"{number}.csv", "bird\n" + "".join(f"heron f{number}r{row}\n" for row in range(100)))
    # The first batch of the vector index is the third sign of indexing, after two of the keyword index.
    label, nth = {"postgres": ("Reading", 10), "elastic": ("Indexing", 1), "milvus": ("Indexing", 3)}[kind]
    heard, seen = [], itertools.count(1)

    def stop_half_way(event):
        heard.append(event)
        if getattr(event, "label", "") == label and next(seen) == nth:
            server(kind).stop()

    with Memorybot(on_event=stop_half_way) as bot:
        try:
            bot.add("in")
        except MemorybotError as error:
            heard.append(error)
        assert f"{server(kind).name} at 127.0.0.1:{server(kind).port}" in str(heard)
        asked = run("ask", "Where is the heron?", status=int(kind == "postgres"))
        assert asked.stderr.count(server(kind).name) == 1
        assert PASSWORD not in asked.stderr + str(heard)
        assert kind == "postgres" or ".csv, row" in asked.stdout
        server(kind).start()
        bot.add("in")
        assert bot.search("f19r99", 1)[0].text == "bird: heron f19r99"
        assert bot.session().state.store.corpus.record.count() == 2_000
    with Memorybot() as bot:
        assert run("migrate").returncode == 0
        assert remote_counts(bot) == [2_000, 2_000]


def test_forgetting_reaches_the_servers_also_one_that_was_down(use, server, open_chat, run):
    use(*KINDS)
    chat = open_chat()
    chat("I know Zarquon.", "Kept.")
    workspace = chat.session.state.workspace
    keywords, vectors = workspace.backends.remote_indexes(workspace.memory.database)

    def hits():
        query = {"query": {"term": {"terms": "zarquon"}}}
        return httpx.post(f"{server('elastic').url}/{keywords.name}/_count", json=query).json().get("count", 0)

    assert (hits(), vectors.count()) == (2, 4)
    server("milvus").stop()
    assert "its part will be when it is back" in chat("/forget zarquon")
    assert hits() == 0
    server("milvus").start()
    run("search", "--memory", "kept")
    assert (hits(), vectors.count()) == (0, 2)
    chat("/reset")
    assert (keywords.count(), vectors.count()) == (0, 0)
    assert files_holding(server("postgres").folder / "data" / "base", "I know Zarquon") == []


def test_migrate_resumes_counts_and_embeds_nothing(use, open_chat, provider, handbook, home, tmp_path, run):
    assert "No server is set" in run("migrate", status=1).stderr
    provider.keep(facts=[("friend", "Zarquon")])
    before = open_chat()
    before(
        "I know Zarquon.", "/new", "Lose this.", "/export lost.jsonl", "/forget lose", "/remember I keep bees", "/cc 3"
    )
    before(f"/docs {write(tmp_path / 'a.txt', 'Herons nest.')}", "/export before.jsonl")
    before.close()
    MemoryStore("chats", "one").add_history([{"question": "Q", "answer": "A"}])
    use(*KINDS)
    provider.embedding_script.append(Refusal(400))

    def interrupt(event):
        if isinstance(event, events.Progress) and event.done:
            raise KeyboardInterrupt

    with Memorybot(on_event=interrupt) as bot, pytest.raises(KeyboardInterrupt):
        bot.migrate()
    shown = run("migrate").stdout
    assert "store default is in PostgreSQL: 2 sources, 3 passages" in shown
    assert "2 messages, 2 facts" in shown
    assert shown.count("on the server") == 4
    assert len(provider.embedding_script) == 1
    provider.embedding_script.clear()
    provider.embeddings.clear()

    after = open_chat()
    assert "Passages a turn: 3" in after("/cc", "/import lost.jsonl", "/export after.jsonl")
    assert (tmp_path / "after.jsonl").read_text() == (tmp_path / "before.jsonl").read_text()
    assert "ninth day" in after("/search orchids")
    assert provider.embedded == ["orchids"]
    assert MemoryStore("chats", "one").get_history() == [("Q", "A")]
    after("/remove a.txt", "/forget zarquon")
    run("migrate")
    assert "Nothing found" in after("/search herons")
    assert files_holding(home, "zarquon") == []


def test_a_scalar_store_takes_a_programs_client(server):
    url = server("elastic").start().url
    for client in (httpx.Client(base_url=url), opensearchpy.OpenSearch(url)):
        store = ScalarStore(type(client).__name__, client)
        store.insert(["grey herons", "storks"])
        assert [document.page_content for document in store.search("heron")] == ["grey herons"]
    assert httpx.get(f"{url}/memorybot_*/_count?q=terms:stork").json()["count"] >= 2


@pytest.mark.parametrize("name", ["DATABASE_URL", "MILVUS_URI", "ZILLIZ_URI", "ELASTICSEARCH_URL"])
def test_a_wrong_address_is_named_without_being_shown(run, monkeypatch, name):
    monkeypatch.setenv(name, f"./{PASSWORD}.db")
    said = run("search", "heron", status=1).stderr
    assert (f"{name} is not" in said, PASSWORD in said) == (True, False)
