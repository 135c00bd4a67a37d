import pytest

from tests.support.pdfs import make_pdf
from tests.support.site import Resource, Site
from tests.support.youtube import ADDRESS, VIDEO, fake_youtube


@pytest.fixture
def site():
    site = Site(
        {
            "/": "<main><h1>Harbour</h1>Boats moor here.</main><a href='fees#a'>Fees</a><a href='t.pdf'>Tides</a>",
            "/fees": "<main><h1>Fees</h1><p>A berth costs nine crowns.</p></main>",
            "/t.pdf": Resource(make_pdf(["Cover", "High tide is at six."]), "application/pdf"),
        }
    )
    yield site
    site.close()


def test_a_site_is_crawled_cited_by_address_and_not_embedded_twice(open_chat, site, provider):
    chat = open_chat()
    assert "3 sources added" in chat(f"/url {site.url} main 20 0")
    provider.embeddings.clear()
    assert "3 sources unchanged" in chat(f"/url {site.url} main 20 0")
    assert provider.embeddings == []
    assert f"{site.url}/fees, Fees (score" in chat("/search berth")
    assert f"{site.url}/t.pdf, page 2 (score" in chat("/search tide")
    assert "Removed" in chat(f"/remove {site.url}/fees")


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize(("status", "is_gone"), [(404, True), (410, True), (403, False), (503, False)])
def test_a_page_that_is_gone_is_removed(open_chat, site, status, is_gone, is_linked):
    chat = open_chat()
    chat(f"/url {site.url} main 20 0")
    site.pages["/fees"] = Resource(status=status)
    if not is_linked:
        site.pages["/"] = "<main>Boats moor here.</main>"
    assert (f"Removed {site.url}/fees from the store" in chat(f"/url {site.url} main 20 0")) == is_gone
    assert ("nine crowns" in chat("/search berth")) != is_gone
    assert "t.pdf" in chat("/sources")


def test_a_single_page_that_is_gone_is_removed(bot, site):
    bot.add(f"{site.url}/fees")
    del site.pages["/fees"]
    assert bot.add(f"{site.url}/fees").removed == [f"{site.url}/fees"]


def test_a_page_is_one_source_under_any_spelling(open_chat, site):
    site.pages["/index.html"] = site.pages["/"]
    chat = open_chat()
    chat(f"/url {site.url} main 20 0")
    assert "added" not in chat(f"/url {site.url}/index.html main 20 0")
    assert len(chat("/sources").splitlines()) == 1 + 3


def test_bad_crawls_say_why(open_chat, site):
    chat = open_chat()
    assert "#nothing" in chat(f"/url {site.url} #nothing")
    assert "MAX_LINKS cannot be 'many'" in chat(f"/url {site.url} body many")
    assert "Lower MIN_CHARS" in chat(f"/url {site.url}")
    assert "no sources yet" in chat("/sources")


def test_add_takes_that_page_only(bot, site):
    assert bot.add(site.url).added == [f"{site.url}/"]
    assert sorted(site.requests) == ["/", "/robots.txt"]


def test_a_video_is_one_source_under_any_link(open_chat, bot):
    chat = open_chat()
    with fake_youtube() as youtube:
        youtube.add_captions([(93, "Feather the oars.")])
        assert "1 source added" in chat(f"/yt {VIDEO}")
        assert bot.add(f"youtu.be/{VIDEO}?t=5").unchanged == [ADDRESS]
    assert f"\n{ADDRESS}&t=93s (score" in "\n" + chat("/search oars")
    assert "not a YouTube video" in chat("/yt nonsense")
