import os
import re

import pytest

from memorybot import Memorybot, events
from memorybot.ingest import split
from tests.support.chat import write
from tests.support.office import zipped
from tests.support.provider import Refusal


def chapters(*texts):
    return "\n".join(f"# Chapter {number}\n\n{text}\n" for number, text in enumerate(texts))


def names(sources):
    return sorted(os.path.basename(source) for source in sources)


def test_only_changed_passages_are_embedded_and_old_text_goes(bot, provider, tmp_path):
    book = write(tmp_path / "book.md", chapters("Apples.", "Pears.", "Plums."))
    bot.add(book)
    provider.embeddings.clear()
    (tmp_path / "link.md").symlink_to(book)
    assert bot.add("./book.md", "link.md").unchanged == [str(book)]
    assert provider.embeddings == []

    write(book, "\n\n" + chapters("Apples.", "Quinces.", "Plums."))
    assert bot.add(book).updated == [str(book)]
    assert provider.embedded == ["book > Chapter 1\n# Chapter 1\n\nQuinces."]
    found = {passage.text.split()[-1]: passage.location for passage in bot.search("chapter pears")}
    assert sorted(found) == ["Apples.", "Plums.", "Quinces."]
    assert found["Plums."] == "Chapter 2, lines 11-13"

    write(book, "")
    bot.add(book)
    assert bot.search("chapter") == []


def test_a_file_that_runs_out_of_memory_while_it_is_split_does_not_stop_the_rest(bot, tmp_path, monkeypatch):
    monkeypatch.setattr(split, "without_base64", lambda text: "a" * 10**18 if text == "Huge." else text)
    report = bot.add(write(tmp_path / "a.txt", "Huge."), write(tmp_path / "b.txt", "Small."))
    assert names(report.added) == ["b.txt"]
    assert "not enough memory" in report.skipped[str(tmp_path / "a.txt")]


ROWS = "Name,Town\n" + "".join(f"Ann{number},Leeds\n" for number in range(260))  # 250 fit into 1 MB
WITH_ROWS = {"big.csv": ROWS.encode(), "both.zip": zipped({"big.csv": ROWS, "small.txt": "Hello"})}


@pytest.mark.parametrize("name", WITH_ROWS)
def test_a_stored_source_stays_whole_when_it_is_read_again_under_a_lower_limit(open_chat, tmp_path, monkeypatch, name):
    (tmp_path / name).write_bytes(WITH_ROWS[name])
    open_chat()(f"/add-docs {tmp_path / name}")
    monkeypatch.setenv("MAX_READING_MB", "1")
    monkeypatch.setattr(split, "VERSION", split.VERSION + 1)
    chat = open_chat()
    assert re.search("raise MAX_READING_MB.*Its old text stays", " ".join(chat("/sync").split()))
    assert "Ann259" in chat.bot.search("Ann259")[0].text


def test_a_member_that_was_over_a_limit_comes_in_once_that_is_raised(tmp_path, monkeypatch):
    (path := tmp_path / "both.zip").write_bytes(WITH_ROWS["both.zip"])
    for megabytes, passages in [("1", 1), ("1", 1), ("2", 261), ("2", 0)]:
        monkeypatch.setenv("MAX_READING_MB", megabytes)
        with Memorybot() as bot:
            assert bot.add(path).passages == passages


