import re

from tests.support.chat import import_history
from tests.support.documents import lease, page
from tests.support.provider import Reply


def test_lookups_and_pointing_work_on_the_servers(backend, open_chat, provider, home):
    lease(home), lease(home, pages=2, name="old/lease.pdf")
    chat = open_chat()
    import_history(chat.bot, [("2024-03-01", ["The rent rose.", "Oh."]), ("2024-04-01", ["The rent fell.", "Good."])])
    calls = [
        ("read", {"source": "docs/lease.pdf", "part": "11-12"}),
        ("search", {"query": "topic2x1", "source": "old"}),
        ("search", {"query": "covers topic1x2", "exact": True}),
        ("list_sources", {}),
        ("recall", {"query": "rent", "until": "2024-03-31"}),
        ("recall", {"since": "2024-04-01"}),
    ]
    provider.say(Reply("", "tool_calls", calls=calls), "So it is [1].", "Yes.")
    chat("/cc 1", "/mc 1", "What is on @docs/lease.pdf:7?")
    read, found, exact, listed, recalled, period = provider.results()
    assert page(7) in provider.prompt(0)
    assert page(12) in read
    assert set(re.findall(r"\] (\S+), page", found)) == {"old/lease.pdf"}
    assert "occurs 2 times in 2 sources" in exact
    assert "docs/lease.pdf: pdf, 12 pages" in listed
    assert ("rose" in provider.prompt(0) + recalled, "fell" in recalled) == (True, False)
    assert ("fell" in period, "rose" in period) == (True, False)
    assert page(8) in chat("/open 1")
    chat("Really?")
    assert "Your last answer used (docs/lease.pdf, page 7)" in provider.prompt()
