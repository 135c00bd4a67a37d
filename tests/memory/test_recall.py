"""Recall through `search`, with the real local embedder."""

import random
from datetime import date, timedelta

import pytest

from memorybot import Memorybot
from tests.support.chat import import_history

pytestmark = pytest.mark.usefixtures("local_embedder")

SUBJECTS = """bread baking, tax returns, bicycle brakes, jazz piano, tomato plants, train tickets, wool socks,
chess openings, roof tiles, printer ink, river fishing, oil painting, car insurance, coffee grinders, spreadsheet
formulas, tent poles, dog training, birthday presents, knee stretches, learning Italian""".replace("\n", " ").split(
    ", "
)
QUESTIONS = ["Any advice on {}?", "I read an article about {} today.", "My neighbour keeps talking about {}."]
REPLIES = ["With {} it pays to start small.", "Opinions on {} differ a lot.", "There are good guides to {} around."]

# What was said once, and a question that has few or none of its words.
PLANTED = [
    ("I cannot eat peanuts, they make my throat swell.", "What food allergy do I have?"),
    ("We signed the lease for the flat on Harbour Street.", "Where did I rent an apartment?"),
    ("My daughter started playing the cello in autumn.", "Which instrument is my child learning?"),
    ("The mechanic charged 340 euros for the clutch.", "How much was the garage bill?"),
    ("I finally handed in my notice at the bank.", "When did I quit my job?"),
    ("Our flight to Osaka leaves at half past six.", "What time is the plane to Japan?"),
    ("The doctor put me on 20 mg of lisinopril.", "Which medication was I prescribed?"),
    ("I ran the marathon in four hours and two minutes.", "How fast was my race?"),
    ("The wifi password is heron-42-lamp.", "How do I log in to the wireless network?"),
    ("My grandmother turns ninety in June.", "How old is my grandma?"),
    ("We adopted a grey kitten and named her Pixel.", "What is our cat called?"),
    ("I have been a vegetarian since university.", "Do I eat meat?"),
]


def chatter(seed, conversations):
    pick = random.Random(seed).choice
    history = []
    for number in range(conversations):
        subjects = [f"{pick(SUBJECTS)} and {pick(SUBJECTS)}" for _ in range(5)]
        lines = [pick(forms).format(subject) for subject in subjects for forms in (QUESTIONS, REPLIES)]
        history.append((date(2024, 1, 1) + timedelta(3 * number), lines))
    return history


def recalled(bot, question, k=None):
    return [passage.text for passage in bot.search(question, k, memory=True)]


@pytest.mark.slow
def test_what_was_said_once_is_found_in_other_words(bot):
    history = chatter(seed=1, conversations=48)
    for number, (said, _) in enumerate(PLANTED):
        history[4 * number][1][4:4] = [said, "Good to know."]
    import_history(bot, history)
    assert [said for said, question in PLANTED if said not in recalled(bot, question, 2)] == []


def test_excerpts_are_dated_grouped_and_in_time_order(bot):
    later = ["The kiln arrived cracked.", "Send it back.", "They will replace the kiln.", "Good."]
    import_history(bot, [("2024-05-02", later), ("2023-03-09", ["I ordered a kiln.", "Enjoy the pottery."])])
    found = bot.search("kiln", memory=True)
    assert [passage.source for passage in found] == ["c1"] * 2 + ["c0"] * 4
    assert [passage.text for passage in found] == ["I ordered a kiln.", "Enjoy the pottery.", *later]
    assert found[0].location == "9 March 2023 10:00, User"


@pytest.fixture
def small_bot(monkeypatch, local_embedder):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "4000")
    with Memorybot() as bot:
        yield bot


def test_mc_bounds_conversations_and_characters_in_a_small_budget(small_bot):
    bot = small_bot
    import_history(bot, chatter(seed=2, conversations=30))
    for limit, conversations in ((1, 1), (2, 2), (4, 8)):
        found = bot.search("advice on bread baking", limit, memory=True)
        assert len({passage.source for passage in found}) == conversations
        assert sum(len(passage.text) for passage in found) <= 1_000 * limit


