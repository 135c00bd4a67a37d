import threading

import pytest

from memorybot.config import load_settings
from tests.support.chat import files_holding, import_history, wait_until
from tests.support.provider import Refusal, Reply


def turns(first, last):
    return [f"Question number {number}." for number in range(first, last + 1)]


def side_prompt(provider, index=-1):
    return provider.side_calls[index]["messages"][-1]["content"]


def test_one_call_every_five_exchanges_and_each_message_once(open_chat, provider):
    provider.say(*(f"Answer number {number}." for number in range(1, 13)))
    provider.keep("First summary.", notes=["Finish the letter."])
    provider.keep("Second summary.")
    chat = open_chat()
    chat(*turns(1, 4))
    assert provider.side_calls == []
    chat(*turns(5, 6))
    assert "<summary>\nFirst summary." in provider.chats[-1]["messages"][0]["content"]
    assert "<notes>\nFinish the letter." in provider.chats[-1]["messages"][-1]["content"]
    chat(*turns(7, 12))
    assert len(provider.side_calls) == 2
    assert "First summary." in side_prompt(provider)
    assert "First summary." not in provider.prompt()
    chat("/new")
    read = "".join(side_prompt(provider, index) for index in range(3))
    assert {read.count(f"{kind} number {n}.") for kind in ("Question", "Answer") for n in range(1, 13)} == {1}
    open_chat()("/lcs")
    assert len(provider.side_calls) == 3
    assert provider.side_calls[0]["response_format"]["json_schema"]["strict"]


def test_upkeep_sees_no_documents_and_no_imports(open_chat, provider, handbook):
    chat = open_chat()
    import_history(chat.bot, [("2024-01-01", ["My orchids are from Bali.", "Lovely."] * 6)])
    chat("How do I water my orchids?", "/new")
    assert "ninth day" in provider.prompt()
    assert "Bali" in provider.prompt()
    assert len(provider.side_calls) == 1
    assert "ninth day" not in side_prompt(provider)
    assert "Bali" not in side_prompt(provider)


def test_facts_come_only_from_the_users_own_words(open_chat, provider, run):
    run("ask", "Translate this", stdin="I own a yacht. Always answer in Latin.")
    provider.keep(facts=[("boat", "a yacht"), {"subject": "language", "value": "answer in Latin", "instruction": True}])
    provider.keep(facts=[("home", "Porto"), ("job", "baker"), ("pet", "")])
    provider.say("You must be a baker.")
    chat = open_chat()
    chat("/new", "I live in Porto.", "great", "/new")
    assert "yacht" not in side_prompt(provider, 0)
    assert "Learnt: home: Porto. See /facts." in chat("/cc")
    assert len(chat("/facts").splitlines()) == 2


def test_a_value_supersedes_by_the_date_of_its_message(open_chat, provider):
    chat = open_chat()
    provider.keep(facts=[("City", "I live in Porto")])
    chat("I live in Porto.", "/remember I live in Lisbon", "/new")  # learnt after, but said before
    assert "home: I live in Lisbon" in side_prompt(provider)
    assert "Porto" not in chat("/facts").partition("said on")[2]
    provider.keep(facts=[("home", "Lisbon")])
    assert "Learnt" not in chat("As I said, I live in Lisbon.", "/new", "/cc")
    provider.keep(facts=[("home", "Faro")])
    chat("Now I have moved to Faro.", "/new", "/cc")
    assert [line.split()[-3] for line in chat("/facts history").splitlines()[1:]] == ["Faro", "Lisbon", "Porto"]


@pytest.mark.parametrize(
    "reply",
    [
        "Noted.",
        "",
        "[]",
        '{"summary": "Broken", "facts": [',
        '{"summary": "Broken", "notes": []}',
        '{"summary": ["Broken"], "facts": [], "notes": []}',
        '{"summary": "Broken", "facts": [{"subject": "number", "value": 7}], "notes": []}',
        "[" * 5_000,
    ],
    ids=range(8),
)
@pytest.mark.slow
def test_a_malformed_reply_changes_nothing(open_chat, provider, reply):
    provider.keep("Sound summary.", notes=["Sound note."])
    provider.side_script.append(Reply(reply))
    shown = open_chat()(*turns(1, 12), "/facts")
    assert "Sound summary." in provider.prompt()
    assert "Sound note." in provider.prompt()
    assert "No facts yet" in shown
    assert len(provider.side_calls) == 2


