import json

import pytest

from memorybot import Memorybot
from memorybot.memory.file_erasure import FileEraser
from memorybot.retrieval.phrase import Phrase
from tests.support.chat import files_holding, import_history, write


@pytest.mark.parametrize(
    ("words", "text", "holds"),
    [
        ("Ann", "I met ANN's aunt.", True),
        ("Ann", "planning Anna", False),
        ("ann lee", "Ann\n  Lee", True),
        ("wombat street", "on **Wombat** Street", True),
        ("ann lee", "Ann met Lee", False),
        ("Zoë", "ZOE\u0308 came", True),
        ("Straße", "STRASSE", True),
        ("a.b@c.d", "Mail a.b@c.d.", True),
        ("a.b", "axb", False),
        ("C++", "I like c++20", True),
        ("王伟", "我见了王伟先生", True),
        ("O'Neil", "O’Neil", True),
    ],
)
def test_whole_words_in_any_case(words, text, holds):
    assert Phrase(words).is_in(text) == holds


@pytest.mark.slow
def test_no_file_holds_the_words_or_their_exchanges_afterwards(open_terminal, provider, home, run):
    provider.say("Is that the pharmacist?", "It is near Zarquon.", "Fine.", "Fine.", "Fine.")
    provider.keep("A debt to a chemist.", [("debt", "ninety euros")], ["Ask about the xylophone."])
    import_history(Memorybot(), [("2024-01-01", [f"Filler {n}" for n in range(50)])] * 2)  # enough for a snapshot
    terminal = open_terminal()
    terminal.enter("I owe zarquon ninety euros.", until="pharmacist")
    terminal.enter("Where is the apothecary?", until="near Zarquon")
    for number in range(3):
        terminal.enter(f"Harmless {number}", until=lambda number=number: terminal.text.count("Fine.") > number)
    terminal.wait_for("Learnt")
    terminal.enter("/remember ZARQUON has a beard", until="Remembered")
    erased = ["zarquon", "ninety", "pharmacist", "apothecary", "chemist", "xylophone", "beard"]
    assert all(files_holding(home, word) for word in erased)
    terminal.enter("/forget Zarquon", until="Erase 2 exchanges, 2 facts, the summary of 1 conversation")
    terminal.enter("yes", until="Erased")
    assert {word: found for word in erased if (found := files_holding(home, word))} == {}
    terminal.wait_for_prompt()
    terminal.press("\x1b[A\x1b[A")
    terminal.wait_for(lambda: terminal.current_line == "> Harmless 2")
    terminal.press("\x15")
    terminal.enter("/recall harmless", until="score")
    assert terminal.quit() == 0
    assert {word: found for word in erased if (found := files_holding(home, word))} == {}
    assert run("logs").stdout.count("Harmless") == 3


@pytest.mark.slow
def test_the_command_line_asks_or_needs_yes(run, home):
    run("ask", "Zarquon is planning.")
    refused = run("forget", "zarquon", status=1)
    assert "Zarquon is planning." in refused.stdout
    assert "Add --yes" in refused.stderr
    assert "Nothing was changed" in run("forget", "zarquon", stdin="no\n").stdout
    assert "Nothing in the memory" in run("forget", "--yes", "ann").stdout
    assert "no word" in run("forget", "--yes", "*", status=2).stderr
    assert files_holding(home, "zarquon")
    run("forget", "--yes", "zarquon")
    assert files_holding(home, "zarquon") == []


def test_a_document_is_named_and_left(open_chat, handbook):
    shown = open_chat()("Is it ZX-9041?", "/forget zx-9041", "/search boiler")
    assert f"the words are in {handbook}" in shown
    assert "reset code is ZX-9041" in shown


def test_a_kill_half_way_is_finished_by_the_next_start(run, home, monkeypatch):
    run("ask", "Zarquon called.")
    with monkeypatch.context() as patch, Memorybot() as bot, pytest.raises(SystemExit):
        patch.setattr(FileEraser, "erase", lambda *_: (_ for _ in ()).throw(SystemExit))
        bot.forget("zarquon")
    assert files_holding(home / "chat_logs", "zarquon")
    run("search", "--memory", "anything")
    assert files_holding(home, "zarquon") == []


def test_importing_again_does_not_bring_it_back(open_chat, home, tmp_path):
    said = [("Zarquon trip", "Pack boots."), ("other", "Zarquon called."), ("other", "Kept.")]
    lines = [{"conversation": name, "role": "user", "content": text, "time": "2024-01-01"} for name, text in said]
    write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, lines)))
    chat = open_chat()
    chat("/import in.jsonl", "Zarquon is here.", "/remember Zarquon is tall", "/export before.jsonl", "/forget zarquon")
    for lines in (["/import in.jsonl"], ["/import before.jsonl"], ["/reset", "/import before.jsonl"]):
        chat(*lines, "/export after.jsonl")
        after = [json.loads(line)["content"] for line in (tmp_path / "after.jsonl").read_text().splitlines()]
        assert after == ["Pack boots.", "Kept."]
        assert files_holding(home, "zarquon") == []