def test_a_long_answer_is_found_by_its_middle_and_leaves_room(bot):
    pick = random.Random(3).choice
    sentences = [f"Lighthouse {n} was known for {pick(SUBJECTS)} and {pick(SUBJECTS)}." for n in range(500)]
    sentences[250] = "The lighthouse keeper hid the brass sextant under the ninth stair."
    essay = " ".join(sentences)
    assert len(essay.split()) >= 5_000
    import_history(bot, [("2024-01-01", ["Write on lighthouses.", essay]), ("2024-02-01", ["I sold my sextant."])])
    found = recalled(bot, "lighthouse brass sextant")
    assert any("under the ninth stair" in text and text in essay for text in found)
    assert "I sold my sextant." in found
    assert sum(map(len, found)) < 2_000


def test_asking_ten_times_does_not_push_out_the_answer(bot):
    question = "What is the code of my gym locker?"
    shrugs = [f"Sorry, I do not know the code of your gym locker. Have you asked about {one}?" for one in SUBJECTS[:10]]
    history = [(date(2024, 2, 1 + day), [question, shrug]) for day, shrug in enumerate(shrugs)]
    import_history(bot, [("2024-01-01", ["The locker opens with 8812.", "Noted."]), *history, *chatter(4, 10)])
    for asked in (question, "gym locker code"):
        found = recalled(bot, asked, 2)
        assert "The locker opens with 8812." in found
        assert found.count(question) == 1


def test_the_one_real_answer_to_a_repeated_question_is_recalled(bot):
    replies = [f"Sorry, I do not know the code of the gate. Ask about {one}." for one in SUBJECTS[:10]]
    replies.insert(4, "It is 7731.")
    history = [(date(2024, 2, day), ["What is the code of the gate?", text]) for day, text in enumerate(replies, 1)]
    import_history(bot, history + chatter(4, 10))
    assert "It is 7731." in recalled(bot, "What is the code of the gate?")


def test_questions_that_differ_in_what_is_asked_are_no_repeats(bot):
    places = {"Lyon": "Chez Paulette.", "Turin": "Da Michele.", "Graz": "Zum Hirschen."}
    question = "What is a good place to eat near the main station in {}?"
    import_history(bot, [("2024-01-01", [question.format(city), reply]) for city, reply in places.items()])
    assert set(places.values()) < set(recalled(bot, "Which restaurants did you suggest in Lyon, Turin and Graz?"))


def test_a_correction_is_not_taken_for_a_repeat(bot):
    said = "The meeting with the architect about the new kitchen is on the {} of March at the town office."
    import_history(bot, [("2024-01-01", [said.format("third")]), ("2024-01-05", [said.format("ninth")])])
    assert recalled(bot, "When is the architect meeting?") == [said.format("third"), said.format("ninth")]


def test_the_named_speaker_is_preferred(bot):
    talks = [[("Ines", "I painted a sunrise, Tom."), ("Tom", "Lovely.")], [("Tom", "I painted a barn, Ines.")]]
    import_history(bot, [("2024-01-01", talk) for talk in talks] + chatter(5, 5))
    assert recalled(bot, "What did Tom paint?", 1) == ["I painted a barn, Ines."]
    assert "I painted a sunrise, Tom." in recalled(bot, "what did ines paint?", 1)


def test_a_reply_comes_with_the_message_that_names_its_subject(bot):
    import_history(bot, [("2024-01-01", ["Which dentist should I see?", "Dr Okafor."]), *chatter(6, 10)])
    assert "Dr Okafor." in recalled(bot, "Who was the dentist you recommended?", 1)


def test_a_day_in_the_question_chooses_the_conversation(bot):
    today = date.today()
    march = date(today.year - (today.month <= 3), 3, 1)
    days = {today - timedelta(1): "risotto", march: "goulash", date(2019, 7, 4): "paella", date(2018, 1, 1): "soup"}
    import_history(bot, [(day, [f"I cooked {dish}."]) for day, dish in days.items()] + chatter(7, 5))
    assert recalled(bot, "What did I cook last March?", 1) == ["I cooked goulash."]
    assert recalled(bot, "What did I cook on July 4, 2019?", 1) == ["I cooked paella."]
    for question in ("What did we talk about yesterday?", "What did we discuss last time?"):
        assert "I cooked risotto." in recalled(bot, question, 1)


