"""What every back end has to do."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.history import RunnableWithMessageHistory

from memorybot import Memorybot, MemorybotError, MemoryStore, ScalarStore, VectorStore
from tests.support.chat import files_holding, import_history, write
from tests.support.pdfs import make_pdf

pytestmark = pytest.mark.usefixtures("backend")

ODD_NAME = 'x"; DROP TABLE meta; -- ../É %s or 1==1'


class Words(Embeddings):
    def __init__(self, provider):
        self._vector = provider.vector

    def embed_documents(self, texts):
        return list(map(self._vector, texts))

    def embed_query(self, text):
        return self._vector(text)


def texts(found):
    return [passage.text for passage in found]


def test_sources_are_added_replaced_and_removed(open_chat, tmp_path, provider):
    chat = open_chat()
    write(tmp_path / "a.md", "The boiler code is K-4417.")
    write(tmp_path / "b.md", "Orchids like rain water.")
    assert "K-4417" in chat("/ccs Über (1)", "/docs a.md b.md", "/search boiler k4417")
    write(tmp_path / "a.md", "The boiler code is K-9000.")
    chat("/sync", "/rename-store work")
    assert ("K-9000" in chat("/search boiler"), "K-4417" in chat("/search boiler")) == (True, False)
    provider.dimensions = 64
    assert "Orchids" in chat("/reindex store other", "/remove a.md", "/search boiler orchids")
    assert "Nothing found" in chat("/search k9000")
    assert "work (current) 1 1" in " ".join(chat("/lcs").split())
    assert "Nothing found" in chat("/ccs default", "/search orchids")
    assert "Nothing found" in chat("/delete-store WORK", "/ccs work", "/search orchids")


def test_both_indexes_take_part(bot, tmp_path, monkeypatch):
    bot.add(write(tmp_path / "a.txt", "so it is"), write(tmp_path / "b.txt", "Herons"), write(tmp_path / "c.txt", "x"))
    assert texts(bot.search("is it so")) == ["so it is"]  # only stop words, so by its vector
    assert texts(bot.search("heron")) == ["Herons"]  # only by its stem
    assert bot.as_retriever(k=1).invoke("heron")[0].metadata["source"] == str(tmp_path / "b.txt")
    monkeypatch.setenv("USE_SCALAR", "false")
    with Memorybot() as without:
        assert (texts(without.search("heron")), texts(without.search("herons"))) == ([], ["Herons"])


def test_recall_keeps_users_and_private_stores_apart(open_chat, provider):
    owner, guest = open_chat(), open_chat(user=ODD_NAME)
    import_history(owner.bot, [("2024-03-01", [("Ann", f"Ferret fact {n}.")]) for n in range(120)])
    guest("The guest's ferret is white.")
    owner("/ccs diary", "/private", "The diary's ferret is white.", "/ccs default")
    shown = owner("/recall Ann, is the guest's or diary's ferret white in March 2024?")
    assert ("Ferret fact" in shown, "is white" in shown) == (True, False)
    shown = guest("/recall ferret fact")
    assert ("Ferret fact" in shown, "guest's ferret" in shown) == (False, True)


def test_an_exact_search_misses_nothing(bot, tmp_path, monkeypatch):
    held = ["Newey-West-type errors", "CAFÉ™ NOIR", "we'll see", "to be or not to be", "备用钥匙在这里", "Noir café"]
    bot.add(*(write(tmp_path / f"{number}.txt", text) for number, text in enumerate(held)))
    bot.add(*(write(tmp_path / "birds" / f"{n}.txt", f"A grey heron, number {n}.") for n in range(7)))
    monkeypatch.setattr("memorybot.storage.indexes.elastic._MAX_HITS", 3)
    monkeypatch.setenv("USE_SCALAR", "false")
    with Memorybot() as without_keywords:
        for one in (bot, without_keywords):
            for phrase, text in zip(["newey-west", "café", "ll see", "not to be", "钥匙"], held, strict=False):
                assert texts(one.search(phrase, exact=True))[:1] == [text]
            assert len(one.search("grey heron", 20, exact=True)) == 7
            assert texts(one.search("grey heron", exact=True, source="birds/3.txt")) == ["A grey heron, number 3."]
            assert one.search("grey herons", exact=True) == one.search("heron grey", exact=True) == []


def test_an_exact_recall_keeps_users_and_private_stores_apart(open_chat):
    owner, guest = open_chat(), open_chat(user=ODD_NAME)
    guest("The guest has the white ferret.")
    owner("/ccs diary", "/private", "The diary has the white ferret.", "/ccs default", "I have the white ferret.")
    for phrase in ("white ferret", "the"):
        found = " ".join(texts(owner.bot.search(phrase, memory=True, exact=True)))
        assert ("I have" in found, "guest" in found, "diary" in found) == (True, False, False)


@pytest.mark.parametrize("compared", [0, 1_000])
def test_a_search_in_one_source_finds_its_best(bot, provider, tmp_path, monkeypatch, compared):
    """With 0, the vector index does the filtering, as it does for a large source."""
    monkeypatch.setattr("memorybot.retrieval.corpus._COMPARED_ONE_BY_ONE", compared)
    provider.dimensions = 3_072  # with fewer, "herons" shares its place in the vector with a number
    sections = [f"# S{number}\n\nNote n{number}." for number in range(450)]
    bot.add(write(tmp_path / "a.md", "\n\n".join(sections)))
    bot.add(write(tmp_path / "b.md", "\n\n".join(f"# T{n}\n\nHerons, so it is. {n}" for n in range(60))))
    sections[220], sections[230] = "# S220\n\nOne heron among other birds.", "# S230\n\nso it is"
    bot.add(write(tmp_path / "a.md", "\n\n".join(sections)))  # its ids now have gaps
    assert texts(bot.search("herons", 1, source="a.md")) == [sections[220]]  # only by its stem
    assert texts(bot.search("is it so", 1, source="a.md")) == [sections[230]]  # only by its vector
    for number in (0, 219, 221, 449):
        assert texts(bot.search(f"n{number}", 1, source="a.md")) == [sections[number]]
    assert {passage.name for passage in bot.search("note herons", 50, source="b.md")} == {"b.md"}
    sections[230] = "# S230\n\nA stork."
    bot.add(write(tmp_path / "a.md", "\n\n".join(sections)))
    assert texts(bot.search("storks", 1, source="a.md")) == [sections[230]]


@pytest.mark.parametrize("compared", [0, 1_000])
def test_a_search_in_a_period_stays_in_it(bot, monkeypatch, compared):
    monkeypatch.setattr("memorybot.retrieval.corpus._COMPARED_ONE_BY_ONE", compared)
    days = [(f"2024-0{3 + n % 2}-01", [f"Ferret f{n}." if n != 77 else "Ferret, so it is"]) for n in range(420)]
    import_history(bot, days)
    assert texts(bot.search("ferret is it so", 1, since="2024-04-01")) == ["Ferret, so it is"]
    assert "Ferret, so it is" not in texts(bot.search("ferret is it so", until="2024-03-31"))
    assert "Ferret f33." in texts(bot.search("ferrets f32 f33", since="2024-04-01"))
    assert "Ferret f32." not in texts(bot.search("ferrets f32 f33", since="2024-04-01"))


def test_a_named_source_and_its_pages_are_preferred(bot, tmp_path):
    (tmp_path / "REDKITE.pdf").write_bytes(
        make_pdf([f"Page p{n} has few words." for n in range(60)] + ["A wage rise."])
    )
    bot.add(tmp_path / "REDKITE.pdf", *(write(tmp_path / f"{n}.txt", f"Wages wages, w{n}.") for n in range(50)))
    assert "A wage rise." in texts(bot.search("wages at Red Kite", 3))
    assert "A wage rise." not in texts(bot.search("wages", 3))


def test_a_conversation_with_its_upkeep_limits_and_erasure(open_chat, provider, home, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_PER_MINUTE", "1000")
    provider.keep("About Zarquon.", [("friend", "Zarquon")], ["A note."])
    chat = open_chat()
    shown = chat("I know Zarquon.", *(f"Kept {n}." for n in range(4)), "/retry", "/usage", "/new", "/resume", "/facts")
    assert "Error" not in shown
    assert "friend: Zarquon" in shown
    assert "Zarquon" in chat("/recall zarquon")
    assert "Erased 1 exchange, 1 fact" in chat("/export before.jsonl", "/forget zarquon", "/import before.jsonl")
    assert "Zarquon" not in chat("/recall zarquon kept", "/facts")
    assert files_holding(home, "zarquon") == []
    chat("/export after.jsonl")
    assert len((tmp_path / "after.jsonl").read_text().splitlines()) == 9
    assert "Nothing found" in chat("/reset", "/recall kept")


def test_concurrent_writers_lose_nothing_and_each_sees_all(tmp_path, bot):
    bot.search("nothing")

    def add(writer):
        with Memorybot() as own:
            for number in range(6):
                own.add(write(tmp_path / f"{writer}-{number}.txt", f"Heron w{writer}n{number}"))
                assert texts(own.search(f"w{writer}n{number}", 1)) == [f"Heron w{writer}n{number}"]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, range(3)))
    assert len(bot.search("herons", 100)) == 18


@pytest.mark.parametrize("kind", ["vectors", "keywords"])
def test_the_document_stores(provider, kind):
    def open_store(name):
        return VectorStore(name, Words(provider)) if kind == "vectors" else ScalarStore(name)

    store = open_store(ODD_NAME)
    assert store.search("heron") == []
    wanted = Document("grey heron nest", id="a", metadata={"page": 3})
    assert store.insert([wanted, " ", *(f"heron number {n} of many" for n in range(12))]) == 13
    found = open_store(ODD_NAME).search("grey heron")
    assert (found[0], len(found), len(store.search("heron", k=3))) == (wanted, 10, 3)
    assert len(store.search("heron", k=10**10)) == 13
    assert open_store(ODD_NAME.upper()).search("heron") == []
    with pytest.raises(MemorybotError, match="strings or LangChain Documents"):
        store.insert([1])
    if kind == "vectors":
        provider.dimensions = 8
        with pytest.raises(MemorybotError, match="256 dimensions, not 8"):
            store.insert(["other"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_memory_store():
    store = MemoryStore(ODD_NAME, "one")
    store.add_history([{"question": "Q1", "answer": "A1"}, {"question": "Q2", "answer": "A2"}])
    model = RunnableLambda(lambda messages: AIMessage(json.dumps([message.content for message in messages])))
    chain = RunnableWithMessageHistory(model, lambda session_id: MemoryStore(ODD_NAME, session_id).memory)
    for session in ("one", "two"):
        chain.invoke("Q3", {"configurable": {"session_id": session}})
    assert store.get_history() == [("Q1", "A1"), ("Q2", "A2"), ("Q3", '["Q1", "A1", "Q2", "A2", "Q3"]')]
    store.memory.clear()
    others = [SystemMessage("Rules"), AIMessage("", tool_calls=[{"name": "f", "args": {}, "id": "1"}])]
    store.memory.add_messages(others)
    assert (store.memory.messages, store.get_history()) == (others, [])
    assert MemoryStore(ODD_NAME, "two").get_history() == [("Q3", '["Q3"]')]
