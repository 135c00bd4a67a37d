import gzip
import threading
import time
import tracemalloc
from contextlib import closing
from email.utils import formatdate
from urllib.parse import urlsplit

import pytest

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.crawl import REQUESTS_PER_PAGE, SPARE_REQUESTS, Skipped, crawl
from memorybot.ingest.page import MAIN_TEXT
from memorybot.ingest.robots import Robots
from memorybot.ingest.web import parse_address
from memorybot.types import Fetched
from tests.support.network import Proxy, clear_network_settings
from tests.support.pdfs import make_pdf
from tests.support.site import Resource, Site, redirect


@pytest.fixture
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture
def other():
    site = Site({"/": "Elsewhere"})
    yield site
    site.close()


def page(text, *links):
    return f"<p>{text}</p><nav>" + "".join(f'<a href="{link}">link</a>' for link in links) + "</nav>"


def visit(site, path="/", min_characters=1, **options):
    """Each page's text, and for each skipped one its cause and whether that is a failure, by path."""
    pages, skipped = {}, {}
    for event in crawl(site.url + path, min_characters=min_characters, **options):
        if isinstance(event, Fetched):
            assert event.address.removeprefix(site.url) not in pages
            pages[event.address.removeprefix(site.url)] = "\n\n".join(section.text for section in event.sections)
        elif isinstance(event, Skipped):
            skipped[event.address.removeprefix(site.url)] = (event.error.message, event.is_failure)
    return pages, skipped


def test_each_page_once_in_link_order(site):
    site.pages = {
        "/": page("Home", "a#x", "a#y", "a?utm_source=x", "index.html", "old", "b", "copy", "mailto:a", "http://["),
        "/a": Resource(page("A", "/"), delay=0.3),
        "/old": redirect("/a#z"),
        "/b": redirect("/b/"),
        "/b/": page("B"),
        "/copy": page("B"),
    }
    pages, skipped = visit(site)
    assert (list(pages.items()), skipped) == ([("/", "Home"), ("/a", "A"), ("/b/", "B")], {})
    assert sorted(site.requests) == ["/", "/a", "/b", "/b/", "/copy", "/old", "/robots.txt"]
    assert {headers["User-Agent"] for headers in site.headers} == {"memorybot"}


def test_other_sites_are_never_requested(site, other):
    site.pages = {"/": page("Home", other.url, "out"), "/out": redirect(other.url)}
    assert visit(site) == ({"/": "Home"}, {"/out": ("It redirects to another site.", False)})
    assert other.requests == []


def test_the_first_redirect_defines_the_site_and_gets_no_password(site, other):
    site.pages = {"/": redirect(other.url)}
    other.pages = {"/": page("Moved", "a", f"{site.url}/back"), "/a": page("A")}
    events = crawl(site.url.replace("//", "//ann:secret@") + "#top", min_characters=1)
    assert [event.address for event in events if isinstance(event, Fetched)] == [f"{other.url}/", f"{other.url}/a"]
    assert [headers["Authorization"] for headers in site.headers] == ["Basic YW5uOnNlY3JldA=="] * 2
    assert [headers["Authorization"] for headers in other.headers] == [None] * 3


def test_the_start_folder_comes_first_and_base_is_honoured(site):
    site.pages = {
        "/docs/": page("Docs", "/blog", "/shop", "a"),
        "/docs/a": '<base href="/docs/deep/">' + page("A", "b"),
        "/docs/deep/b": page("B"),
        "/blog": page("Blog"),
    }
    assert list(visit(site, "/docs/", max_pages=4)[0]) == ["/docs/", "/docs/a", "/docs/deep/b", "/blog"]
    assert "/shop" not in site.requests