def test_node_files_in_the_home_lose_the_words_too(open_chat, home):
    texts = ["Zarquon rang.", "Fine.", "I row.", "Fine."]
    pairs = [
        [n, {"pageContent": text, "metadata": {"type": "answer" if n % 2 else "question"}}]
        for n, text in enumerate(texts)
    ]
    write(home / "memory" / "docstore.json", json.dumps(pairs))
    write(home / "chat_logs" / "2023-01-01.json", json.dumps([{"timestamp": "2023-01-01", "question": texts[0]}]))
    open_chat()("/forget zarquon")
    assert "Erase 2 messages" in open_chat()("/reset")
    assert files_holding(home, "zarquon") == []


def test_a_user_forgets_only_their_own(open_chat, home):
    open_chat()("Zarquon is mine.")
    guest = open_chat(user="guest")
    assert "Erased 1 exchange." in guest("Zarquon is a guest's.", "/forget zarquon")
    assert "is mine" in open_chat()("/recall zarquon")
    assert files_holding(home / "chat_logs", "is mine")


def test_why_does_not_quote_what_another_terminal_erased(open_chat):
    here, there = open_chat(), open_chat()
    assert "Zarquon" in here("I know Zarquon.", "/new", "Whom do I know?", "/why")
    there("/forget Zarquon")
    assert "Zarquon" not in here("/why")


def test_words_in_the_name_of_a_source_cost_the_log_only_that_line(open_chat, home):
    write(home / "docs" / "divorce.md", "The heron nests in May.")
    chat = open_chat()
    chat("When does the heron nest?", "/forget divorce")
    assert files_holding(home / "chat_logs", "divorce") == []
    assert "> When does the heron nest?" in chat("/logs")


@pytest.mark.parametrize(
    ("typed", "said", "other"),
    [
        ("Renee", "Renée", "Renées"),
        ("RENÉE dupre", "Renee Dupre\u0301", "Renée met Dupré"),
        ("Soren Lukasz", "Søren Łukasz", "Sørensen Łukasz"),
        ("Nguyen Duc", "Nguyễn Đức", "Nguyễn Đứcs"),
        ("Ελενη", "Ελένη", "Ελένης"),
        ("Алена", "Алёна", "Алёне"),
        ("かき", "かき", "かぎ"),
        ("काम", "काम", "कम"),
    ],
)
def test_forget_ignores_accents_and_never_goes_by_stem(open_chat, home, typed, said, other):
    chat = open_chat()
    chat(f"I owe {said} ninety euros.", f"/remember {said} has a beard", f"Then {other} came.")
    write(home / ".input_history", f"\n# 1\n+I owe {said} ninety euros.\n\n# 2\n+/search {said} xylophone\n")
    assert "Erased 1 exchange, 1 fact, 3 mentions" in chat(f"/forget {typed}")
    assert [files_holding(home, word) for word in ("ninety", "beard", "xylophone")] == [[], [], []]
    assert other in chat("/logs today")


@pytest.mark.parametrize("command", ["/delete-store Zarquón", "/rename-store Zarquón other"])
def test_the_name_of_a_store_that_is_gone_is_erased(open_chat, home, command):
    chat = open_chat()
    chat("/ccs Zarquón", "My ferret eats at dawn.", "/new", "/ccs default", "When does my ferret eat?")
    chat("/ccs Zarquón", "/private on", "/remember I keep a parrot", "/ccs default")
    assert "/rename-store" in chat("/forget zarquon")
    chat(command)
    assert "Erased the name of 1 former store" in chat("/forget zarquon")
    assert files_holding(home, "zarqu") == []
    assert "eats at dawn" in chat("/logs today")
    assert "parrot" not in chat("/facts")
    assert "Nothing in the memory" in chat("/forget zarquon")


def test_a_store_deleted_with_its_conversations_leaves_its_name_in_no_log(open_chat, home):
    chat = open_chat()
    chat("/ccs zarquon", "My ferret eats at dawn.", "/ccs zarquon 2", "When does my ferret eat?", "/ccs default")
    chat("/delete-store zarquon --conversations")
    log = chat("/logs today")
    assert (log.count("zarquon"), log.count("store zarquon 2"), "eats at dawn" in log) == (1, 1, True)


@pytest.mark.parametrize("name", ["backup.zip", "old/2026/home.tar.gz", "docs/saved.tar", ".saved/monday"])
def test_a_backup_inside_the_home_is_named(open_chat, home, name):
    chat = open_chat()
    chat("I owe Zarquon ninety euros.", "/ccs work")
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    chat.bot.backup(home / name)
    for line in ("/forget zarquon", "/delete-store work", "/reset"):
        assert f"{home / name} is a backup" in chat(line)


def test_an_export_or_a_restored_home_inside_the_home_is_named(open_chat, home):
    chat = open_chat()
    chat("I owe\nRenée ninety euros.", "/remember I keep a parrot")
    chat.bot.export_history(write(home / "saved" / "all.txt", ""))
    with Memorybot(home / "restored") as restored:
        restored.facts()
    shown = chat("/forget Renee")
    assert f"{home / 'saved' / 'all.txt'} also holds the words" in shown
    assert f"{home / 'restored' / 'memory'} is a backup" in shown
    assert "all.txt" not in chat("/forget wombat")
