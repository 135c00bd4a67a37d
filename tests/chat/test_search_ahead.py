"""A message is searched for while it is typed. Its turn sends the same as without that."""

import datetime

import pytest
from filelock import FileLock

from memorybot.chat import searches
from memorybot.retrieval.corpus import Corpus
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.indexes.tantivy import close_indexes_in
from tests.support.chat import import_history, write

QUESTION = "What are the codes of the boiler and the gate?"


@pytest.fixture
def searched(monkeypatch):
    """Each search of a corpus, as its message and whether that had been sent."""
    done, search = [], Corpus.search

    def spy(corpus, query, *arguments):
        done.append((query.message, query.is_sent))
        return search(corpus, query, *arguments)

    monkeypatch.setattr(Corpus, "search", spy)
    return done


@pytest.fixture
def chat(local_embedder, open_chat, handbook, monkeypatch):
    monkeypatch.setenv("UPKEEP", "off")
    chat = open_chat(interactive=True)
    import_history(chat.bot, [("2024-03-01", ["The code of the gate is 5521.", "Noted."])], store="garden")
    chat("When do I water the orchids?")
    return chat


def type_into(chat, *lines):
    for line in lines:
        chat.session.search_ahead(line)
    chat.session._ahead.wait()


def test_a_turn_sends_what_was_found_while_typing(chat, provider, searched):
    type_into(chat, "What are", f"{QUESTION} ")
    assert len(provider.chats) == 1
    chat(QUESTION)
    assert (QUESTION, False) in searched and (QUESTION, True) not in searched
    assert "ZX-9041" in provider.prompt() and "5521" in provider.prompt()
    chat("/retry")
    assert (QUESTION, True) in searched
    assert provider.chats[-1]["messages"] == provider.chats[-2]["messages"]


def test_a_message_that_went_on_is_searched_for_again(chat, provider, searched):
    type_into(chat, "Thanks")
    chat(f"Thanks. {QUESTION}")
    assert (f"Thanks. {QUESTION}", True) in searched
    assert "ZX-9041" in provider.prompt()


@pytest.mark.parametrize("lines", [("/forget 5521", "yes"), ("/ccs garden", "/private")])
def test_what_another_terminal_hides_meanwhile_is_not_sent(chat, open_chat, provider, lines):
    other = open_chat(interactive=True)
    other("/sources")
    type_into(chat, QUESTION)
    assert "5521" in str(chat.session.state.last_turn.retrieved_ahead)
    other(*lines)
    chat(QUESTION)
    assert "5521" not in provider.prompt()


def test_a_document_that_is_added_meanwhile_is_found(chat, bot, provider, tmp_path):
    type_into(chat, QUESTION)
    bot.add(write(tmp_path / "gate.md", "The new code of the gate is 7788."))
    chat(QUESTION)
    assert "7788" in provider.prompt()


def test_results_do_not_outlast_the_day(chat, searched, monkeypatch):
    class Tomorrow(datetime.date):
        @classmethod
        def today(cls):
            return datetime.date.today() + datetime.timedelta(1)

    type_into(chat, QUESTION)
    monkeypatch.setattr(searches, "date", Tomorrow)
    chat(QUESTION)
    assert (QUESTION, True) in searched


def test_typing_does_not_bring_back_a_renamed_store(chat, open_chat, home):
    open_chat()("/rename-store plants")
    type_into(chat, QUESTION)
    assert not (home / "db" / "default").exists()


def test_no_server_embeds_what_is_being_typed(open_chat, provider, handbook):
    chat = open_chat(interactive=True)
    chat("/remember My boiler is old", "Hello")
    type_into(chat, QUESTION)
    assert QUESTION not in provider.embedded
    assert "keywords alone" not in chat(QUESTION)
    assert provider.embedded.count(QUESTION) == 2  # as the query, and as a message to recall
    assert "ZX-9041" in provider.prompt()


def test_no_index_server_is_asked_for_what_is_being_typed(local_embedder, open_chat, provider, monkeypatch, searched):
    monkeypatch.setenv("ELASTICSEARCH_URL", provider.url)
    chat = open_chat(interactive=True)
    chat("/sources")
    type_into(chat, QUESTION)
    assert (QUESTION, False) not in searched


def test_a_notice_that_is_given_once_waits_for_the_turn(chat, open_chat, monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "words")
    again = open_chat()
    again("/sources")
    type_into(again, QUESTION)
    assert "The store default was built with the embedder local" in again(QUESTION)


def test_a_command_or_a_reply_is_not_searched_for(chat, searched):
    type_into(chat, "/search boiler")
    chat("/forget gate")
    type_into(chat, "yes")
    assert not searched


def test_a_message_that_was_sent_before_starts_no_request_either(open_chat, provider, handbook):
    chat = open_chat(interactive=True)
    chat("Hello", QUESTION, "/remember My boiler is old")
    provider.embeddings.clear()
    type_into(chat, QUESTION)
    assert not provider.embeddings


def test_the_facts_are_the_same_for_a_script_that_the_embedder_cannot_read(
    local_embedder, open_chat, provider, handbook, monkeypatch
):
    monkeypatch.setenv("USE_SCALAR", "false")
    monkeypatch.setenv("UPKEEP", "off")
    chat = open_chat(interactive=True)
    chat("/remember Мой брат живёт далеко", "/remember My boiler is old", "Hello")
    type_into(chat, question := "Какая завтра будет погода?")
    chat(question)
    assert "брат" not in provider.prompt()


def test_it_does_not_wait_long_for_an_index_that_another_terminal_holds(chat, home, provider, monkeypatch):
    waits, acquire = [], FileLock.acquire

    def spy(lock, timeout=None, *arguments, **options):
        if lock.lock_file.endswith("keywords.lock"):
            waits.append(timeout)
        return acquire(lock, timeout, *arguments, **options)

    folder = home / "db" / "default" / "index"
    close_indexes_in(folder)
    with index_lock(folder, "keywords"):
        monkeypatch.setattr(FileLock, "acquire", spy)
        type_into(chat, QUESTION)
    assert waits and max(waits) < 1
    assert "holding the index" not in chat(QUESTION)
    assert "ZX-9041" in provider.prompt()
