import pytest

from tests.support.chat import write

ADVICE = "/reindex multilingual"
GERMAN = (
    "Der Mieter muss die Miete am ersten Tag des Monats zahlen. Die Heizung wird im Oktober eingeschaltet, "
    "und der Schlüssel liegt bei der Nachbarin."
)
RUSSIAN = "Арендатор обязан платить за квартиру первого числа каждого месяца. Отопление включают в октябре."
ENGLISH = (
    "The tenant, Wojciech Brzęczyszczykiewicz, pays on the first day of each month. He calls `pay_rent(acct_id)`, "
    "and the heating comes on in October."
)


@pytest.mark.parametrize("text", [GERMAN, RUSSIAN])
def test_foreign_documents_bring_the_advice_once(open_chat, local_embedder, tmp_path, text):
    assert open_chat()(f"/add-docs {write(tmp_path / 'one.txt', text)}").count(ADVICE) == 1
    assert ADVICE not in open_chat()(f"/add-docs {write(tmp_path / 'two.txt', text * 2)}")


def test_mostly_english_documents_bring_none(open_chat, local_embedder, home):
    write(home / "docs" / "german.txt", GERMAN)
    for number in range(5):
        write(home / "docs" / f"{number}.txt", f"{number}. {ENGLISH}")
    assert ADVICE not in open_chat()("/sync")


def test_another_embedder_brings_none(open_chat, home):
    write(home / "docs" / "lease.txt", GERMAN)
    assert ADVICE not in open_chat()("/sync")


def test_a_foreign_memory_brings_it_at_the_next_start(open_chat, local_embedder):
    open_chat()(GERMAN)
    assert "The memory has much text that is not English" in open_chat()("/lcs")


def test_searches_and_callers_leave_the_advice_for_the_owner(open_chat, local_embedder, home, run):
    write(home / "docs" / "lease.txt", GERMAN)
    assert ADVICE not in run("search", "Miete").stderr
    assert ADVICE not in open_chat(user="guest")("Wann ist die Miete fällig?")
    assert ADVICE in open_chat()("/lcs")
