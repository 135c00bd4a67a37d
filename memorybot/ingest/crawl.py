"""Walks a site from one page. Replies are taken in the order of the requests, so timing never changes the result."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.events import Progress
from memorybot.ingest import readers, web
from memorybot.ingest.navigation import Navigation
from memorybot.ingest.page import Page, check_selector, read_page
from memorybot.ingest.readers import html
from memorybot.ingest.robots import Robots
from memorybot.text import count
from memorybot.types import Fetched

REQUESTS_AT_ONCE = 4
REQUESTS_PER_PAGE = 5  # dead links, redirects and short pages must not make a crawl endless
SPARE_REQUESTS = 20
_MOST_REDIRECTS = 10
_GONE_STATUSES = (404, 410)
_PAGES_AHEAD = 4  # a page waits for this many more, which show what in it is navigation


@dataclass(frozen=True)
class Skipped:
    address: str
    error: SourceError
    is_failure: bool  # false for what any crawl meets, such as a short page or a dead link


@dataclass(frozen=True)
class Gone:
    """The server says that there is no page at this address."""

    address: str


class _RoutineError(SourceError):
    """A reason to skip a page that is no failure of the crawl."""


T = TypeVar("T")
_Steps = Generator[Fetched | Skipped | Gone | Progress, None, T]


def crawl(
    url: str,
    selector: str = "body",
    max_pages: int = 20,
    min_characters: int = 200,
    known: Sequence[httpx.URL] = (),
    limits: Limits = DEFAULT_LIMITS,
) -> _Steps[None]:
    """The pages of a site. With `max_pages=1, min_characters=0`, that page only.

    The site's `known` pages, from earlier crawls, are then checked for being gone.
    Raises SourceError if the first page cannot be used, or the selector matches nothing on any page.
    """
    start = web.parse_address(url)
    check_selector(selector)
    with closing(web.Browser(start, limits)) as browser:
        yield from _Crawl(browser, web.resolve(start) or start, selector, max_pages, min_characters).run(known)


class _Crawl:
    def __init__(self, browser: web.Browser, start: httpx.URL, selector: str, max_pages: int, least: int) -> None:
        self._browser = browser
        self._start = start
        self._selector = selector
        self._max_pages = max_pages
        self._min_characters = least
        self._requests_left = REQUESTS_PER_PAGE * max_pages + SPARE_REQUESTS
        self._robots: dict[httpx.URL, Robots] = {}
        self._seen = {web.identity(start)}
        self._requested: set[httpx.URL] = set()
        self._texts: set[int] = set()
        self._near: deque[httpx.URL] = deque()  # under the start's folder
        self._far: deque[httpx.URL] = deque()
        self._under_way: deque[web.Request] = deque()
        self._held: deque[Page] = deque()
        self._navigation = Navigation()
        self._matches: set[bool | None] = set()
        self._done = 0

    def run(self, known: Sequence[httpx.URL]) -> _Steps[None]:
        yield self._progress()
        yield from self._check_robots(self._start)
        first = yield from self._load(self._request(self._start), may_leave_site=True)
        assert first  # no page came before it
        self._start = first.url
        if self._max_pages == 1 and self._min_characters == 0:
            yield self._finish(first)
            return
        yield from self._take(first)
        while self._done < self._max_pages:
            if len(self._held) <= _PAGES_AHEAD:
                yield from self._send_requests()
            if self._under_way and len(self._held) <= _PAGES_AHEAD:
                yield from self._receive(self._under_way.popleft())
            elif self._held:
                yield self._release(self._held.popleft())
            else:
                break
        if False in self._matches and True not in self._matches:
            raise self._no_match("on any page that was read")
        yield from self._look_for_gone(known)

    def _look_for_gone(self, known: Sequence[httpx.URL]) -> _Steps[None]:
        """A deleted page mostly loses its links too, so the crawl itself does not meet it."""
        on_site = [url for url in known if web.site_of(url) == web.site_of(self._start)]
        for url in sorted(on_site, key=self._is_near, reverse=True):
            if url not in self._requested and self._requests_left > 0:
                with suppress(SourceError):  # any other trouble leaves the page as it is
                    yield from self._check_robots(url)
                    reply = yield from self._wait(self._request(url))
                    if reply.status in _GONE_STATUSES:
                        yield Gone(str(url))
                yield self._progress()

    def _send_requests(self) -> _Steps[None]:
        wanted = min(REQUESTS_AT_ONCE, self._max_pages - self._done - len(self._held))
        while len(self._under_way) < wanted and self._requests_left > 0:
            # A near page that is still under way may link to more near ones.
            may_go_far = not any(self._is_near(request.url) for request in self._under_way)
            if not self._near and not (self._far and may_go_far):
                return
            url = (self._near or self._far).popleft()
            try:
                _check_format(url)
                yield from self._check_robots(url)
                self._under_way.append(self._request(url))
            except SourceError as error:
                yield _skipped(url, error)

    def _receive(self, request: web.Request) -> _Steps[None]:
        try:
            if page := (yield from self._load(request)):
                yield from self._take(page)
        except SourceError as error:
            yield _skipped(request.url, error)
        yield self._progress()

    def _load(self, request: web.Request, may_leave_site: bool = False) -> _Steps[Page | None]:
        """The page at the end of any redirects, or None if another link leads to it."""
        chain = {web.identity(request.url)}
        addresses = []
        for _ in range(_MOST_REDIRECTS + 1):
            reply = yield from self._wait(request)
            addresses.append(str(request.url))
            if reply.status in _GONE_STATUSES:
                yield from map(Gone, addresses)
            if not reply.location:
                _check_reply(reply)
                return read_page(request.url, reply, self._selector)
            target = web.resolve(request.url, reply.location)
            if not target or not (may_leave_site or web.site_of(target) == web.site_of(self._start)):
                raise _RoutineError("It redirects to another site.", "Add that address on its own.")
            identity = web.identity(target)
            if identity in self._seen and identity not in chain:
                return None
            chain.add(identity)
            self._seen.add(identity)
            yield from self._check_robots(target)
            request = self._request(target, request.seconds - reply.seconds)
        raise _RoutineError("It redirects without end.", "Check it in a browser.")

    def _take(self, page: Page) -> _Steps[None]:
        for link in page.links:
            if web.site_of(link) == web.site_of(self._start) and (identity := web.identity(link)) not in self._seen:
                self._seen.add(identity)
                (self._near if self._is_near(link) else self._far).append(link)
        self._matches.add(page.has_match)
        text = hash((page.sections, *(block.text for block in page.blocks)))
        if page.has_match is False:
            yield _skipped(page.url, self._no_match("on it"))
        elif text not in self._texts:  # else it is a known page under another address
            self._texts.add(text)
            self._navigation.notice(page.blocks)
            self._held.append(page)

    def _release(self, page: Page) -> Fetched | Skipped:
        try:
            return self._finish(page)
        except SourceError as error:
            return _skipped(page.url, error)

    def _finish(self, page: Page) -> Fetched:
        if page.has_match is False:
            raise self._no_match("on it")
        blocks = self._navigation.strip(page.blocks)
        sections = page.sections or tuple(html.sections(blocks))
        size = sum(len(section.text.strip()) for section in sections)
        if not size:
            raise _RoutineError("It has no text.", "If it needs JavaScript, save it from a browser and add the file.")
        if size < self._min_characters:
            raise _RoutineError(f"It has only {count(size, 'character')} of text.", "Lower MIN_CHARS to keep it.")
        self._navigation.keep(blocks)
        self._done += 1
        return Fetched(str(page.url), page.title, sections)

    def _check_robots(self, url: httpx.URL) -> _Steps[None]:
        address = url.join("/robots.txt")
        if address not in self._robots:
            self._robots[address] = yield from self._load_robots(address)
        if not self._robots[address].allows(url.raw_path.decode()):
            raise _RoutineError("The site's robots.txt forbids it.", "Save it from a browser, and add the file.")

    def _load_robots(self, url: httpx.URL) -> _Steps[Robots]:
        for _ in range(_MOST_REDIRECTS // 2):
            reply = yield from self._wait(self._request(url))
            if reply.status >= 500:  # there may be rules, and the standard says to assume the strictest
                raise SourceError(f"The site's robots.txt answered with status {reply.status}.", "Try again later.")
            target = web.resolve(url, reply.location) if reply.location else None
            if not target or web.site_of(target) != web.site_of(url):
                return Robots(reply.data.decode("utf-8-sig", "replace"))
            url = target
        return Robots()

    def _request(self, url: httpx.URL, seconds: float | None = None) -> web.Request:
        self._requests_left -= 1
        self._requested.add(url)
        return web.Request(self._browser, url, self._browser.limits.max_page_seconds if seconds is None else seconds)

    def _wait(self, request: web.Request) -> _Steps[web.Reply]:
        while not (reply := request.wait(0.2)):
            yield self._progress()  # each event is a chance for the caller to stop
        return reply

    def _is_near(self, url: httpx.URL) -> bool:
        folder, _, name = self._start.path.rpartition("/")
        # A last part such as /docs, with no suffix, is most likely a folder itself.
        return url.path.startswith(f"{folder}/{name}/" if name and "." not in name else f"{folder}/")

    def _progress(self) -> Progress:
        return Progress(f"Reading {self._start.host}", self._done + len(self._held), self._max_pages, "pages")

    def _no_match(self, where: str) -> SourceError:
        return _RoutineError(f'The selector "{self._selector}" matches nothing {where}.', "Try body, or main.")


def _check_format(url: httpx.URL) -> None:
    """Spares the request for a picture or an archive."""
    try:
        readers.check_format(url.path)
    except SourceError as error:
        raise _RoutineError(error.message, error.hint) from error


def _check_reply(reply: web.Reply) -> None:
    if reply.status not in range(200, 300):
        status = f"{reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
        if reply.status >= 500 or reply.status == 429:
            raise SourceError(f"The server answered {status}.", "Try again later.")
        raise _RoutineError(f"The server answered {status}.", "Check the address in a browser.")
    if not reply.suffix:
        raise _RoutineError(f"memorybot does not read {reply.media_type} from the web.", "Download it, and add that.")


def _skipped(url: httpx.URL, error: SourceError) -> Skipped:
    return Skipped(str(url), error, is_failure=not isinstance(error, _RoutineError))
