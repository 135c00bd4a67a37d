import re

import pytest

from memorybot.config import VARIABLES, Limits, load_settings
from memorybot.errors import SettingsError
from tests.conftest import ROOT, SETTINGS
from tests.support.chat import write


def test_the_environment_wins_unless_it_is_empty(home, tmp_path, monkeypatch):
    write(tmp_path / ".env", "WINDOW_MESSAGES=2")  # the current folder's is never read
    write(home / ".env", "\ufeffMODEL=from-file\r\nMAX_ANSWER_TOKENS=1,500\r\nMAX_PROMPT_TOKENS=5\r\n")
    monkeypatch.setenv("MODEL", "")
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "7000")
    settings = load_settings(home)
    assert (settings.model, settings.max_answer_tokens, settings.max_prompt_tokens) == ("from-file", 1500, 7000)
    assert settings.window_messages == 10


@pytest.mark.parametrize(
    ("variables", "chosen"),
    [({}, "local"), ({"GROQ_API_KEY": "g"}, "groq"), ({"GROQ_API_KEY": "g", "OPENAI_API_KEY": "o"}, "openai")],
)
def test_the_provider_follows_the_key(home, variables, chosen):
    assert load_settings(home, {"OPENAI_API_KEY": "", "OPENAI_BASE_URL": "", **variables}).provider == chosen


@pytest.mark.parametrize(
    ("value", "folder", "store"), [("db/work", "db", "work"), ("db", "db", "default"), ("old/x", "old", "x")]
)
def test_the_node_memorybots_store_path(home, value, folder, store):
    settings = load_settings(home, {"VECTOR_STORE_DIR": value})
    assert (settings.stores_dir, settings.default_store) == (home / folder, store)


@pytest.mark.parametrize("value", ["lots", "-1", "0", "1.5"])
def test_a_bad_number_is_named(home, value):
    with pytest.raises(SettingsError, match=f"MAX_PROMPT_TOKENS is '{value}'"):
        load_settings(home, {"MAX_PROMPT_TOKENS": value})


def test_every_setting_is_in_the_example_and_the_manual():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "memorybot").rglob("*.py"))
    read = re.findall(r'values(?:\.get\(|\[|, )"([A-Z_]+)"', source)
    assert {*read, *map(str.upper, vars(Limits()))} <= set(VARIABLES) == set(SETTINGS)
    manual = "".join((ROOT / "docs" / "manual" / f"{page}.md").read_text("utf-8") for page in ("settings", "limits"))
    assert [name for name in SETTINGS if f"`{name}`" not in manual] == []


NUMBERS = [name for name in VARIABLES if re.match("MAX_|TOKENS_|REQUESTS_|LOOKUPS|WINDOW_", name)]


@pytest.mark.parametrize("value", ["1000000000", "1,000,000,000,000", "9" * 5_000], ids=len)
@pytest.mark.slow
def test_a_number_that_stands_for_no_limit_works(run, handbook, monkeypatch, value):
    for name in {*NUMBERS} - {"MAX_JSON_DEPTH"}:
        monkeypatch.setenv(name, value)
    assert "Noted." in run("ask", "Orchids?", stdin="From: a@example.org\nTo: b@example.org\nSubject: Hi\n\nHi").stdout