def test_skipped_pages_name_their_cause(site):
    site.pages = {
        "/robots.txt": Resource("User-agent: *\nDisallow: /private", "text/plain"),
        "/": page("Hi", "dead", "broken", "private", "door", "a.png", "font", "loop", "good"),
        "/broken": Resource("Oops, that went wrong", status=500),
        "/door": redirect("/private/2"),
        "/font": Resource("x", "font/woff"),
        "/loop": redirect("/loop"),
        "/good": page("Long enough"),
    }
    assert visit(site, min_characters=5) == (
        {"/good": "Long enough"},
        {
            "/": ("It has only 2 characters of text.", False),
            "/dead": ("The server answered 404 Not Found.", False),
            "/broken": ("The server answered 500 Internal Server Error.", True),
            "/private": ("The site's robots.txt forbids it.", False),
            "/door": ("The site's robots.txt forbids it.", False),
            "/a.png": ("memorybot does not read pictures from the web.", False),
            "/font": ("memorybot does not read font/woff from the web.", False),
            "/loop": ("It redirects without end.", False),
        },
    )
    assert not any(path.startswith("/private") for path in site.requests)


def test_robots_rules():
    rules = "Disallow: /a\nAllow: /a/open\nDisallow: /*.pdf$ # no\nDisallow: /*?*sort=\nDisallow: /café\nDisallow:"
    robots = Robots(f"User-agent: *\nDisallow: /\n\nUser-agent: MemoryBot\nUser-agent: other\n{rules}")
    paths = ["/", "/a/b", "/a/open/1", "/x/y.pdf", "/y.pdf.html", "/x?a=1&sort=2", "/caf%C3%A9"]
    assert [path for path in paths if robots.allows(path)] == ["/", "/a/open/1", "/y.pdf.html"]


@pytest.mark.parametrize(
    ("agent", "applies"), [("MemoryBot/1.0", True), ("* # all", True), ("memory", False), ("memorybot-news", False)]
)
def test_robots_rules_apply_by_the_whole_name(agent, applies):
    assert Robots(f"User-agent: {agent}\nDisallow: /").allows("/a") != applies


def test_a_robots_rule_sees_a_path_that_starts_with_two_slashes():
    robots = Robots("User-agent: *\nDisallow: //a/")
    assert (robots.allows("//a/b"), robots.allows("/a/b")) == (False, True)


def test_a_robots_rule_with_many_stars_does_not_backtrack():
    robots = Robots("User-agent: *\nDisallow: /" + "*a" * 200 + "*b$")
    assert (robots.allows("/" + "a" * 5_000), robots.allows("/" + "a" * 5_000 + "b")) == (True, False)


def test_robots_rules_are_not_copied_for_each_agent():
    agents = "".join(f"User-agent: bot{number}\n" for number in range(500))
    rules = "".join(f"Disallow: /{number}/\n" for number in range(500))
    tracemalloc.start()
    try:
        assert not Robots(f"{agents}User-agent: *\n{rules}").allows("/499/")
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_repeated_navigation_goes_and_shared_content_stays(site):
    menu = '<div><a href="/">Home</a> | <a href="/a">Apples</a> | <a href="/b">Beans</a></div>'
    for path, name in {"/": "Shop", "/a": "Apple", "/b": "Bean"}.items():
        site.pages[path] = f"{menu}<div><h1>{name}</h1><div>5 euros</div>Buy {name}<p>No refunds</div><div>Ltd</div>"
    assert visit(site)[0] == {
        "/": "Shop\n\n5 euros\n\nBuy Shop\n\nNo refunds\n\nLtd",
        "/a": "Apple\n\n5 euros\n\nBuy Apple\n\nNo refunds",
        "/b": "Bean\n\n5 euros\n\nBuy Bean\n\nNo refunds",
    }


def test_selectors(site):
    site.pages = {"/": page("Home", "a"), "/a": "Out<div class=x>One<div class=x>Two</div></div>out<b class=x>3</b>"}
    assert visit(site, selector=".x") == (
        {"/a": "One\n\nTwo\n\n3"},
        {"/": ('The selector ".x" matches nothing on it.', False)},
    )
    with pytest.raises(SourceError, match="matches nothing on any page"):
        visit(site, selector="main")
    with pytest.raises(SourceError, match="not a CSS selector"):
        visit(site, selector="div[")