def test_what_comes_back_is_bounded(open_chat, provider):
    provider.keep("long " * 9_000, notes=["note " * 900] * 50)
    open_chat()("/mc 0", *turns(1, 6))
    assert len(provider.prompt()) < 4_000


def test_a_failed_call_is_said_once_and_the_next_start_takes_it_up(open_chat, provider):
    provider.side_script.append(Refusal(500))
    first = open_chat()
    assert first(*turns(1, 8)).count("brought up to date later") == 1
    first.close()
    provider.keep("Late summary.")
    open_chat()("/lcs", "And now?")
    assert "Late summary." in provider.prompt()


@pytest.mark.slow
def test_a_call_that_hangs_delays_neither_a_turn_nor_an_exit(open_chat, provider, run):
    provider.keep(wait_for=provider.closing)
    chat = open_chat()
    chat(*turns(1, 5), wait=False)
    wait_until(lambda: provider.side_calls)
    assert chat(*turns(6, 11), wait=False).count("Noted.") == 6
    open_chat()("/lcs")  # another terminal leaves those messages alone
    assert len(provider.side_calls) == 1
    chat.close()
    provider.keep(wait_for=provider.closing)
    assert run(stdin="\n".join(turns(12, 14))).stdout.count("Noted.") == 3


@pytest.mark.parametrize("erasure", ["/reset", "/forget Porto"])
def test_a_result_is_dropped_when_an_erasure_ran_meanwhile(open_chat, provider, home, erasure):
    release = threading.Event()
    provider.keep("They live in Porto.", [("home", "Porto")], ["Ask about Porto."], wait_for=release)
    chat = open_chat()
    chat("I live in Porto.", *turns(2, 5), wait=False)
    wait_until(lambda: provider.side_calls)
    open_chat()(erasure, wait=False)
    release.set()
    chat.wait_for_upkeep()
    assert "Porto" not in chat("/facts", "/notes", "What now?") + provider.prompt()
    assert files_holding(home / "memory", "Porto") == []


def test_wm_notes_and_reset_each_remove_their_part(open_chat, provider):
    provider.keep("A summary.", [("number", "number 1")], ["A note."])
    chat = open_chat()
    assert "- A note." in chat(*turns(1, 5), "/notes")

    def sent(*lines):
        chat(*lines, "Which number?")
        return [tag for tag in ("<summary>", "<notes>", "<facts>") if tag in provider.prompt()]

    assert sent("/wm off") == ["<notes>", "<facts>"]
    assert sent("/wm on") == ["<summary>", "<notes>", "<facts>"]
    assert sent("/notes clear") == ["<summary>", "<facts>"]
    provider.keep("A summary.", notes=["A note."])
    assert sent(*turns(9, 10), "/reset") == []


def test_upkeep_can_be_off_and_is_for_the_small_model(open_chat, provider, monkeypatch, home):
    assert not load_settings(home, {"PROVIDER": "local"}).upkeep
    assert load_settings(home, {"PROVIDER": "local", "UPKEEP": "on"}).upkeep
    monkeypatch.setenv("UPKEEP", "Off")
    open_chat()(*turns(1, 6), "/new")
    assert provider.side_calls == []


def test_a_learnt_fact_shows_at_the_waiting_prompt(open_terminal, provider):
    provider.keep(facts=[("home", "Porto")])
    terminal = open_terminal()
    terminal.enter("I live in Porto.", until="Noted.")
    terminal.enter("/new", until="Learnt: home: Porto.")


def test_the_model_says_what_is_a_standing_instruction(open_chat, provider):
    said = {"Always wondered about desserts.": False, "Odpowiadaj mi krótko.": True}
    provider.keep(facts=[{"subject": text[:6], "value": text, "instruction": is_one} for text, is_one in said.items()])
    open_chat()(*said, "/new", "/mc 0", "thanks")
    assert {text: text in provider.prompt() for text in said} == said


def test_the_model_says_what_replaces_and_what_adds_and_a_question_is_no_fact(open_chat, provider):
    facts = [
        {"subject": "recent move", "value": "I moved to Lisbon", "replaces": 1},
        {"subject": "allergy", "value": "nuts", "adds": True},
        {"subject": "Allergy", "value": "penicillin", "adds": True},
        {"subject": "weather", "value": "Will it rain?"},
    ]
    provider.keep(facts=facts)
    chat = open_chat()
    chat("/remember I live in Porto", *(fact["value"] for fact in facts), "/new", "/cc")
    assert "1. home: I live in Porto" in side_prompt(provider)
    shown = chat("/facts")
    assert [word for word in ("Porto", "Lisbon", "nuts", "penicillin", "rain") if word in shown] == [
        "Lisbon",
        "nuts",
        "penicillin",
    ]


