"""A question that names a source prefers it, and a page counts for its passages."""

import pytest

from memorybot.documents.catalog import Catalog
from memorybot.documents.name_index import NameIndex
from tests.support.chat import write
from tests.support.pdfs import make_pdf

NAMES = [
    "BLUEHERON_2021_AUDIT.pdf",
    "BLUEHERON_2022_AUDIT.pdf",
    "4X_2022_AUDIT.pdf",
    "stone_and_stone.md",
    "OakRidge lease.docx",
    "invoices/März.txt",
    "letters/März.txt",
    "租赁合同.pdf",
    "https://www.example.org/tide-tables",
]


def named(question, **options):
    catalog = Catalog.of_keys({id: name if "://" in name else f"/home/ann/{name}" for id, name in enumerate(NAMES)})
    matches = NameIndex(catalog.by_id.values()).matches(question, **options)
    return [sorted(match.sources) for match in matches]


def paragraphs(*texts):
    """One passage each, and no two alike."""
    return "\n\n".join(f"{text} " + " ".join(f"w{at}x{n}" for n in range(100)) for at, text in enumerate(texts))


def names(found):
    return [passage.name for passage in found]


@pytest.mark.parametrize(
    ("question", "groups"),
    [
        ("What did Blue Heron's auditor say?", [[0, 1]]),
        ("Blue-Heron in FY2022", [[1]]),
        ("blueheron, 2021 against 2022", [[0], [1]]),
        ("Compare 4X with Oak Ridge", [[2], [4]]),
        ("the rent at oakridge", [[4]]),
        ("the invoice of marz", [[5]]),
        ("租赁合同的租金是多少", [[7]]),
        ("tide tables", [[8]]),
        ("Is Ann at home, and has she a PDF or a www address?", []),
    ],
)
def test_names_match_however_they_are_split(question, groups):
    assert sorted(named(question)) == groups


@pytest.mark.parametrize(
    ("question", "groups"),
    [("BLHN in 2021", [[0]]), ("What of Blue?", [[0, 1]]), ("the blue one", []), ("NHLB", []), ("Bluh", [])],
)
def test_only_a_word_with_capitals_abbreviates(question, groups):
    assert named(question, may_guess=True) == groups


def test_a_folder_counts_once_it_is_in_the_name_and_costs_no_embedding(bot, tmp_path, provider):
    bot.add(write(tmp_path / "north" / "report.md", "The harvest was 40 tonnes."))
    assert bot.search("north") == []
    provider.embeddings.clear()
    bot.add(write(tmp_path / "south" / "report.md", "The harvest was 70 tonnes, and the harvest was early."))
    assert names(bot.search("north")) == ["north/report.md"]
    for side in ("north", "south"):
        assert names(bot.search(f"harvest in the {side}"))[0] == f"{side}/report.md"
    assert "40 tonnes" not in str(list(provider.embeddings))


@pytest.fixture
def mills(bot, tmp_path):
    """Adds a firm's report under a name, among others that say more on wages."""

    def add(name):
        own = ["Blue Heron Mills, the yearly report.", *["Blue Heron spins yarn."] * 25, "Wages rose by a tenth."]
        bot.add(write(tmp_path / name, paragraphs(*own)))
        bot.add(*(write(tmp_path / f"{n}.txt", paragraphs(*[f"Wages rose, wages of shed{n}."] * 20)) for n in range(4)))

    return add


@pytest.mark.parametrize(
    ("name", "written"), [("BLUEHERON.txt", "Blue Heron"), ("BLUEHERON.txt", "BLHN"), ("scan7.txt", "Blue Heron")]
)
def test_a_named_source_is_preferred_and_its_name_stops_counting_inside(bot, mills, name, written):
    mills(name)
    found = bot.search(f"By how much have wages at {written} risen?")
    assert any(passage.text.startswith("Wages rose by a tenth") for passage in found[:3])
    assert name not in names(bot.search("By how much have wages risen?"))


def test_a_better_passage_elsewhere_is_not_hidden(bot, mills, tmp_path):
    mills("BLUEHERON.txt")
    bot.add(write(tmp_path / "diary.txt", "The gate code at Blue Heron is K-4417."))
    assert names(bot.search("What is the gate code at Blue Heron?"))[0] == "diary.txt"


def test_a_word_that_other_sources_use_names_nothing(bot, mills):
    mills("wages-and-more.txt")
    assert names(bot.search("wages of shed2")) == ["2.txt"] * 6


def add_pdf(bot, tmp_path, pages):
    (tmp_path / "a.pdf").write_bytes(make_pdf(pages))
    bot.add(tmp_path / "a.pdf")


def lines(seed, *words):
    """Lines enough for a passage on a page."""
    return "\n".join(f"{' '.join(words)} s{seed}a{n} s{seed}b{n} s{seed}c{n}".ljust(70, "-") + "." for n in range(13))


def test_more_pages_come_before_more_of_one(bot, tmp_path):
    crowded = "\n".join(lines(n, "otter") for n in range(3))
    single = [lines(n, "otter", "mink") for n in range(3, 8)]
    add_pdf(bot, tmp_path, [crowded, *single, *(f"{lines(n, 'tax')}\nAn otter." for n in range(8, 30))])
    assert {passage.location for passage in bot.search("otter")} == {f"page {n}" for n in range(1, 7)}
    assert [passage.location for passage in bot.search("otter", 8)].count("page 1") == 3


def test_a_page_on_the_subject_beats_one_that_mentions_it(bot, tmp_path):
    same = lines(0, "otter", "holt")
    pages = [f"{same}\n{lines(1, 'otter', 'mink')}", f"{same.replace('s0a0', 's0z0')}\n{lines(2, 'tax', 'form')}"]
    for order in (pages, pages[::-1]):
        add_pdf(bot, tmp_path, order)
        assert bot.search("otter holt")[0].location == f"page {order.index(pages[0]) + 1}"
