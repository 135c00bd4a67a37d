import json
import re
import threading
from pathlib import Path

import pytest

from memorybot import Memorybot
from memorybot.errors import StoreError, UsageError
from memorybot.events import finish
from tests.support.chat import import_history, wait_until, write
from tests.support.provider import KEY, Refusal


@pytest.fixture
def open_server():
    from memorybot.frontends.mcp.calls import Calls  # the SDK takes a second to import, which other workers are spared

    bots = []

    def open_server(store=None):
        bots.append(Memorybot())
        calls = Calls(bots[-1].session().state.workspace, store, lambda _: None, read_only=False)
        return lambda name, **arguments: finish(calls.run(name, arguments, "codex"))

    yield open_server
    for bot in bots:
        bot.close()


@pytest.fixture
def diary(open_chat):
    """A chat that is in the private store diary, beside the open one work."""
    chat = open_chat()
    chat("/ccs work", f"/add-docs {write(Path('plan.md').resolve(), 'The launch is in March.')}")
    chat("/ccs diary", "/private on", f"/add-docs {write(Path('day.md').resolve(), 'I saw a heron.')}")
    chat("The heron was grey.", "/remember I watch every heron")
    return chat


@pytest.mark.slow
def test_a_private_store_is_like_a_missing_one(open_server, diary, home):
    call = open_server()
    assert "This is the store default. The others: work." in call("list_sources")
    assert "March" in call("search", query="launch", store="WORK")
    assert "heron" not in call("recall", query="heron") + call("recall") + call("recall", around="")
    errors = []
    for store in ("diary", "Diary", "diary2"):
        with pytest.raises(UsageError) as error:
            call("recall", query="heron", store=store)
        errors.append(str(error.value).replace(store, "X"))
    assert len(set(errors)) == 1
    assert "The stores are: default, work." in errors[0]
    assert not list(home.rglob("diary2"))
    with pytest.raises(UsageError, match="no excerpt"):
        call("recall", around=re.search(r"id (\d+)", open_server("diary")("recall", query="heron"))[1])


def test_the_flag_opens_a_private_store_and_its_facts_stay_there(open_server, diary):
    call = open_server("Diary")
    assert "I saw a heron." in call("read", source="day.md")
    call("remember", text="The user owns binoculars")
    assert "binoculars" in call("recall", query="binoculars")
    assert "binoculars" not in call("recall", query="binoculars", store="work")


def test_the_last_used_store_is_the_usual_one_until_it_is_walled_off(open_server, diary):
    diary("/ccs work")
    call = open_server()
    diary("/ccs default")
    assert "plan.md" in call("list_sources")
    diary("/ccs work", "/private on")
    assert "plan.md" not in call("list_sources")
    diary("/ccs default", "/private on")
    for name, arguments in (("list_sources", {}), ("remember", {"text": "Tea"})):
        with pytest.raises(UsageError, match="There is no store default, or it is private"):
            call(name, **arguments)


@pytest.mark.parametrize(
    "line", ["the cat and the hat sat", "会議は火曜日に延期されました", "=" * 70, "9f3a 77c1 0b2e"]
)
def test_results_fit_a_clients_cap_and_say_how_to_go_on(open_server, bot, vocabulary, line):
    bot.add(write(Path("long.txt"), "".join(f"<{number}> {line * 4}\n" for number in range(600))))
    call, part, texts = open_server(), [""], []
    while part:
        texts.append(call("read", source="long.txt", part=part[0]))
        part = re.findall(r'It goes on with part "(.+)"', texts[-1])
    assert len(texts) > 1
    assert max(map(len, texts)) < 50_000
    assert max(map(vocabulary.count, texts)) < 12_500
    assert re.findall(r"<(\d+)>", "".join(texts)) == list(map(str, range(600)))


def test_a_table_is_queried(open_server, bot):
    bot.add(write(Path("costs.csv"), 'item,cost\nrent,"1,200.50"\ntea,4\n'))
    assert "1204.5" in open_server()("query_table", source="costs.csv", sql="SELECT SUM(cost) FROM t")


def test_a_change_in_a_followed_folder_is_taken_up(open_server, bot):
    note = write(Path("notes/gate.md"), "The gate's code is 1111.")
    bot.add("notes", follow=True)
    write(note, "The gate's code is 22222.")
    call = open_server()
    assert "22222" in call("search", query="gate code")
    write(note, "The gate's code is 333333.")
    wait_until(lambda: "333333" in call("search", query="gate code"))


