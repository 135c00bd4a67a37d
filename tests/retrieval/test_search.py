"""Searching documents, with the real local embedder."""

import json

import pytest

from memorybot.ingest.split import split_text
from tests.memory.test_recall import SUBJECTS
from tests.support.chat import import_history, write

pytestmark = pytest.mark.usefixtures("local_embedder")


def add(bot, tmp_path, texts):
    bot.add(*(write(tmp_path / "in" / f"{number}.txt", text) for number, text in enumerate(texts)))


def best(bot, query):
    return bot.search(query)[0].text


def test_exact_codes_and_names_are_found_among_their_like(bot, tmp_path):
    forms = ["Error K-44{0} means {1}.", "Call load_table_{0} for {1}.", "Write to desk{0}@example.org about {1}."]
    add(bot, tmp_path, [form.format(n, subject) for form in forms for n, subject in enumerate(SUBJECTS, 10)])
    for query, found in [
        ("K-4417", "K-4417"),
        ("what does k4417 mean?", "K-4417"),
        ("`load_table_23`", "load_table_23"),
        ("Who is desk15@example.org?", "desk15@example.org"),
    ]:
        assert found in best(bot, query)


def test_accents_do_not_matter(bot, tmp_path):
    add(bot, tmp_path, ["Zoë met us in Łódź.", "We ate at the Cafe Malaga.", *SUBJECTS])
    assert "Łódź" in best(bot, "lodz") == best(bot, "zoe")
    assert "Malaga" in best(bot, "Málaga")


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("备用钥匙在哪里？", ["备用钥匙放在蓝色花盆下面。", "会议在星期三下午举行。", "火车票已经卖完了。"]),
        (
            "予備の鍵はどこですか",
            ["予備の鍵は植木鉢の下にあります。", "会議は水曜日です。", "切符はどこも売り切れです。"],
        ),
        (
            "열쇠는 어디에 있나요?",
            ["여분의 열쇠는 화분 아래에 있습니다.", "회의는 수요일입니다.", "기차표가 매진되었습니다."],
        ),
        ("Где запасной ключ?", ["Запасной ключ лежит под горшком.", "Встреча будет в среду.", "Где билеты?"]),
    ],
)
def test_keywords_decide_where_the_embedder_is_blind(bot, tmp_path, question, texts):
    add(bot, tmp_path, [texts[0], *(f"{text} {number}" for text in texts[1:] for number in range(20))])
    import_history(bot, [("2024-01-01", [text]) for text in texts])
    assert best(bot, question) == bot.search(question, 1, memory=True)[0].text == texts[0]


@pytest.mark.parametrize(
    "sentence",
    ["备用钥匙放在蓝色花盆下面。", "予備の鍵は青い植木鉢の下にあります。", "여분의 열쇠는 화분 아래에 있습니다. "],
)
def test_passages_have_about_as_many_tokens_in_any_script(vocabulary, sentence):
    english, other = (
        vocabulary.count(split_text(text * 200)[0]) for text in ("The spare key is under the blue pot. ", sentence)
    )
    assert 2 / 3 < other / english < 3 / 2


@pytest.mark.parametrize(
    "query", ['"orchids', "terms:orchids AND (", "-orchids*", "NOT orchids^2 ~ [a TO b]", "orchids'; --"]
)
def test_a_query_is_never_search_syntax(bot, handbook, query):
    assert "ninth day" in best(bot, query)


def test_copies_do_not_fill_the_slots(bot, tmp_path):
    policy = "Refunds are paid within thirty days of the day on which the shop gets the goods back, by bank transfer."
    other = "Gift cards cannot be refunded."
    add(bot, tmp_path, [*[policy] * 5, *(f"{policy} Copy {n}" for n in range(10)), other, *SUBJECTS])
    found = [passage.text for passage in bot.search("When are refunds paid?")]
    assert sum(policy in text for text in found) == 2
    assert other in found


def test_copies_that_differ_in_what_is_asked_are_all_found(bot, tmp_path):
    terms = f"The tenant may not keep {', '.join(SUBJECTS)}."
    add(bot, tmp_path, [f"Lease. The rent is {rent} euros a month. {terms}" for rent in (700, 810, 920, 1030)])
    assert len(bot.search("What is the rent on each of my leases?")) == 4
    assert len(bot.search("May I keep wool socks?")) == 2


def test_rows_that_are_alike_are_all_found(bot, tmp_path):
    rows = "".join(f"{number},Berlin,shipped,by the evening train\n" for number in range(5))
    bot.add(write(tmp_path / "orders.csv", f"order,city,state,carrier\n{rows}"))
    assert "".join(passage.text for passage in bot.search("orders to Berlin")).count("Berlin") == 5


def test_a_heading_is_not_a_passage_of_its_own(bot, tmp_path):
    bot.add(write(tmp_path / "a.md", "# Tides\n\n" + "The moon pulls at the sea. " * 70))
    assert {"moon" in passage.text for passage in bot.search("tides")} == {True}


def test_small_talk_and_unrelated_messages_send_no_passages(open_chat, provider, handbook):
    open_chat()("thanks", "/new", "My dog is called Biscuit.", "/new", "Summarise the document.")
    assert ["<documents>" in provider.prompt(turn) for turn in range(3)] == [False, False, True]


@pytest.mark.slow
def test_search_prints_what_a_first_turn_sends(run, bot, tmp_path, provider):
    add(bot, tmp_path, [f"Advice on {subject}: start small." for subject in SUBJECTS])
    import_history(bot, [("2024-01-01", [f"Any advice on {subject}?", "Be patient."]) for subject in SUBJECTS])
    question = "advice on tomato plants"
    printed = [
        item for flag in ([], ["--memory"]) for item in json.loads(run("search", "--json", *flag, question).stdout)
    ]
    sent = json.loads(run("ask", "--json", question).stdout)["sources"]
    assert len(printed) > 6
    assert [(item["id"], item["text"]) for item in sent] == [(item["id"], item["text"]) for item in printed]
    assert all(item["text"] in provider.prompt() for item in printed)
