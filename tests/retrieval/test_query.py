"""What follow-ups, changes of subject and small talk send, with the real local embedder."""

import pytest

from memorybot.services.warm_up import warm_up
from tests.support.chat import import_history, write

PRODUCTS = {
    "en": ["Heron telescope", "Birch kayak", "Quartz oven", "Falcon drone", "Maple guitar", "Delta printer"],
    "de": ["Reiher Fernrohr", "Birke Kajak", "Quartz Backofen", "Falke Drohne", "Ahorn Gitarre", "Delta Drucker"],
}
SECTIONS = {
    "en": {"Use": "It is made by hand.", "Price": "It costs {}99 euros.", "Weight": "{}7 kg."},
    "de": {"Machart": "Von Hand gebaut.", "Preis": "Das Gerät kostet {}99 Euro.", "Gewicht": "Es wiegt {}7 kg."},
}
OPENING = {"en": "Tell me about the Quartz oven.", "de": "Erzähl mir vom Quartz Backofen."}
OTHERS = [
    "E. coli bacteria in well water cause cramps and fever.",
    "Die Orchideen werden jeden neunten Tag gegossen.",
    "Parcel K-4417 waits at the depot.",
]


class Shop:
    """A conversation about one product of several."""

    def __init__(self, chat, provider):
        self.chat, self._provider = chat, provider

    def documents_for(self, message):
        self.chat(message)
        sent = self._provider.chats[-1]["messages"][-1]["content"]
        return sent.partition("<documents>")[2].partition("</documents>")[0]

    def passages_for(self, message):
        self.chat(message)
        return [source.passage for source in self.chat.session.state.last_turn.sources]


@pytest.fixture
def open_shop(local_embedder, open_chat, provider, home, handbook, monkeypatch):
    monkeypatch.setenv("UPKEEP", "off")

    def open_shop(language="en"):
        for number, name in enumerate(PRODUCTS[language]):
            parts = (f"## {heading}\n\n{body.format(number)}\n\n" for heading, body in SECTIONS[language].items())
            write(home / "docs" / f"{number}.md", f"# {name}\n\n" + "".join(parts))
        for number, text in enumerate(OTHERS):
            write(home / "docs" / f"x{number}.txt", text)
        chat = open_chat()
        chat("/cc 3", "/mc 0", OPENING[language])
        return Shop(chat, provider)

    return open_shop


def test_a_follow_up_retrieves_for_the_earlier_subject(open_shop, provider):
    shop = open_shop()
    assert "299 euros" in shop.documents_for("and what does it cost?")
    shop.chat("thanks")
    assert "27 kg" in shop.documents_for("How heavy is it?")
    sent = shop.documents_for("How often do I water the orchids?")
    assert "ninth day" in sent
    assert "Quartz" not in sent
    assert (len(provider.chats), provider.side_calls) == (5, [])


@pytest.mark.parametrize(
    ("language", "follow_ups"),
    [
        ("en", {"how heavy is it": "27 kg", "And the price?": "299", "Why?": "Quartz", "Tell me more": "Quartz"}),
        ("en", {"Thanks, and who made it?": "Quartz", "Und was kostet das?": "299", "它多少钱？": "Quartz"}),
        ("de", {"Und was kostet das?": "299", "Wie viel wiegt er?": "27 kg", "Wie schwer ist er?": "27 kg"}),
        ("de", {"Warum?": "Quartz", "und der Preis": "299", "Erzähl mir mehr": "Quartz"}),
    ],
)
@pytest.mark.slow
def test_follow_ups_need_no_particular_words(open_shop, language, follow_ups):
    shop = open_shop(language)
    for message, wanted in follow_ups.items():
        shop.chat("/new", OPENING[language])
        assert wanted in shop.documents_for(message), message


def test_a_follow_up_is_on_the_latest_subject(open_shop):
    shop = open_shop()
    shop.chat("Tell me about the Birch kayak.")
    assert "199 euros" in shop.passages_for("and what does it cost?")[0].text


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.slow
def test_a_change_of_subject_gets_its_own_passages_first(open_shop, language):
    shop = open_shop(language)
    for message, wanted in {
        "E coli": "bacteria",
        "K-4417": "depot",
        "The boiler is off, how do I start it?": "ZX-9041",
        "Wann werden die Orchideen gegossen?": "neunten",
        f"{PRODUCTS[language][4]}?": PRODUCTS[language][4],
    }.items():
        shop.chat("/new", OPENING[language])
        passages = shop.passages_for(message)
        assert wanted in f"{passages[0].location} {passages[0].text}", message
        assert sum("Quartz" in passage.location for passage in passages) <= 1, message


