import itertools
import os
import shutil
import signal
import time
from contextlib import closing

import httpx
import opensearchpy
import psycopg
import pytest
import time_machine

from memorybot import Memorybot, MemorybotError, MemoryStore, ScalarStore
from memorybot.events import Text
from memorybot.storage.indexes.elastic import Elastic
from tests.servers.conftest import KINDS
from tests.support.chat import files_holding, write
from tests.support.network import Proxy, clear_network_settings
from tests.support.servers import PASSWORD


def texts(found):
    return sorted(passage.text for passage in found)


def remote_counts(bot):
    workspace = bot.session().state.workspace
    indexes = workspace.backends.remote_indexes(workspace.stores.open("default").database)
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
        assert bot.session().state.user.store.corpus.record.count() == 2_000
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

    def on_disk():
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
            connection.execute("ANALYZE")
            connection.execute("CHECKPOINT")
            number = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()[0]
        return files_holding(server("postgres").folder / "data" / "base" / str(number), "I know Zarquon")

    assert (hits(), vectors.count()) == (2, 4)
    assert on_disk()
    server("milvus").stop()
    assert "its part will be when it is back" in chat("/forget zarquon")
    assert hits() == 0
    server("milvus").start()
    run("search", "--memory", "kept")
    assert (hits(), vectors.count()) == (0, 2)
    chat("/reset")
    assert (keywords.count(), vectors.count()) == (0, 0)
    assert on_disk() == []


def test_the_current_store_and_removals_are_each_homes_own(use, open_chat, tmp_path, monkeypatch):
    use("postgres")
    write(tmp_path / "home" / "docs" / "notes.md", "Heron of a")
    open_chat()("/remove notes.md", "/ccs diary", "/delete-store diary", "/ccs elsewhere")
    monkeypatch.setenv("MEMORYBOT_HOME", str(write(tmp_path / "b" / "docs" / "notes.md", "Heron of b").parent.parent))
    shown = open_chat()("/ccs", "/search heron")
    assert ("store is default" in shown, "Heron of b" in shown) == (True, True)


def test_hosts_with_the_same_paths_keep_their_own_docs(use, home, tmp_path):
    use("postgres")

    def start_as(host, text):
        (place := tmp_path / host).mkdir(exist_ok=True)
        place.rename(home)
        write(home / "docs" / "same.md", "Heron of all")
        notes = write(home / "docs" / "notes.md", text)
        if not text:
            notes.unlink()
        with Memorybot() as bot:
            found = texts(bot.search("heron")), bot.session().state.user.store.sources.count()
        home.rename(place)
        return found

    start_as("a", "Heron of a")
    assert start_as("b", "Heron of b") == (["Heron of a", "Heron of all", "Heron of b"], 3)
    assert start_as("b", "Heron, new") == (["Heron of a", "Heron of all", "Heron, new"], 3)
    assert start_as("b", "") == (["Heron of a", "Heron of all"], 2)
    write(tmp_path / "a" / "docs" / "notes.md", "Heron, moved")
    with Memorybot(tmp_path / "a") as moved:
        assert texts(moved.search("heron")) == ["Heron of all", "Heron, moved"]


def test_an_index_that_another_home_dropped_is_rebuilt_within_the_search(use, tmp_path):
    use(*KINDS)
    heard = []
    with Memorybot(on_event=heard.append) as bot, Memorybot() as other:
        bot.add(write(tmp_path / "a.txt", "Herons"))
        state = other.session().state
        state.workspace.backends.erase_indexes(state.user.store.database)
        assert texts(bot.search("heron")) == ["Herons"]
        assert remote_counts(bot) == [1, 1]
    assert [event for event in heard if getattr(event, "cause", None)] == []


