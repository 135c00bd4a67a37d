import pytest

from memorybot.retrieval.query import Query, is_follow_up
from tests.support.chat import write

PRODUCTS = ["Heron telescope", "Birch kayak", "Quartz oven", "Falcon drone", "Maple guitar", "Delta printer"]


@pytest.mark.parametrize(
    "message",
    """and what does it cost?|How heavy is it?|Why?|Tell me more|And the warranty?|What about the smaller one?
    |How long does it take?|Who wrote that?|Is that safe for children?|Thanks, and where do they ship?|yes please
    |What's its weight?|Und was kostet das?|它多少钱？|How much?""".split("|"),
)
def test_a_follow_up_is_known(message):
    assert is_follow_up(message.strip())


@pytest.mark.parametrize(
    "message",
    """How do I water the orchids?|And how do I descale the kettle?|Is it safe to swim in the lake?|thanks
    |What time is it in Tokyo?|The boiler is off, how do I start it?|Which key is the one that fits the shed?
    |How long does it take to boil an egg?|Is there a bus to the airport?|What is on this week?|K-4417
    |Is it raining in Lima?|Where is the IT desk?|When did Ana get her visa?|Why do cats lick their paws?
    |What is the capital of Peru and how big is it?""".split("|"),
)
def test_a_change_of_subject_is_known(message):
    assert not is_follow_up(message.strip())


@pytest.mark.parametrize(
    "message",
    [
        "thanks",
        "Thank you so much!",
        "ok, great 👍",
        "Good job, thank you",
        "ok sounds good",
        "Good morning",
        "谢谢",
        "?",
    ],
)
def test_small_talk_is_known(message):
    assert Query(message).is_small_talk


@pytest.mark.parametrize("message", ["Thanksgiving", "hi, where is the key?", "Great Britain", "okapi", "cool roofs"])
def test_other_messages_are_no_small_talk(message):
    assert not Query(message).is_small_talk


def test_a_follow_up_retrieves_for_the_earlier_subject(
    local_embedder, open_chat, provider, home, handbook, monkeypatch
):
    monkeypatch.setenv("UPKEEP", "off")
    for number, name in enumerate(PRODUCTS):
        parts = {"Use": "It is made by hand.", "Price": f"It costs {number}99 euros.", "Weight": f"{number}7 kg."}
        text = f"# {name}\n\n" + "".join(f"## {heading}\n\n{body}\n\n" for heading, body in parts.items())
        write(home / "docs" / f"{number}.md", text)
    chat = open_chat()

    def documents_for(message):
        chat(message)
        return provider.chats[-1]["messages"][-1]["content"]

    chat("/cc 3", "/mc 0", "Tell me about the Quartz oven.")
    assert "299 euros" in documents_for("and what does it cost?")
    chat("thanks")
    assert "27 kg" in documents_for("How heavy is it?")
    sent = documents_for("How often do I water the orchids?")
    assert "ninth day" in sent
    assert "Quartz" not in sent
    assert (len(provider.chats), provider.side_calls) == (5, [])
