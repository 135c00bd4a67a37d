import json

from tests.support.chat import write


def test_remember_and_list_facts(shell, provider):
    assert shell("facts", "--json").stdout == "[]\n"
    assert shell("facts").stdout == ""
    assert shell("remember", "I", "live", "in", "Lisbon").stdout == "Remembered.\n"
    assert 'supersedes "I live in Lisbon"' in shell("remember", "I live in Porto").stdout
    assert "already known" in shell("remember", "I live in Porto").stdout
    assert "as an instruction" in shell("remember", "--instruction", "Be brief").stdout
    facts = json.loads(shell("facts", "--json").stdout)
    assert [(one["value"], one["kind"]) for one in facts] == [("I live in Porto", "told"), ("Be brief", "instruction")]
    assert list(facts[0]) == ["id", "text", "kind", "time", "subject", "value", "store", "origin"]
    assert "Be brief" in shell("facts").stdout
    assert provider.chats == []


def test_remember_takes_lines_and_goes_on_after_a_bad_one(shell, bot):
    done = shell("remember", stdin=f"\ufeffMy cat is Bö\r\n\r\n{'long ' * 999}\r\nMy dog is Rex\r\n".encode(), status=1)
    assert done.stderr.count("Error") == 1
    assert done.upkeep
    assert "piped in" in shell("remember", "-", stdin=b"A line\n" * 20_000, status=2).stderr
    assert "Missing argument" in shell("remember", status=2).stderr
    assert [fact.value for fact in bot.facts()] == ["My cat is Bö", "My dog is Rex"]


def test_facts_keep_to_a_private_store_and_create_none(shell, open_chat, home):
    open_chat()("/ccs diary", "/private on", "/ccs default")
    shell("remember", "--store", "diary", "My cat is Bo")
    assert "Bo" in shell("facts", "--store", "diary").stdout
    assert shell("facts").stdout == ""
    for command in (["facts"], ["remember", "x y"], ["sync"], ["remove", "x"]):
        assert "There is no store typo" in shell("--store", "typo", *command, status=2).stderr
    assert not (home / "db" / "typo").exists()


def test_sync_says_nothing_of_the_homes_own_files(shell, home, tmp_path):
    write(home / "docs" / "a.txt", "Tulips like sand.")
    shell("add", "--follow", tmp_path)
    done = shell("sync")
    assert (done.stdout, done.stderr) == ("Store default: no changes.\n", "")


def test_an_error_in_the_shell_names_no_command_that_only_the_chat_has(shell):
    shell("--store", "work", "ask", "Hello")
    for command in (["facts"], ["sync"], ["remember", "I like tea"]):
        assert "The stores are: default, work." in shell("--store", "wrok", *command, status=2).stderr
    assert "memorybot sources" in shell("remove", "missing.md", status=2).stderr