def test_a_subject_that_no_document_has_is_not_filled_with_the_old_one(open_shop):
    shop = open_shop()
    for message in ("What is the capital of Peru?", "Wer gewann die Wahl in Chile?", "My dog is called Biscuit."):
        shop.chat("/new", OPENING["en"])
        assert "Quartz" not in shop.documents_for(message), message


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.slow
def test_small_talk_sends_next_to_nothing(open_shop, language):
    shop = open_shop(language)
    for message in ("thanks", "danke", "Vielen Dank!", "Thank you so much!", "ok, great 👍", "merci", "谢谢", "?"):
        shop.chat("/new", OPENING[language])
        assert len(shop.passages_for(message)) <= 1, message


def test_a_word_of_thanks_in_the_documents_is_found_but_not_sent_for_every_thanks(local_embedder, open_chat, home):
    for number, subject in enumerate(["boiler valve", "roof gutter", "garden fence", "cellar pump"]):
        text = f"The {subject} was replaced in spring, thanks to a plumber who had the right spare part in his van."
        write(home / "docs" / f"{number}.txt", text)
    chat = open_chat()
    chat("/mc 0", "When was the boiler valve replaced?", "thanks")
    assert len(chat.session.state.last_turn.sources) <= 1
    assert len(chat.bot.search("thanks")) > 1


def test_thanks_does_not_recall_earlier_thanks(local_embedder, open_chat, provider):
    chat = open_chat()
    import_history(chat.bot, [("2024-01-01", [f"The locker opens with 88{n}.", "Noted.", "danke"]) for n in range(3)])
    chat("Why do volcanoes erupt?", "danke")
    assert "locker" not in provider.prompt()


def test_words_of_small_talk_hide_nothing(local_embedder, bot, tmp_path):
    lines = ["Cheers is set in a bar in Boston.", "Ted Danson starred in Cheers.", "Cheers ran for eleven seasons."]
    bot.add(*(write(tmp_path / f"{number}.txt", line) for number, line in enumerate(lines)))
    assert len(bot.search("Cheers")) == 3


def test_a_search_for_two_bare_names_finds_each(bot, tmp_path):
    """The passages are long, so that neither one's vector is close to the query's."""
    for name in ("Okonedo", "Vrba"):
        bot.add(write(tmp_path / f"{len(name)}.txt", f"Ask {name}. " + f"Paint fence{len(name)} again. " * 9))
    assert len(bot.search("okonedo vrba")) == 2


def test_a_follow_up_keeps_the_source_that_was_named(local_embedder, open_chat, home):
    for number, firm in enumerate(["acme", "borealis", "cygnus"]):
        filler = "".join(f"## Site {site}\n\nPlant {site} of unit {number} ran all year.\n\n" for site in range(20))
        write(home / "docs" / f"{firm}.md", f"{filler}## Margin\n\nThe operating margin was {number}1 percent.")
    chat = open_chat()
    chat("/mc 0", "How did Borealis do?", "And what was the operating margin?")
    assert "11 percent" in chat.session.state.last_turn.sources[0].passage.text


def test_a_turn_embeds_its_own_message_only_and_in_one_call(open_chat, provider, handbook):
    chat = open_chat()
    chat("/mc 0", "How do I water the orchids?")
    provider.embeddings.clear()
    chat("Why?", "And how often?")
    chat.session.state.last_turn.erase()  # as after a new start
    chat("With what?")
    inputs = [request["input"] for request in provider.embeddings]
    assert [texts for texts in inputs if "Noted." not in str(texts)] == [  # the others put an exchange in the memory
        ["Why?"],
        ["And how often?"],
        ["And how often?", "Why?", "How do I water the orchids?", "With what?"],
    ]


def test_warming_up_sends_nothing(open_chat, provider, handbook):
    chat = open_chat()
    chat("How do I water the orchids?")
    provider.embeddings.clear()
    warm_up(chat.session.state.workspace, "default")
    assert (provider.embeddings, len(provider.chats)) == ([], 1)
