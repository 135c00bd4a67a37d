"""Whatever has a store open follows its rename, is told of its deletion, and never creates it again by itself."""

import shutil
import threading

import pytest

from memorybot import Memorybot, MemorybotError
from memorybot.events import Failure, Text
from memorybot.frontends.page.jobs import Place
from memorybot.frontends.page.worker import Worker
from memorybot.retrieval.corpus import Corpus
from memorybot.types import OWNER
from tests.support.chat import wait_until, write


def stores_in(home):
    return sorted(path.name for path in (home / "db").iterdir() if path.name != "default")


@pytest.fixture
def here(open_chat, tmp_path):
    """A chat in the private store work."""
    chat = open_chat(store="work")
    chat("/private on", f"/docs {write(tmp_path / 'plan.md', 'The launch is in March.')}", "My salary is 5150.")
    return chat


@pytest.fixture
def there(here, open_chat):
    return open_chat(store="default")


def test_a_chat_follows_renames_and_not_a_new_store_of_the_old_name(here, there, provider, home):
    there("/rename-store work job", "/rename-store job career", "/ccs work", "/ccs default")
    assert "The store work has been renamed to career" in here("When is the launch?")
    assert "in March" in provider.prompt()
    assert provider.chats[-1]["messages"][1]["content"] == "My salary is 5150."
    assert "renamed" not in here("/remember I am leaving")
    assert here.bot.facts()[0].store == "career"
    assert "launch" not in there("/recall launch", "/ccs work", "/recall launch")


def test_an_answer_under_way_is_recorded_under_the_new_name(here, there, home):
    answering = here.session.handle("My bonus is 77.")
    next(event for event in answering if isinstance(event, Text))
    there("/rename-store work job")
    list(answering)
    assert there.session.state.workspace.memory.conversations.size("owner", "job") == (1, 4)
    assert stores_in(home) == ["job"]


@pytest.mark.parametrize("line", ["Hello there", "/sources", "/search launch", "/sync", "/docs plan.md"])
def test_a_chat_is_told_of_a_deletion_and_does_not_create_the_store(here, there, provider, home, line):
    there("/delete-store work")
    provider.chats.clear()
    assert "The store work has been deleted" in here(line)
    assert "/ccs" in here(line)
    assert (stores_in(home), provider.chats) == ([], [])
    assert "Created the store work. It is private" in here("/ccs work")
    assert "Noted." in here("Hello there")


def test_a_store_whose_folder_was_removed_is_not_created_either(here, home):
    shutil.rmtree(home / "db" / "work")
    assert "The store work has been deleted" in here("Hello there")
    assert stores_in(home) == []


@pytest.mark.parametrize(
    ("command", "started_in"), [("/rename-store work job", "job"), ("/delete-store work", "default")]
)
def test_the_next_start_does_not_go_to_the_old_name(here, there, open_chat, home, command, started_in):
    there("/lcs")
    here("/ccs work")
    there(command)
    assert f"The current store is {started_in}." in open_chat()("/ccs")
    assert "work" not in stores_in(home)


def test_a_program_and_its_callers_follow_and_are_told(here, there, provider, home):
    with Memorybot(store="work") as bot:
        early = bot.session("ann")
        list(early.handle("My name is Ann."))
        there("/rename-store work job")
        for session in (bot.session("bob"), early):
            events = list(session.handle("When is the launch?"))
            assert "in March" in provider.prompt()
            assert "job" not in str(events)
        assert provider.chats[-1]["messages"][1]["content"] == "My name is Ann."
        assert "in March" in bot.ask("When is the launch?").sources[0].passage.text
        assert "in March" in bot.search("launch")[0].text

        there("/delete-store job")
        for session in (bot.session("eve"), early):
            (failure,) = [event for event in session.handle("Hello?") if isinstance(event, Failure)]
            assert failure.error.message == "The service's store has been deleted."
        for call in (lambda: bot.ask("Hello?"), lambda: bot.add("plan.md")):
            with pytest.raises(MemorybotError, match="The store job has been deleted"):
                call()
    assert stores_in(home) == []


def test_the_page_follows_without_a_line(here, there):
    worker = Worker(here.session)
    wait_until(lambda: not worker.view().pending)
    there("/rename-store work job")
    view = worker.view()
    assert view.snapshot.conversation.store == "job"
    assert "renamed to job" in str(view.done)


def test_no_waiting_line_of_a_tab_whose_store_is_deleted_goes_to_another(here, there):
    worker, place, go_on = Worker(here.session), Place(), threading.Event()
    wait_until(lambda: not worker.view(place).pending)
    there("/delete-store work")
    worker.send("Wait", Place(), work=lambda state: iter(()) if go_on.wait(20) else None)
    for line in ("/cc", "/private on"):
        worker.send(line, place)
    go_on.set()
    wait_until(lambda: not worker.view().pending)
    assert "default" not in here.session.state.workspace.memory.private_stores(OWNER)


def test_a_watcher_follows_while_no_line_comes(here, there, tmp_path):
    here(f"/follow {write(tmp_path / 'notes' / 'old.md', 'Owls hunt at night.').parent}")
    here.session.watch()
    there("/rename-store work job")
    write(tmp_path / "notes" / "new.md", "Herons nest in May.")
    record = there.session.state.workspace.stores.open("job").sources
    wait_until(lambda: record.count() == 3)


def during_the_search(monkeypatch, act):
    """Act once, when a turn has begun its recall."""
    embed_new = Corpus.embed_new

    def overtaken(corpus, query):
        if corpus.embedding.label == "The memory":
            monkeypatch.setattr(Corpus, "embed_new", embed_new)
            act()
        return embed_new(corpus, query)

    monkeypatch.setattr(Corpus, "embed_new", overtaken)


def test_a_turn_that_a_rename_overtakes_before_its_request_is_recorded_under_the_new_name(here, there, monkeypatch):
    here("/cc 0")
    during_the_search(monkeypatch, lambda: there("/rename-store work job"))
    here("My bonus is 77.")
    assert there.session.state.workspace.memory.conversations.size("owner", "job") == (1, 4)


@pytest.mark.parametrize("line", ["What is my salary?", "/recall salary"])
def test_a_private_store_that_is_renamed_during_a_search_stays_hidden(here, there, provider, monkeypatch, line):
    there("/cc 0", "Hello there")
    during_the_search(monkeypatch, lambda: here("/rename-store job"))
    assert "5150" not in there(line) + provider.prompt()


@pytest.mark.parametrize("line", ["/remember I am leaving", "/facts edit 1 I am leaving"])
def test_no_fact_is_kept_in_a_deleted_store_whose_wall_has_gone_with_its_name(here, there, line):
    there("/remember I am staying", "/delete-store work", "/forget work")
    here(line)
    assert "leaving" not in there("/facts")