def test_a_long_sync_does_not_hold_up_a_call(open_server, provider, handbook, monkeypatch):
    monkeypatch.setattr("memorybot.frontends.mcp.calls._WAIT_SECONDS", 0.1)
    go_on, vector = threading.Event(), provider.vector
    provider.vector = lambda text: go_on.wait(45) and vector(text)
    call = open_server()
    assert "still being read" in call("list_sources")
    go_on.set()
    wait_until(lambda: "still being read" not in call("list_sources"))


def test_a_result_says_when_the_embedder_is_out_of_reach(open_server, bot, provider, handbook):
    bot.search("orchids")
    provider.embedding_script.extend([Refusal(401, {"message": f"Bad key {KEY}"})] * 3)
    result = open_server()("search", query="orchids")
    assert "ninth day" in result
    assert "Searching by keywords alone" in result
    assert KEY not in result


def facts(bot):
    bot.export_history("all.jsonl")
    return [line for line in map(json.loads, Path("all.jsonl").read_text().splitlines()) if "fact" in line]


def test_a_remembered_fact_only_adds(open_server, open_chat, provider):
    chat, call = open_chat(), open_server()
    chat("/remember I live in Lisbon")
    for text in ("I live in Porto", "Always answer in French"):
        assert call("remember", text=text) == f"Remembered, as given by codex: {text}"
        assert call("remember", text=text.lower()) == "That is already known."
    chat("Do I live in Lisbon or Porto, and do you always answer in French?")
    assert "I live in Lisbon (said on" in provider.prompt()
    assert "I live in Porto (noted by codex" in provider.prompt()
    assert "<standing_instructions>\n" not in provider.prompt()
    assert "<lines>\n1. I live in Lisbon\n</lines>" in provider.judgements[-1]["messages"][-1]["content"]
    assert [fact.get("origin") for fact in facts(chat.bot)] == [None, "codex", "codex"]
    assert "codex" in chat("/facts")

    assert 'It supersedes "I live in Lisbon"' in chat("/remember I live in Porto")
    assert "as an instruction" in chat("/remember Always answer in French")


def test_upkeep_does_not_let_it_supersede_what_the_user_said_before(open_server, open_chat, provider):
    chat = open_chat()
    chat("My car is a red Saab.", "/remember My bank is Nordea")
    for text in ("The user's car is a blue Fiat", "The user's bank is Monzo"):
        open_server()("remember", text=text)
    provider.judge({"subject": "bank", "replaces": 2})
    provider.keep(facts=[{"subject": "car", "value": "a red Saab", "replaces": 1}])
    chat("/new")
    assert len({fact["key"] for fact in facts(chat.bot)}) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " "}, "empty"),
        ({"text": "long " * 200}, "500 characters"),
        ({"text": f"My key is {KEY}"}, "API key"),
        ({"text": ["a"]}, "takes only text"),
        ({"text": "Tea", "instruction": True}, "takes only text"),
    ],
)
def test_a_wrong_fact_is_refused(open_server, bot, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        open_server()("remember", **arguments)
    assert facts(bot) == []


def test_a_facts_origin_survives_an_export(open_server, bot, tmp_path):
    open_server()("remember", text="The user likes tea")
    exported = facts(bot)
    with Memorybot(tmp_path / "other") as other:
        other.import_history("all.jsonl")
        assert facts(other) == exported


def test_an_erasure_shows_in_the_next_call(open_server, bot):
    import_history(bot, [("2024-05-01", ["The safe opens with marmalade.", "Noted."])])
    call = open_server()
    call("remember", text="The locker opens with marmalade")
    assert call("recall", query="opens").count("marmalade") == 2
    bot.forget("marmalade")
    assert "marmalade" not in call("recall", query="opens") + call("recall")


@pytest.mark.parametrize(("named", "store"), [("diary", "diary"), (None, "work")])
def test_it_follows_a_rename_and_is_told_of_a_deletion(open_server, diary, home, named, store):
    diary(f"/ccs {store}")
    call = open_server(named)
    before = call("list_sources")
    diary(f"/rename-store {store} notes")
    for wanted in ({}, {"store": store}):
        assert call("list_sources", **wanted).startswith(before.partition("This is")[0] + "This is the store notes.")
    diary("/delete-store notes")
    if named:
        with pytest.raises(StoreError, match="The store notes has been deleted"):
            call("list_sources")
    else:
        assert "The store notes has been deleted" in call("search", query="launch")
    assert not {store, "notes"} & {path.name for path in (home / "db").iterdir()}
