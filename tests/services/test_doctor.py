import shutil
import sqlite3
from contextlib import closing

import pytest

from memorybot import Memorybot, events
from tests.support.chat import write
from tests.support.provider import KEY, Refusal


@pytest.mark.slow
def test_a_sound_home_shows_its_settings_and_no_key(run, handbook, home):
    write(
        home / ".env",
        "MAX_FILE_MB=300\nGROQ_APIKEY=short\nTODOIST_API_TOKEN=short\nOLLAMA_BASE_URL=http://u:short@h/v1",
    )
    run("ask", "Hello")
    done = run("--debug", "doctor")
    shown = " ".join(done.stdout.split())
    for part in ("MAX_FILE_MB 300 .env", "API_KEY (set) environment", "gpt-6-luna (openai) answers", "All is well."):
        assert part in shown
    assert "The store default: its index of keywords is sound (2 passages)." in shown
    assert "Did you mean GROQ_API_KEY?" in done.stderr
    assert [secret for secret in (KEY, "short") if secret in shown + done.stderr] == []


@pytest.mark.slow
def test_it_repairs_indexes_and_names_the_fix_for_all_else(run, provider, home, tmp_path):
    big = write(tmp_path / "big.md", "\n".join(f"# Part {n}\n\nw{n}x\n" for n in range(100)))
    for store in ("one", "two"):
        with Memorybot(store=store) as bot:
            bot.add(big)
    write(home / "db/one/record.sqlite", b"")
    for path in (home / "db/two/index").rglob("*.*"):
        write(path, b"")
    provider.say(Refusal(401))
    provider.embeddings.clear()
    done = run("doctor", status=1)
    assert done.stdout.count("was rebuilt (100 passages)") == 2
    assert "2 checks failed." in done.stdout
    assert "The store one: Cannot use" in done.stderr
    assert "rejected the API key. Run /setup" in done.stderr
    assert (provider.embedded, (home / "db/one/record.sqlite").read_bytes()) == (["OK"], b"")
    shutil.rmtree(home / "db/one")
    assert "rebuilt" not in run("doctor").stdout


def test_an_index_that_lacks_a_passage_is_found_out(bot, handbook, home):
    bot.search("orchids")
    with closing(sqlite3.connect(home / "db/default/record.sqlite")) as record, record:
        record.execute("DELETE FROM passages WHERE id = 1")  # behind the change log's back
    heard = []
    with Memorybot(on_event=heard.append) as again:
        assert again.doctor()
    assert events.Result("The store default: its index of keywords was rebuilt (1 passage).") in heard


def test_it_downloads_nothing(run, monkeypatch, tmp_path):
    for name, value in {"PROVIDER": "local", "EMBEDDING_MODEL": "local", "XDG_CACHE_HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    assert run("doctor").stdout.count("will be fetched") == 2
