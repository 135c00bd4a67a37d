"""Crawls a site from one page. Replies are handled in request order, so timing never changes the result."""

import math
import time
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
from memorybot.ingest.throttle import Throttle
from memorybot.network import is_private
from memorybot.text import count
from memorybot.types import Fetched

REQUESTS_AT_ONCE = 4
REQUESTS_PER_PAGE = 5  # dead links, redirects and short pages must not make a crawl endless
SPARE_REQUESTS = 20
_MAX_REDIRECTS = 10
_GONE_STATUSES = (404, 410)
_LOOKAHEAD_PAGES = 4  # a page is buffered until this many more are read, to tell which of its text is navigation


@dataclass(frozen=True)
class Skipped:
    """A page that was not added, and why."""

    address: str
    error: SourceError
    is_failure: bool  # false for what any crawl meets, such as a short page or a dead link


@dataclass(frozen=True)
class Gone:
    """An address for which the server answered 404 or 410."""

    address: str


class _RoutineSkipError(SourceError):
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
    """Yield the pages of a site. With `max_pages=1, min_characters=0`, yield that page only.

    The site's `known` pages, from earlier crawls, are then checked for having been deleted.
    Raises SourceError if the first page cannot be used, or the selector matches nothing on any page.
    """
    start = web.parse_address(url)
    check_selector(selector)
    with closing(web.Client(start, limits)) as client:
        yield from _Crawler(client, web.resolve(start) or start, selector, max_pages, min_characters).run(known)


