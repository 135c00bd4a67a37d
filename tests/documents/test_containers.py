"""Mail and archives in a store, and memorybot's own files."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memorybot import Memorybot
from memorybot.errors import UsageError
from memorybot.events import Failure
from tests.support.chat import write
from tests.support.mail import BEN, make_email, make_mbox, make_zip
from tests.support.pdfs import make_pdf

WORDS = "The boiler will be serviced on the ninth of April."
ORIGINAL = bytes(make_email(WORDS))
REPLY = bytes(make_email(f"Agreed.\n\n> {WORDS}", "Re: Boiler", BEN, 4))


def holders(bot):
    return [one.name for one in bot.sources() if any(WORDS in part.text for part in bot.read(one.name))]


def test_a_quote_is_stored_once_across_files_and_comes_back_when_its_original_goes(bot):
    write(Path("mail/a reply.eml"), REPLY)
    write(Path("mail/first.eml"), ORIGINAL)
    bot.add("mail")
    bot.add(write(Path("sent.mbox"), make_mbox(REPLY)))
    assert holders(bot) == ["first.eml"]
    assert len(bot.add("mail").unchanged) == 2
    bot.remove("first.eml")
    assert holders(bot) == ["a reply.eml"]
    bot.remove("a reply.eml")
    assert holders(bot) == ["sent.mbox"]


@pytest.mark.parametrize("change", [Path.unlink, lambda path: write(path, bytes(make_email("Other words.")))])
def test_a_quote_comes_back_when_a_followed_original_changes(bot, provider, change):
    first, reply = write(Path("mail/first.eml"), ORIGINAL), write(Path("mail/reply.eml"), REPLY)
    bot.add("mail", follow=True)
    embedded = len(provider.embedded)
    reply.rename("mail/renamed.eml")
    bot.sync()
    assert (holders(bot), len(provider.embedded)) == (["first.eml"], embedded)
    change(first)
    bot.sync()
    assert holders(bot) == ["renamed.eml"]


def test_a_reply_that_is_read_again_keeps_a_quote_that_only_it_has(bot):
    write(Path("mail/first.eml"), ORIGINAL)
    write(Path("mail/reply.eml"), bytes(make_email(f"> {WORDS}\n\n> From a lost message of mine.", day=4)))
    bot.add("mail")
    write(Path("mail/first.eml"), bytes(make_email("Other words.")))
    bot.add("mail")
    assert bot.read("reply.eml")[0].text.endswith(f"> {WORDS}\n\n> From a lost message of mine.")


def test_mail_is_found_by_sender_day_and_subject(bot):
    others = [make_email("See you there.", f"Outing {day}x", day=day) for day in range(10, 20)]
    bot.add(write(Path("a.mbox"), make_mbox(*others, make_email("See you there.", "Piano", BEN, 7))))
    for query in ("What did Ben Roy write?", "ben@example.org", "the mail of 7 March", "2026-03-07", "piano"):
        assert bot.search(query)[0].location == "Piano (Ben Roy, 7 March 2026)", query


def test_each_file_of_an_archive_counts_its_own_pages_and_a_bad_one_is_named():
    files = {"a.pdf": make_pdf(["One", "Two", "Three"]), "bad.pdf": "%PDF-1.7\n", "x/b.pdf": make_pdf(["Uno", "Due"])}
    heard = []
    with Memorybot(on_event=heard.append) as bot:
        bot.add(write(Path("all.zip"), make_zip(files)))
        assert [one.text for one in bot.read("all.zip", "a.pdf 2-3")] == ["Two", "Three"]
        assert [one.text for one in bot.read("all.zip", "b.pdf, page 2")] == ["Due"]
        assert bot.sources()[0].size == "5 passages"
        with pytest.raises(UsageError, match=r"a\.pdf, x/b\.pdf"):
            bot.read("all.zip", "page 2")
        (failure,) = [str(one.error) for one in heard if isinstance(one, Failure)]
        assert failure.startswith(f"Skipped bad.pdf in {Path('all.zip').resolve()}: It is damaged")
        report = bot.add(write(Path("all.zip"), make_zip({"bad.pdf": "%PDF-1.7\n"})))
        assert "bad.pdf: It is damaged" in str(report.skipped)
        assert len(bot.read("all.zip")) == 5


def test_its_own_files_are_never_taken_in(bot, home, handbook):
    bot.ask("When are the orchids watered?")
    log = next((home / "chat_logs").glob("*.md"))
    write(Path("all/copy.txt"), log.read_bytes())
    write(Path("all/chat_logs/2026-01-01.md"), "A note of mine.")
    bot.backup("all/saved.zip")
    bot.export_history("all/history.jsonl")
    shutil.unpack_archive("all/saved.zip", "all/unpacked")
    shutil.make_archive("all/by hand", "zip", home)
    report = bot.add("all", home)
    assert sorted(Path(key).name for key in report.added) == ["2026-01-01.md", "by hand.zip", "handbook.md"]
    assert {one.location.partition(" > ")[0] for one in bot.read("by hand.zip")} == {"docs/handbook.md"}
    named = bot.add(log, "all/saved.zip", "all/history.jsonl", home / "memory" / "record.sqlite")
    assert ["never taken in" in cause for cause in named.skipped.values()] == [True] * 4


def test_a_document_on_stdin_is_read_as_a_file(provider):
    command = [sys.executable, "-m", "memorybot", "ask", "What is the rent?"]
    with write(Path("lease.pdf"), make_pdf(["Cover", "The rent is 950."])).open("rb") as file:
        subprocess.run(command, stdin=file, check=True, capture_output=True)
    sent = str(provider.chats[0])
    assert "The rent is 950." in sent
    assert f"{'lease' if sys.platform == 'linux' else 'stdin'}.pdf, page 2" in sent


def test_a_file_as_bytes_is_not_looked_for_on_disk_later(bot):
    write(Path("stdin.pdf"), make_pdf(["Another file"]))
    answer = bot.ask("What is the rent?", files=[make_pdf(["The rent is 950."])])
    assert [(one.passage.name, one.passage.text) for one in answer.sources] == [("stdin.pdf", "The rent is 950.")]
    assert "Another" not in str(bot.ask("And in stdin.pdf?", resume=True).sources)
    assert bot.sources() == []
