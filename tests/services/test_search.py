from memorybot.events import finish
from memorybot.retrieval.query import Query
from memorybot.storage.sql.sqlite import SqliteDatabase
from tests.support.chat import import_history
from tests.support.provider import Refusal


def test_a_search_does_not_write_to_the_record(bot, handbook, provider, monkeypatch):
    """Not even while passages, messages and facts wait for their vectors."""
    bot.search("boiler")
    provider.embedding_script.extend([Refusal(403)] * 2)
    handbook.write_text("The boiler is in the cellar.")
    bot.add(handbook)
    import_history(bot, [("2024-05-01", ["The boiler leaks.", "Call a plumber."])])
    session = bot.session("")
    list(session.handle("/remember My boiler is a Vaillant."))
    workspace = session.state.workspace
    memory, store, query = workspace.memory, workspace.stores.open("default"), Query("boiler")
    assert store.corpus.embedding.record.missing()
    assert memory.corpus.embedding.record.missing()

    monkeypatch.setattr(SqliteDatabase, "write", None)
    assert "cellar" in finish(store.search(query, 1))[0].text
    assert "leaks" in finish(memory.recall(query, memory.scope("owner", "default"), "default", 1))[0].passage.text
    assert "Vaillant" in finish(memory.facts.relevant(query, session.state.user.scope))[0].value


def test_a_failing_embedder_is_reported_also_when_facts_asked_it_first(open_chat, provider, handbook):
    chat = open_chat()
    chat("/remember My boiler is a Vaillant.")
    provider.embedding_script.append(Refusal(403))
    assert chat("How do I reset the boiler?").count("Searching by keywords alone") == 1
