import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest

from memorybot import Memorybot
from memorybot.errors import SourceError, StoreError, UsageError
from memorybot.events import finish
from memorybot.services.assistants import Assistant
from memorybot.storage.sql.merging import merge_threads
from memorybot.types import OWNER, Message, Thread
from tests.support.chat import files_holding, write
from tests.support.transcripts import (
    START,
    chatgpt_conversation,
    claude_line,
    claude_session,
    llm_log,
    write_lines,
)

SWARM = ("When do bees swarm?", "In May.")
OTHER_KEY = "sk-proj-" + "a1B2" * 8


def stored(bot):
    return [one.message.text for one in bot._workspace.memory.conversations.all_messages(OWNER)]


def after_a_start():
    with Memorybot() as bot:
        bot.search("bees", memory=True)
        return stored(bot)


@pytest.fixture
def transcript(tmp_path):
    return write_lines(tmp_path / "projects" / "apiary" / "s.jsonl", claude_session(*SWARM))


def test_the_origin_is_shown_and_survives_an_export(open_chat, transcript, provider):
    chat = open_chat()
    write_lines(transcript, [*claude_session(*SWARM), {"type": "hologram"}])
    assert "Imported 2 messages from 1 conversation (1 unknown record skipped)." in chat("/import projects")
    chat("/export saved.jsonl", "/reset", "/import saved.jsonl")
    assert "User, from Claude Code, project apiary" in chat("/recall swarm")
    assert "(Claude Code, project apiary) When do bees" in chat("/resume")
    assert "from Claude Code, project apiary" in chat("When do bees swarm?")
    assert "user, Claude Code, project apiary" in chat("/forget swarm")


def test_a_project_finds_its_conversations_until_it_is_forgotten(bot, transcript, home):
    bot.import_history(transcript)
    assert SWARM[0] in [one.text for one in bot.search("apiary", memory=True)]
    bot.forget("apiary")
    bot.import_history(transcript)
    assert files_holding(home, "apiary") == []
    assert bot.search("swarm", memory=True)[0].location.endswith("User, from Claude Code")


def test_a_file_that_has_grown_adds_only_what_is_new(bot, transcript, tmp_path):
    older = shutil.copy(transcript, tmp_path / "older.jsonl")
    bot.import_history(transcript)
    more = [claude_line(3, "assistant", "Or June.", reply="m2"), claude_line(4, "user", f"Use {OTHER_KEY} now.")]
    write_lines(transcript, [*claude_session(*SWARM), *more])
    for path in (transcript, older, transcript):
        bot.import_history(path)
        assert stored(bot) == [SWARM[0], "In May.\n\nOr June.", "Use [key] now."]
    assert "In May.\n\nOr June." in [one.text for one in bot.search("June", memory=True)]


def test_a_fork_adds_only_its_own_turns(bot, transcript, tmp_path):
    write_lines(tmp_path / "projects/apiary/t.jsonl", claude_session(*SWARM, "And wasps?", sessionId="fork"))
    for _ in range(2):
        bot.import_history(tmp_path / "projects")
        assert stored(bot) == [*SWARM, "And wasps?"]


def test_a_fork_is_known_after_a_change_of_time_zone(bot):
    def imported(name, texts, hours):
        zone = timezone(timedelta(hours=hours))
        said = [Message("user", text, START.replace(minute=n).astimezone(zone)) for n, text in enumerate(texts)]
        thread = Thread(name, tuple(said), "default", may_be_fork=True)
        return merge_threads(bot._workspace.memory.database, [thread], OWNER)

    assert imported("parent", SWARM, 5.75) == 2
    assert imported("fork", [*SWARM, "And wasps?"], -8) == 1


def test_a_private_project_stays_walled_off_within_a_followed_folder(open_chat, transcript, tmp_path):
    open_chat(store="diary")("/private", "/import --follow projects/apiary")
    chat = open_chat(store="default")
    chat("/import --follow projects")
    write_lines(transcript.with_name("t.jsonl"), claude_session("Do hornets sting?", sessionId="t"))
    after_a_start()
    write_lines(transcript, claude_session(*SWARM, "And wasps?"))
    chat("/import projects")
    record = chat.bot._workspace.memory.conversations
    assert [one.conversation.store for one in record.all_messages(OWNER)] == ["diary"] * 4


def test_a_forgotten_question_stays_out_with_its_later_answer(bot, transcript):
    write_lines(transcript, claude_session("My PIN is 4417."))
    bot.import_history(transcript)
    bot.forget("4417")
    write_lines(transcript, claude_session("My PIN is 4417.", "Noted: 4417.", *SWARM))
    bot.import_history(transcript)
    assert stored(bot) == list(SWARM)


def test_a_forgotten_answer_to_a_command_stays_out_when_it_grows(bot, transcript):
    lines = claude_session("<command-name>/init</command-name>", "The PIN is 4417.")
    bot.import_history(write_lines(transcript, lines))
    bot.forget("4417")
    bot.import_history(write_lines(transcript, [*lines, claude_line(3, "assistant", "Done.", reply="m2")]))
    assert stored(bot) == []