def test_no_wait_for_postgres_is_endless(use, server, open_chat):
    use("postgres")
    chat = open_chat()
    chat("I know Zarquon.")
    schema = chat.session.state.workspace.backends.records.find("memory", "")
    with psycopg.connect(os.environ["DATABASE_URL"]) as dump:
        dump.execute(f"LOCK {schema}.passages IN ACCESS SHARE MODE")
        assert "The rows are gone" in chat("/forget zarquon")
        own = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        frozen = [server("postgres").process.pid, *(pid for (pid,) in dump.execute(own))]
        try:
            for pid in frozen:
                os.kill(pid, signal.SIGSTOP)
            assert "Cannot use PostgreSQL at" in chat("/facts")
        finally:
            for pid in frozen:
                os.kill(pid, signal.SIGCONT)
    assert "No facts" in chat("/facts")


def test_index_servers_on_this_machine_are_reached_without_the_proxy(use, run, monkeypatch, tmp_path):
    use("milvus", "elastic")
    clear_network_settings(monkeypatch)
    with closing(Proxy()) as proxy:
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://{proxy.address}")
        run("add", write(tmp_path / "a.txt", "Herons"))
        found = run("search", "heron")
    assert ("Herons" in found.stdout, found.stderr, proxy.asked) == (True, "", [])


def test_milvus_elsewhere_is_reached_through_the_proxy(server, run, monkeypatch, tmp_path):
    clear_network_settings(monkeypatch)
    with closing(Proxy(server("milvus").start().port)) as proxy:
        monkeypatch.setenv("https_proxy", f"http://{proxy.address}")
        monkeypatch.setenv("MILVUS_URI", "http://far.test")
        assert "Milvus" not in run("add", write(tmp_path / "a.txt", "Herons")).stderr
    assert set(proxy.asked) == {"far.test"}


def test_many_memory_stores_share_their_connections(use):
    use("postgres")
    stores = [MemoryStore("chats", f"{number}\0" * 3_000) for number in range(120)]
    stores[7].add_history([{"question": "Q", "answer": None}])
    assert [store.get_history() for store in stores[6:9]] == [[], [("Q", None)], []]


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


@pytest.mark.parametrize("may_merge", [True, False])
def test_forgetting_keeps_the_servers_indexes_unless_a_merge_is_refused(use, open_chat, monkeypatch, may_merge):
    use("elastic", "milvus")
    chat = open_chat()
    chat("Kept.", "I know Zarquon.")
    workspace, send = chat.session.state.workspace, Elastic._send
    keywords, vectors = workspace.backends.remote_indexes(workspace.memory.database)

    def refusing(server, method, path, *rest):
        return (410, None) if "_forcemerge" in path and not may_merge else send(server, method, path, *rest)

    monkeypatch.setattr(Elastic, "_send", refusing)
    with Memorybot() as other:
        other.forget("zarquon")
    assert (keywords.count(), vectors.count()) == (2 if may_merge else 0, 2)
    assert "Kept." in chat("/recall kept")


def test_another_home_follows_renames_erasures_and_a_corrected_clock(use, provider, tmp_path):
    use("postgres")
    with Memorybot(tmp_path / "a", "work") as a, Memorybot(tmp_path / "b") as b:
        here, there = a.session(), b.session(interactive=False)
        with time_machine.travel(time.time() + 400 * 86_400):
            list(here.handle("My ferret eats at dawn."))
            a.remember("I live in Porto")
        a.remember("I live in Oslo")
        list(there.handle("/rename-store work job"))
        assert [(fact.value, fact.store) for fact in a.facts()] == [("I live in Oslo", "job")]

        answering = here.handle("Is my ferret well?")
        next(event for event in answering if isinstance(event, Text))
        b.forget("ferret")
        assert "is not kept" in str(list(answering))
        assert b.search("ferret", memory=True) == []

        list(there.handle("/delete-store job"))
        assert "has been deleted" in str(list(here.handle("Hello")))
        b.forget("job")
        assert "job" not in {*here.state.workspace.stores.names(), *(fact.store for fact in b.facts())}