def test_other_formats_and_the_http_charset(site):
    site.pages = {
        "/": Resource(page("Да", "a.pdf", "b.md", "c").encode("koi8-r"), "text/html; charset=koi8-r"),
        "/a.pdf": Resource(make_pdf(["Tides turn twice a day."]), "application/octet-stream"),
        "/b.md": Resource("# Notes\n\nText", "text/plain"),
        "/c": Resource("Нет <b>".encode("cp1251"), "text/plain; charset=windows-1251"),
    }
    events = [event for event in crawl(site.url, min_characters=1) if isinstance(event, Fetched)]
    assert [(s.text.strip(), s.headings, s.place) for event in events for s in event.sections] == [
        ("Да", (), ""),
        ("Tides turn twice a day.", (), "page 1"),
        ("# Notes\n\nText", ("Notes",), ""),
        ("Нет <b>", (), ""),
    ]


def test_one_page_only(site):
    site.pages = {"/": page("Hi", "a"), "/empty": page("", "a"), "/a": page("A")}
    assert visit(site, max_pages=1, min_characters=0) == ({"/": "Hi"}, {})
    with pytest.raises(SourceError, match="no text"):
        visit(site, "/empty", max_pages=1, min_characters=0)
    assert site.requests == ["/robots.txt", "/", "/robots.txt", "/empty"]


def test_requests_are_bounded(site):
    site.pages = {"/": page("Home", *range(200))}
    visit(site, max_pages=2)
    assert len(site.requests) == 2 * REQUESTS_PER_PAGE + SPARE_REQUESTS


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({}, "404 Not Found"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt forbids"),
        ({"/robots.txt": Resource(status=503)}, "robots.txt answered with status 503"),
        ({"/": Resource(gzip.compress(b"x" * 20_000), headers={"Content-Encoding": "gzip"})}, "over the limit"),
        ({"/": Resource("not gzip", headers={"Content-Encoding": "gzip"})}, "could not be fetched"),
        ({"/": Resource("x", drip=True)}, "took over 1 second"),
        ({"/": Resource("x", delay=600)}, "took over 1 second"),
    ],
)
def test_a_first_page_that_cannot_be_used(site, pages, cause):
    site.pages = pages
    with pytest.raises(SourceError, match=cause):
        visit(site, limits=Limits(max_page_mb=0.01, max_page_seconds=1))


def test_addresses():
    assert str(parse_address(" example.com:8443/a ")) == "https://example.com:8443/a"
    for address in ("", "ftp://example.com", "http://", "two words", "http://example.com:port"):
        with pytest.raises(SourceError, match="not a web address"):
            parse_address(address)


def test_closing_does_not_wait_for_a_stalled_server(site):
    site.pages = {"/": page("Home", "a"), "/a": Resource(delay=600)}
    before = set(threading.enumerate())
    events = crawl(site.url, limits=Limits(max_page_seconds=600))
    while "/a" not in site.requests:
        next(events)
    closing = threading.Thread(target=events.close, daemon=True)
    closing.start()
    closing.join(30)
    assert not closing.is_alive()
    assert next(events, None) is None
    assert [thread for thread in set(threading.enumerate()) - before if not thread.daemon] == []  # nor would an exit


def test_main_text_leaves_clutter_out_and_a_selector_rules(site):
    site.pages = {"/": "<main><h1>Hours</h1><p>9 to 5</p></main><footer>Imprint</footer>"}
    assert visit(site, selector=MAIN_TEXT)[0] == {"/": "Hours\n\n9 to 5"}
    assert visit(site, selector="footer")[0] == {"/": "Imprint"}
    assert visit(site, selector="body")[0] == {"/": "Hours\n\n9 to 5\n\nImprint"}