def test_what_an_earlier_release_stored_is_mended_and_not_doubled(bot, tmp_path):
    mark = "\ue200cite\ue202turn0search1\ue201"
    texts = [f"Is {OTHER_KEY} valid?", f"No.{mark}", "And my PIN?", f"It is 4417.{mark}"]
    as_stored = [
        Message("assistant" if n % 2 else "user", text, START.replace(minute=n), origin="import")
        for n, text in enumerate(texts)
    ]
    merge_threads(bot._workspace.memory.database, [Thread("chatgpt-abc", tuple(as_stored), "default")], OWNER)
    bot.export_history("before.jsonl")
    bot.forget("4417")
    for path in (write(tmp_path / "a.json", json.dumps([chatgpt_conversation(*texts)])), "before.jsonl"):
        bot.import_history(path)
        assert stored(bot) == ["Is [key] valid?", "No."]
    assert bot.search("valid", memory=True)[0].location.endswith("from ChatGPT")


def test_an_export_that_breaks_off_keeps_what_came_before(bot, tmp_path):
    whole = json.dumps([chatgpt_conversation(*SWARM), chatgpt_conversation("Lost?", id="d")])
    with pytest.raises(SourceError, match="not valid JSON"):
        bot.import_history(write(tmp_path / "a.json", whole[:-30]))
    assert stored(bot) == list(SWARM)


def test_following_only_adds(open_chat, transcript, tmp_path):
    assert "Imported 2 messages" in open_chat(store="work")("/import --follow projects")
    write_lines(transcript, claude_session(*SWARM, "And wasps?"))
    write_lines(tmp_path / "projects/b/t.jsonl", claude_session("Do hornets sting?", sessionId="t"))
    write(tmp_path / "projects/settings.json", "{}")
    assert "Took up 2 new messages" in open_chat()("/recall hornets")
    shutil.rmtree(tmp_path / "projects")
    chat = open_chat()
    assert "is missing" in chat("/recall wasps")
    assert "projects (missing), into the store work" in chat("/import --follow")
    assert "Its conversations stay" in chat("/import --unfollow projects")
    write_lines(transcript, claude_session("Unfollowed?", sessionId="u"))
    assert after_a_start() == [*SWARM, "And wasps?", "Do hornets sting?"]
    with pytest.raises(UsageError, match="not a followed history"):
        chat.bot.unfollow_history("projects")


def test_a_start_reads_only_changed_files_and_goes_on_after_a_bad_one(open_chat, bot, transcript):
    bot.import_history("projects", follow=True)
    write(transcript.with_name("conversations.json"), '[{"mapping": ')
    assert "not valid JSON" in open_chat()("/recall swarm")
    shown = open_chat()("/recall swarm")
    assert ("not valid JSON" in shown, SWARM[0] in shown) == (False, True)


def test_an_empty_folder_can_be_followed_and_an_assistant_takes_it_up(bot, tmp_path):
    (tmp_path / "projects").mkdir()
    bot.import_history("projects", follow=True)
    write_lines(tmp_path / "projects/s.jsonl", claude_session(*SWARM))
    finish(Assistant(bot._workspace, None).take_up_changes("default"))
    assert stored(bot) == list(SWARM)


def test_following_brings_back_nothing_that_was_erased(open_chat, bot, transcript):
    bot.import_history("projects", follow=True)
    write_lines(transcript, claude_session(*SWARM, "My PIN is 4417."))
    bot.forget("4417")
    assert after_a_start() == list(SWARM)
    open_chat()("/reset")
    later = claude_line(4, "user", "And wasps?", timestamp=datetime.now(UTC).isoformat())
    write_lines(transcript, [*claude_session(*SWARM, "My PIN is 4417."), later])
    assert after_a_start() == ["And wasps?"]


def test_a_followed_history_moves_with_its_store(open_chat, transcript, tmp_path):
    chat = open_chat(store="work")
    chat("/import --follow projects", "/rename-store work job")
    assert chat.bot.followed_histories() == {tmp_path.resolve() / "projects": "job"}


def test_a_followed_log_of_llm_is_read_while_it_is_open(bot, tmp_path):
    path = llm_log(tmp_path / "logs.db", [("1", "c", *SWARM, "2025-04-07T12:00:00")])
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        bot.import_history(path, follow=True)
        database.execute("INSERT INTO responses VALUES ('2', 'c', 'And wasps?', '', '2025-04-07T12:01:00')")
        assert after_a_start() == [*SWARM, "And wasps?"]


@pytest.mark.slow
def test_following_from_the_shell(run, transcript, tmp_path):
    run("import", "--follow", "projects")
    assert run("import", "--follow").stdout == f"Following {tmp_path.resolve() / 'projects'}, into the store default\n"
    write_lines(transcript, claude_session(*SWARM, "And wasps?"))
    assert "And wasps?" in [one["text"] for one in json.loads(run("search", "--memory", "--json", "wasps").stdout)]
    run("import", "--unfollow", "projects")
    assert run("import", "--follow").stdout == ""
    assert "Missing argument" in run("import", status=2).stderr


def test_a_record_that_cannot_be_written_puts_the_catch_up_off(open_chat, bot, transcript, monkeypatch):
    def full_disk(*_):
        raise StoreError("The disk is full.")

    bot.import_history("projects", follow=True)
    write_lines(transcript, claude_session(*SWARM, "And wasps?"))
    with monkeypatch.context() as patch:
        patch.setattr("memorybot.storage.sql.merging.merge_threads", full_disk)
        shown = open_chat()("/recall swarm")
    assert ("not taken up. The disk is full." in shown, SWARM[0] in shown) == (True, True)
    assert after_a_start() == [*SWARM, "And wasps?"]