def test_nothing_is_recalled_for_an_unrelated_message(bot):
    import_history(bot, [("2024-01-01", ["The locker opens with 8812.", "Noted."])])
    assert recalled(bot, "Why do volcanoes erupt?") == recalled(bot, "Thanks a lot!") == []


@pytest.mark.slow
def test_a_large_budget_is_used_as_far_as_the_question_needs(bot, open_chat, provider):
    history = chatter(seed=8, conversations=40)
    history[7][1][2:2] = [PLANTED[8][0], "Good to know."]
    import_history(bot, history)
    broad, narrow = (recalled(bot, question) for question in ("advice and guides", "wifi password heron"))
    assert sum(map(len, narrow)) < 4_000 < sum(map(len, broad)) <= 12_000
    open_chat()("advice and guides")
    assert [text for text in broad if text not in provider.prompt()] == []


def test_a_list_is_gathered_from_many_conversations(bot):
    said = [
        "I finished reading Middlemarch last night.",
        "My book club picked Beloved for this month.",
        "I bought the novel Piranesi at the station.",
        "Dune is the best book I have read in years.",
        "I am halfway through reading Wolf Hall.",
        "My sister lent me her copy of the novel Stoner.",
        "I gave up on the book Ulysses after fifty pages.",
        "I borrowed Persuasion by Jane Austen from the library.",
    ]
    history = chatter(seed=9, conversations=24)
    for number, text in enumerate(said):
        history[3 * number][1][4:4] = [text, "Good to know."]
    import_history(bot, history)
    assert set(said) - set(recalled(bot, "list all the books I mentioned")) == set()


def test_the_newest_value_comes_with_the_old_ones(small_bot):
    old = [
        (date(2023, month, 1), [f"I work at Acme, where {one} came up."]) for month, one in enumerate(SUBJECTS[:6], 1)
    ]
    new = "I started my new job at Globex this week."
    import_history(small_bot, [*old, *chatter(10, 10), ("2024-06-01", [new, "Congratulations!"])])
    found = recalled(small_bot, "where do I work?")
    assert new in found
    assert any("Acme" in text for text in found)


def test_a_period_gets_every_conversation_in_brief(small_bot):
    monday = date.today() - timedelta(date.today().weekday() + 7)
    openings = [f"I need help with {one}. " + f"There is much to say on {one}. " * 25 for one in SUBJECTS[:7]]
    week = [(monday + timedelta(day), ["Hi", "Hello!", text.strip(), "Gladly."]) for day, text in enumerate(openings)]
    import_history(small_bot, week + chatter(11, 10))
    for question in ("What did we talk about last week?", "Worüber haben wir letzte Woche gesprochen?"):
        found = recalled(small_bot, question)
        assert [one for one in openings if not any(text.startswith(one[:100]) for text in found)] == []
        assert sum(map(len, found)) <= 4_000
    assert any(SUBJECTS[6] in text for text in recalled(small_bot, "What was up last Sunday?", 1))


def test_long_answers_give_way_to_the_user_and_come_with_their_question(small_bot):
    advice = "Sourdough bread needs a lively starter, and {} has nothing to do with it. "
    history = [("2024-01-01", [f"Question {n}.", advice.format(one) * 11]) for n, one in enumerate(SUBJECTS[:8])]
    import_history(small_bot, [*history, ("2023-01-01", ["My starter is called Bubbles."]), *chatter(12, 5)])
    found = recalled(small_bot, "sourdough bread starter")
    assert "My starter is called Bubbles." in found
    answers = [at for at, text in enumerate(found) if text.startswith("Sourdough")]
    assert answers
    assert all(found[at - 1].startswith("Question") for at in answers)