def test_robots_txt_is_followed_to_another_site_and_binds_the_first(site, other):
    site.pages = {"/": page("Home", "open", "private"), "/open": page("Open"), "/robots.txt": redirect("/0")}
    site.pages |= {f"/{hop}": redirect(f"/{hop + 1}") for hop in range(4)} | {"/4": redirect(f"{other.url}/rules")}
    other.pages = {"/rules": Resource("User-agent: *\nDisallow: /private", "application/octet-stream")}
    events = crawl(site.url.replace("//", "//ann:secret@"), min_characters=1)
    assert [event.address for event in events if isinstance(event, Fetched)] == [f"{site.url}/", f"{site.url}/open"]
    assert ("/private" in site.requests, other.requests) == (False, ["/rules"])
    assert other.headers[0]["Authorization"] is None


@pytest.mark.parametrize("target", ["/robots.txt", "file:///robots.txt"])
def test_a_robots_txt_that_leads_nowhere_has_no_rules(site, target):
    site.pages = {"/": page("Home"), "/robots.txt": redirect(target)}
    assert visit(site)[0] == {"/": "Home"}


def test_a_site_elsewhere_cannot_send_the_request_for_robots_txt_to_this_machine(site, other, monkeypatch):
    site.pages = {"/": page("Home"), "/robots.txt": redirect(other.url)}
    clear_network_settings(monkeypatch)
    with closing(Proxy(urlsplit(site.url).port)) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        assert isinstance(list(crawl("http://far.test/", max_pages=1, min_characters=0))[-1], Fetched)
    assert other.requests == []


def busy(retry_after=None, status=429):
    return Resource(status=status, headers={} if retry_after is None else {"Retry-After": retry_after})


def test_the_whole_crawl_waits_as_long_as_the_site_asks(site):
    site.pages = {"/": page("Home", *range(8)), **{f"/{n}": Resource(page(f"Page {n}"), delay=0.1) for n in range(8)}}
    site.pages["/1"] = [busy("1"), page("Page 1")]
    pages, skipped = visit(site, limits=Limits(max_page_seconds=1))
    assert (list(pages), skipped) == (["/", *(f"/{n}" for n in range(8))], {})
    assert min(site.times[6:]) >= site.times[site.requests.index("/1")] + 1  # four were under way by then


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("memorybot.ingest.throttle.FIRST_PAUSE_SECONDS", 0.01)


@pytest.mark.parametrize("path", ["/robots.txt", "/"])
@pytest.mark.parametrize("reply", [busy(), busy("soon"), busy("Sun, 06 Nov 1994 08:49:37 GMT"), busy("0", 503)])
def test_a_busy_site_is_asked_again(site, short_pauses, path, reply):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /a", "/": page("Home", "a")}
    site.pages[path] = [reply, reply, site.pages[path]]
    assert visit(site) == ({"/": "Home"}, {"/a": ("The site's robots.txt forbids it.", False)})


def test_a_robots_txt_that_stays_busy_allows_nothing(site, short_pauses):
    site.pages = {"/robots.txt": busy(), "/": page("Home")}
    with pytest.raises(SourceError, match="429"):
        visit(site)
    assert set(site.requests) == {"/robots.txt"}


def test_one_page_that_stays_busy_is_skipped_and_two_in_a_row_end_the_crawl(site, short_pauses):
    site.pages = {"/": page("Home", *range(20)), **{f"/{n}": page("Fine") if n == 1 else busy() for n in range(20)}}
    pages, skipped = visit(site)
    assert (list(pages), list(skipped)) == (["/", "/1"], ["/0", "/2", "/3"])
    assert skipped["/3"] == ("The server answered 429 Too Many Requests again and again, so the crawl stopped.", True)
    assert "/5" not in site.requests


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_wait_ends_the_crawl_and_keeps_what_was_read(site, as_date):
    when = formatdate(time.time() + 3_590, usegmt=True) if as_date else "3600"
    site.pages = {"/": page("Home", *range(20)), "/0": busy(when), **{f"/{n}": page(f"Page {n}") for n in range(1, 20)}}
    pages, skipped = visit(site)
    assert ("/" in pages, "/5" in site.requests, site.requests.count("/0")) == (True, False, 1)
    assert "asks for a wait of 60 minutes" in skipped["/0"][0]