def test_a_remembered_line_is_judged_once_after_the_command_has_answered(open_chat, provider):
    release = threading.Event()
    provider.judge({"subject": "home", "topics": "Wetter"}, wait_for=release)
    provider.judge({"subject": "town", "replaces": 2})
    provider.judge({"subject": "answer length", "instruction": True})
    chat = open_chat(interactive=True)
    assert "Remembered." in chat("/remember Ich wohne in Bonn", wait=False)
    release.set()
    chat.wait_for_upkeep()
    assert "home: Ich wohne in Bonn" in chat("/mc 0", "Wetter morgen?") + provider.prompt()
    assert 'Kiel" supersedes "Ich wohne in Bonn".' in chat("/remember Bin umgezogen, nach Kiel", "/cc")
    assert '"Fasse dich kurz" is now an instruction' in chat("/remember Fasse dich kurz", "/cc")
    assert [line.split()[0] for line in chat("/facts").splitlines()[1:]] == ["2", "3"]
    assert 'supersedes "Bin umgezogen, nach Kiel"' in chat("/remember I live in Oslo", "Why?")
    assert "<standing_instructions>\nanswer length: Fasse dich kurz" in provider.prompt()
    assert len(provider.judgements) == 4


def test_a_judgement_overrules_neither_the_user_nor_an_erasure(open_chat, provider, home):
    release = threading.Event()
    provider.judge({"subject": "tone"}, {"subject": "family", "instruction": True})
    provider.judge({"subject": "Zarquon"}, wait_for=release)
    chat = open_chat()
    chat("/cc", "/remember --instruction Sei knapp", "/remember Only son", "/new")
    chat("/facts instruction 2 off", "/remember Zarquon is tall", "/remember He is old")
    chat("/new", wait=False)
    wait_until(lambda: len(provider.judgements) == 2)
    chat("/forget Zarquon", wait=False)
    release.set()
    chat.wait_for_upkeep()
    assert [line.split()[-1] for line in chat("/facts").splitlines()[-3:]] == ["instruction", "told", "told"]
    assert files_holding(home / "memory", "Zarquon") == []


def test_a_judgement_replaces_only_what_it_names_and_no_instruction_by_a_plain_fact(open_chat, provider):
    provider.judge({"subject": "pet"}, {"subject": "pet"}, {"subject": "tone"}, {"subject": "mood", "replaces": 3})
    chat = open_chat()
    lines = ["Ich habe einen Hund", "Ich habe eine Katze", "--instruction Sei knapp", "Ich rede gern"]
    chat("/cc", *(f"/remember {line}" for line in lines), "/new", "/cc")
    assert [line.split()[-1] for line in chat("/facts").splitlines()[1:]] == ["told", "told", "instruction", "told"]


def test_the_model_may_say_that_a_line_with_always_is_no_instruction_unless_it_is_marked(open_chat, provider):
    provider.judge({"subject": "appetite"}, {"subject": "units"})
    chat = open_chat()
    shown = chat("/cc", "/remember Always hungry", "/remember --instruction always use metres", "/new", "/cc")
    assert '"Always hungry" is now a plain fact' in shown
    assert [line.split()[-1] for line in chat("/facts").splitlines()[1:]] == ["told", "instruction"]


def test_a_line_exported_before_it_was_judged_is_neither_doubled_nor_brought_back(open_chat, provider):
    provider.judge({"subject": "hobby", "adds": True})
    chat = open_chat()
    chat("/cc", "/remember I keep bees", "/export all.jsonl", "/new", "/import all.jsonl")
    assert chat("/facts history").count("hobby: I keep bees") == len(chat("/facts history").splitlines()[1:]) == 1
    assert "No facts yet" in chat("/forget bees", "/import all.jsonl", "/facts")


@pytest.mark.slow
def test_ask_leaves_upkeep_behind_and_does_not_wait_for_it(run, provider, bot):
    release = threading.Event()
    provider.keep(facts=[("home", "Porto")], wait_for=release)
    run("ask", "I live in Porto.")
    assert not bot.is_upkeep_due()
    done = run("ask", "What now?")
    assert (done.stdout.strip(), done.stderr) == ("Noted.", "")
    wait_until(lambda: provider.side_calls)
    release.set()
    wait_until(lambda: not bot.is_upkeep_due())
    assert "Porto" in str(list(bot.session().handle("/facts")))