class _Crawler:
    """The state of one breadth-first crawl. Links under the start page's folder ("near") come first."""

    def __init__(
        self, client: web.Client, start: httpx.URL, selector: str, max_pages: int, min_characters: int
    ) -> None:
        self._client = client
        self._start = start
        self._selector = selector
        self._max_pages = max_pages
        self._min_characters = min_characters
        self._requests_left = REQUESTS_PER_PAGE * max_pages + SPARE_REQUESTS
        self._throttle = Throttle()
        self._robots: dict[httpx.URL, Robots] = {}
        self._seen = {web.identity(start)}
        self._requested: set[httpx.URL] = set()
        self._text_hashes: set[int] = set()
        self._near_links: deque[httpx.URL] = deque()  # under the start's folder
        self._far_links: deque[httpx.URL] = deque()
        self._in_flight: deque[web.Request] = deque()
        self._buffered: deque[Page] = deque()
        self._navigation = Navigation()
        self._selector_matches: set[bool | None] = set()
        self._done = 0

    def run(self, known: Sequence[httpx.URL]) -> _Steps[None]:
        yield self._progress()
        yield from self._check_robots(self._start)
        first = yield from self._load((yield from self._request(self._start)), may_leave_site=True)
        assert first  # None is for a redirect to a page already seen
        self._start = first.url
        if self._max_pages == 1 and self._min_characters == 0:
            yield self._finish(first)
            return
        yield from self._accept(first)
        while self._done < self._max_pages:
            if len(self._buffered) <= _LOOKAHEAD_PAGES:
                yield from self._send_requests()
            if self._in_flight and len(self._buffered) <= _LOOKAHEAD_PAGES:
                yield from self._receive(self._in_flight.popleft())
            elif self._buffered:
                yield self._finish_or_skip(self._buffered.popleft())
            else:
                break
        if False in self._selector_matches and True not in self._selector_matches:
            raise self._no_match("on any page that was read")
        yield from self._check_known_pages(known)

    def _check_known_pages(self, known: Sequence[httpx.URL]) -> _Steps[None]:
        """Yield Gone for known pages that were deleted. These mostly lose their links, so the crawl misses them."""
        on_site = [url for url in known if web.site_of(url) == web.site_of(self._start)]
        for url in sorted(on_site, key=self._is_near, reverse=True):
            if url not in self._requested and self._may_request():
                with suppress(SourceError):  # any other trouble leaves the page as it is
                    yield from self._check_robots(url)
                    reply = yield from self._wait((yield from self._request(url)))
                    if reply.status in _GONE_STATUSES:
                        yield Gone(str(url))
                yield self._progress()

    def _send_requests(self) -> _Steps[None]:
        """Start requests for queued links, up to the limits on concurrency, pages and requests."""
        wanted = min(REQUESTS_AT_ONCE, self._max_pages - self._done - len(self._buffered))
        while self._may_request() and len(self._in_flight) < (min(wanted, 1) if self._throttle.is_slowed else wanted):
            # A near page that is still under way may link to more near ones.
            may_go_far = not any(self._is_near(request.url) for request in self._in_flight)
            if not self._near_links and not (self._far_links and may_go_far):
                return
            url = (self._near_links or self._far_links).popleft()
            try:
                _check_format(url)
                yield from self._check_robots(url)
                self._in_flight.append((yield from self._request(url)))
            except SourceError as error:
                yield _skipped(url, error)

    def _receive(self, request: web.Request) -> _Steps[None]:
        try:
            if page := (yield from self._load(request)):
                yield from self._accept(page)
        except SourceError as error:
            yield _skipped(request.url, error)
        yield self._progress()

    def _load(self, request: web.Request, may_leave_site: bool = False) -> _Steps[Page | None]:
        """Follow redirects and parse the page. Returns None if they lead to an address that was already seen."""
        chain = {web.identity(request.url)}
        addresses = []
        for _ in range(_MAX_REDIRECTS + 1):
            reply = yield from self._wait(request)
            addresses.append(str(request.url))
            if reply.status in _GONE_STATUSES:
                yield from map(Gone, addresses)
            if not reply.location:
                _check_reply(reply)
                return read_page(request.url, reply, self._selector, self._client.limits)
            target = web.resolve(request.url, reply.location)
            if not target or not (may_leave_site or web.site_of(target) == web.site_of(self._start)):
                raise _RoutineSkipError("It redirects to another site.", "Add that address on its own.")
            identity = web.identity(target)
            if identity in self._seen and identity not in chain:
                return None
            chain.add(identity)
            self._seen.add(identity)
            yield from self._check_robots(target)
            request = yield from self._request(target, request.seconds - reply.seconds)
        raise _RoutineSkipError("It redirects without end.", "Check it in a browser.")

    def _accept(self, page: Page) -> _Steps[None]:
        """Queue a page's new links, and buffer the page unless it is a duplicate or the selector misses it."""
        for link in page.links:
            if web.site_of(link) == web.site_of(self._start) and (identity := web.identity(link)) not in self._seen:
                self._seen.add(identity)
                (self._near_links if self._is_near(link) else self._far_links).append(link)
        self._selector_matches.add(page.has_match)
        text = hash((page.sections, *(block.text for block in page.blocks)))
        if page.has_match is False:
            yield _skipped(page.url, self._no_match("on it"))
        elif text not in self._text_hashes:  # else it is a known page under another address
            self._text_hashes.add(text)
            self._navigation.count(page.blocks)
            self._buffered.append(page)

    def _finish_or_skip(self, page: Page) -> Fetched | Skipped:
        try:
            return self._finish(page)
        except SourceError as error:
            return _skipped(page.url, error)

    def _finish(self, page: Page) -> Fetched:
        """Strip a page's navigation and count it as done. Raises SourceError if too little text is left."""
        if page.has_match is False:
            raise self._no_match("on it")
        blocks = self._navigation.strip(page.blocks)
        sections = page.sections or tuple(html.sections(blocks))
        size = sum(len(section.text.strip()) for section in sections)
        if not size:
            raise _RoutineSkipError(
                "It has no text.", "If it needs JavaScript, save it from a browser and add the file."
            )
        if size < self._min_characters:
            raise _RoutineSkipError(f"It has only {count(size, 'character')} of text.", "Lower MIN_CHARS to keep it.")
        self._navigation.mark_kept(blocks)
        self._done += 1
        return Fetched(str(page.url), page.title, sections)

    def _check_robots(self, url: httpx.URL) -> _Steps[None]:
        """Raise SourceError if robots.txt forbids the address. Each origin's file is fetched once."""
        address = url.join("/robots.txt")
        if address not in self._robots:
            self._robots[address] = yield from self._load_robots(address)
        if not self._robots[address].allows(url.raw_path.decode()):
            raise _RoutineSkipError("The site's robots.txt forbids it.", "Save it from a browser, and add the file.")

    def _load_robots(self, url: httpx.URL) -> _Steps[Robots]:
        """Follow redirects also to other sites, as RFC 9309 asks, but never from the internet to a private address."""
        for _ in range(_MAX_REDIRECTS + 1):
            reply = yield from self._wait((yield from self._request(url, as_text=True)))
            if reply.status >= 500:  # there may be rules, and the standard says to assume the strictest
                raise SourceError(f"The site's robots.txt answered with status {reply.status}.", "Try again later.")
            target = web.resolve(url, reply.location) if reply.location else None
            if not target or (is_private(target.host) and not is_private(url.host)):
                return Robots(reply.data.decode("utf-8-sig", "replace"))
            url = target
        return Robots()

    def _may_request(self) -> bool:
        self._note_refusals()
        return self._requests_left > 0 and not self._throttle.has_stopped

    def _note_refusals(self) -> None:
        for reply in filter(None, map(web.Request.peek, self._in_flight)):
            self._throttle.note(reply)

    def _request(self, url: httpx.URL, seconds: float | None = None, as_text: bool = False) -> _Steps[web.Request]:
        """Start a request, once the pause that the site asked for is over."""
        self._note_refusals()
        while pause := self._throttle.seconds_left:
            yield self._progress(f"Waiting {count(math.ceil(pause), 'second')} for")
            time.sleep(min(pause, 0.2))
            self._note_refusals()
        self._requests_left -= 1
        self._requested.add(url)
        seconds = self._client.limits.max_page_seconds if seconds is None else seconds
        return web.Request(self._client, url, seconds, as_text)

    def _wait(self, request: web.Request) -> _Steps[web.Reply]:
        """Wait for the reply, and ask again if the site is busy."""
        attempt = 1
        while True:
            while not (reply := request.wait(0.2)):
                yield self._progress()  # each event is a chance for the caller to stop
            if not self._throttle.should_retry(reply, attempt):
                return reply
            attempt += 1
            self._requests_left += 1  # a retry is not counted
            request = yield from self._request(request.url, request.seconds, request.as_text)

    def _is_near(self, url: httpx.URL) -> bool:
        """Whether the address is under the start page's folder."""
        folder, _, name = self._start.path.rpartition("/")
        # A last part such as /docs, with no suffix, is most likely a folder itself.
        return url.path.startswith(f"{folder}/{name}/" if name and "." not in name else f"{folder}/")

    def _progress(self, doing: str = "Reading") -> Progress:
        return Progress(f"{doing} {self._start.host}", self._done + len(self._buffered), self._max_pages, "pages")

    def _no_match(self, where: str) -> SourceError:
        return _RoutineSkipError(f'The selector "{self._selector}" matches nothing {where}.', "Try body, or main.")


def _check_format(url: httpx.URL) -> None:
    """Refuse a picture or an archive by its suffix, which saves the request."""
    if readers.is_picture(url.path):
        raise _RoutineSkipError("memorybot does not read pictures from the web.", "Save it, and add the file.")
    if readers.is_container(url.path):
        raise _RoutineSkipError("memorybot does not read archives or mail from the web.", "Save it, and add the file.")
    try:
        readers.check_format(url.path)
    except SourceError as error:
        raise _RoutineSkipError(error.message, error.hint) from error


def _check_reply(reply: web.Reply) -> None:
    """Raise SourceError for an error status, or a media type that has no reader."""
    if reply.status not in range(200, 300):
        if reply.status >= 500:
            raise SourceError(f"The server answered {reply.status_text}.", "Try again later.")
        raise _RoutineSkipError(f"The server answered {reply.status_text}.", "Check the address in a browser.")
    if not reply.suffix:
        raise _RoutineSkipError(
            f"memorybot does not read {reply.media_type} from the web.", "Download it, and add that."
        )


def _skipped(url: httpx.URL, error: SourceError) -> Skipped:
    return Skipped(str(url), error, is_failure=not isinstance(error, _RoutineSkipError))