def test_spaces_tilde_patterns_and_capitals(open_chat, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("My Notes/A B.MD", "t/one.TXT", "g/x/two.py", "g/[draft].md", "John's list.csv", "caf\udce9.txt"):
        write(tmp_path / name, "a,b\n1,2\n")
    chat = open_chat()
    lines = [
        "/docs My Notes/A B.MD",
        '/docs ~/t/one.TXT "g/**/*.py" g/[draft].md',
        "/docs John's list.csv",
        "/docs caf*",
    ]
    assert "Error" not in chat(*lines)
    assert len(chat("/sources").splitlines()) == 1 + 6


def test_a_folder_honours_ignore_files_and_skips_what_nobody_wants(bot, tmp_path):
    folder = tmp_path / "project"
    wanted = ["a.md", "keep.log", "sub/b.txt", "sub/back.tmp", "Makefile"]
    unwanted = ["x.log", "build/c.md", "sub/private.md", "d.tmp", ".hidden.md", ".git/config", "~$report.docx"]
    for name in (*wanted, *unwanted, "../outside.md"):
        write(folder / name, f"Text of {name}")
    write(folder / ".gitignore", "*.log\r\n!keep.log\r\nbuild/\r\n*.tmp\r\n")
    write(folder / "sub" / ".memorybotignore", "private.md\n!back.tmp\n")
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "up").symlink_to(tmp_path)
    (folder / "self").symlink_to(folder / "self")
    os.mkfifo(folder / "pipe")
    report = bot.add(folder)
    assert (names(report.added), report.skipped) == (names(wanted), {})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("proj/src", ["a.md"]),
        ("proj/src/../src", ["a.md"]),
        ("proj/*", ["a.md", "top.md"]),
        ("proj/**", ["a.md", "top.md"]),
        ("pro*/**/*.txt", []),
        ("*/*/*.js", []),
        ("proj/src/secrets.txt", ["secrets.txt"]),
        ("proj/node_modules", ["b.js"]),
        ("proj/node_modules/*.js", ["b.js"]),
        ("proj/build", ["c.md"]),
    ],
)
def test_ignore_files_above_hold_for_all_that_is_not_named(bot, tmp_path, source, expected):
    for name in "top.md secrets.txt src/a.md src/secrets.txt src/x.own node_modules/b.js build/c.md".split():
        write(tmp_path / "proj" / name, f"Text of {name}")
    write(tmp_path / "proj/.gitignore", "secrets.txt\nnode_modules/\nbuild/*\n")
    write(tmp_path / "proj/.git/config", "")
    write(tmp_path / ".gitignore", "a.md\n" if source.startswith("proj/") else "")  # outside the repository
    write(tmp_path / ".memorybotignore", "*.own\n")
    report = bot.add(source)
    assert names(report.added) == expected
    assert ["only ignored" in cause for cause in report.skipped.values()] == [True] * (not expected)


def test_docs_follows_its_own_ignore_file_and_not_the_checkouts(open_chat, home):
    write(home / ".git/config", "")
    write(home / ".gitignore", "/docs/*\n!/docs/manual/\n*.txt\n")
    write(home / "docs/.memorybotignore", "/manual/\n")
    for name in ("mine.txt", "sub/deep.txt", "manual/page.md"):
        write(home / "docs" / name, f"Text of {name}")
    chat = open_chat()
    assert "2 sources added" in chat("/cc")
    assert "Store default: 2 sources unchanged." in chat("/docs *")
    assert "Store default: 1 source unchanged." in chat("/docs sub")
    assert "Store default: 1 source added" in chat("/docs manual")


def test_one_bad_file_never_stops_a_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("MAX_FILE_MB", "1")
    files = {
        "a.pdf": (b"%PDF-1.7 and then nothing", "damaged"),
        "b.numbers": (b"PK", "does not read the format .numbers"),
        "c.bin": (bytes(range(256)) * 4, "binary"),
        "d.txt": (b" \n", "no text"),
        "e.txt": (b"word " * 200_001, "over the limit of 1 MB for a file"),
    }
    for name, (content, _) in files.items():
        write(tmp_path / "batch" / name, content)
    write(tmp_path / "batch" / "z.txt", "Fine.")
    with Memorybot() as bot:
        report = bot.add("batch")
    assert names(report.added) == ["z.txt"]
    assert [cause in report.skipped[str(tmp_path / "batch" / name)] for name, (_, cause) in files.items()] == [True] * 5


def test_embedding_waits_out_a_429_keeps_what_is_done_and_goes_on(provider, tmp_path):
    write(tmp_path / "big.md", chapters(*(f"Word{number}. " + "漢" * 300 for number in range(300))))
    busy, broke = Refusal(429, headers={"retry-after-ms": "5"}), Refusal(429, {"type": "insufficient_quota"})
    provider.embedding_script.extend([busy, busy, None, broke])
    heard = []
    with Memorybot(on_event=heard.append) as bot:
        bot.add("big.md")
        (failure,) = [event.error for event in heard if isinstance(event, events.Failure)]
        assert "no quota" in failure.message
        assert "172 passages" in failure.hint
        assert events.Progress("Embedding", 128, 300, "passages") in heard
        bot.add("big.md")
    assert len(provider.embedded) == len(set(provider.embedded)) == 300


@pytest.mark.parametrize(("reply", "is_sent"), [("no", False), ("yes", True)])
def test_over_a_million_paid_tokens_are_confirmed_first(open_chat, provider, tmp_path, reply, is_sent):
    provider.dimensions = 4
    write(tmp_path / "big.txt", "\n\n".join(f"w{number} " + "1 " * 480 for number in range(1_100)))
    chat = open_chat(interactive=True)
    assert "Send about 1,0" in chat("/docs big.txt")
    assert provider.embeddings == []
    chat(reply)
    assert "w77 " in chat("/search w77")
    assert (len(provider.embedded) > 1_100) == is_sent
    assert ("/sync sends them" in open_chat()("/lcs")) != is_sent
