import pytest

from memorybot.documents.catalog import Catalog, shortest_names
from memorybot.documents.mentions import find_mentions
from memorybot.errors import UsageError

KEYS = [
    "/home/ann/2024/report.md",
    "/home/ann/2025/report.md",
    "/home/ann/2025/my notes.md",
    "/home/ann/notes.md",
    "/home/ann/lease.pdf",
    "/home/ann/a[1].txt",
    "https://example.test/docs/intro",
]
CATALOG = Catalog.of_keys(dict(enumerate(KEYS, 1)))


def names(sources):
    return sorted(source.name for source in sources)


def test_a_name_is_the_shortest_unique_end_of_a_path():
    keys = ["/a/x/r.md", "/b/x/r.md", "/b/y/r.md", "/x/r.md", "/b/s.md", "https://example.test/s.md"]
    assert [shortest_names(keys)[key] for key in keys] == ["a/x/r.md", "b/x/r.md", "y/r.md", "/x/r.md", "s.md", keys[5]]


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("LEASE.PDF", ["lease.pdf"]),
        ("/home/ann/lease.pdf", ["lease.pdf"]),
        (r"2024\report.md", ["2024/report.md"]),
        ("2025", ["2025/report.md", "my notes.md"]),
        ("2025/", ["2025/report.md", "my notes.md"]),
        ("*/report.*", ["2024/report.md", "2025/report.md"]),
        ("a[1].txt", ["a[1].txt"]),
        ("docs/intro", ["https://example.test/docs/intro"]),
    ],
)
def test_a_name_a_folder_or_a_pattern_selects(given, found):
    assert names(CATALOG.select(given)) == found


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("report.md", "could be 2024/report.md, 2025/report.md"),
        ("laese.pdf", "Did you mean lease.pdf"),
        ("lease", "Did you mean lease.pdf"),
        ("/etc/hostname", "There is no source /etc/hostname. The store has 2024/report.md"),
    ],
)
def test_any_other_name_gets_the_candidates(given, said):
    with pytest.raises(UsageError, match=said):
        CATALOG.select(given)


def test_without_paths_no_pattern_finds_a_folder():
    assert names(CATALOG.select("ann")) != []
    for probe in ("ann", "/home/*", "ann/lease.pdf"):
        with pytest.raises(UsageError, match="There is no source"):
            CATALOG.without_paths.select(probe)


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("Explain @lease.pdf.", [("lease.pdf", "")]),
        ("(@lease.pdf:12), please", [("lease.pdf", "12")]),
        ("@lease.pdf: what is the rent?", [("lease.pdf", "")]),
        ("@lease.pdf:3-5 and @2024/report.md?", [("lease.pdf", "3-5"), ("2024/report.md", "")]),
        ('@"my notes.md":2, @notes.md:"Next steps"', [("my notes.md", "2"), ("notes.md", "Next steps")]),
        ("What does my notes.md say?", [("my notes.md", "")]),
        ("Is Lease.pdf's rent in `notes.md`?", [("lease.pdf", ""), ("notes.md", "")]),
        ("@lease.pdf:2,@notes.md", [("lease.pdf", "2"), ("notes.md", "")]),
        ("看@notes.md中的和@lease.pdf:12页", [("notes.md", ""), ("lease.pdf", "12")]),
        ("请总结lease.pdf的内容", [("lease.pdf", "")]),
        ("@https://example.test/docs/intro", [("https://example.test/docs/intro", "")]),
        ("Write to ann@lease.pdf or use @property in release.pdf, lease.pdf.bak and old/lease.pdf", []),
    ],
)
def test_mentions(message, found):
    assert [(one.sources[0].name, one.part) for one in find_mentions(message, CATALOG) if one.sources] == found
