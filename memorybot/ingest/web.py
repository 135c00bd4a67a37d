"""Parses web addresses, and makes single HTTP requests within the limits on time and size."""

import re
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from pathlib import PurePosixPath
from urllib.parse import unquote

import httpx
from socksio import SOCKSError

from memorybot import network
from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.limits import check_size
from memorybot.ingest.robots import AGENT
from memorybot.text import one_line

_SUFFIX_OF_TYPE = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "text/plain": ".txt",
}
_UNKNOWN_TYPES = ("", "application/octet-stream", "binary/octet-stream")
_HEADERS = {"User-Agent": AGENT, "Accept-Encoding": "gzip"}
_CHECK_ADDRESS = "Check the address and your connection."


@dataclass(frozen=True)
class Reply:
    """An HTTP response. Its body is read only if it is a success, in a format that has a reader."""

    status: int
    location: str  # where it redirects to, if it does
    media_type: str
    suffix: str  # the format to read it as; empty for one that we do not read
    charset: str | None
    data: bytes
    seconds: float
    received: float = 0  # on the monotonic clock
    retry_after: float | None = None  # in seconds

    @property
    def status_text(self) -> str:
        return f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()

    @property
    def is_busy(self) -> bool:
        """Whether the server asks for the same request later."""
        return self.status == 429 or (self.status == 503 and self.retry_after is not None)


def parse_address(text: str) -> httpx.URL:
    """Parse an address that a user typed. The scheme defaults to https."""
    text = text.strip()
    try:
        url = httpx.URL(text if re.match(r"[\w+.-]+://", text) else f"https://{text}")
        if _is_web_address(url):
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise SourceError("It is not a web address.", "Give one like https://example.com/docs/.")


def resolve(base: httpx.URL, link: str = "") -> httpx.URL | None:
    """Resolve a link to an absolute address without fragment or password, or None if it is not HTTP(S)."""
    try:
        url = base.join(re.sub(r"[\t\r\n]", "", link.strip()))
        url = url.copy_with(fragment=None, userinfo=b"", raw_path=url.raw_path)
        return url if _is_web_address(url) else None
    except (httpx.InvalidURL, ValueError):
        return None


def site_of(url: httpx.URL) -> tuple[str, int | None]:
    """Return the host and port that identify a site. A leading `www.` makes no difference."""
    return url.host.removeprefix("www."), url.port


def identity(url: httpx.URL) -> str:
    """Return a key that is equal for all spellings of a page's address, such as with index.html or utm_ tags."""
    path = re.sub(r"/index\.html?$", "/", url.path)
    query = [part for part in url.query.decode().split("&") if part and not part.startswith("utm_")]
    return f"{site_of(url)}{path}?{unquote('&'.join(query))}"


def _is_web_address(url: httpx.URL) -> bool:
    valid_host = bool(url.host) and "%" not in url.host
    return url.scheme in ("http", "https") and valid_host and (url.port or 0) in range(65_536)


class Client:
    """An HTTP client that follows no redirects, and sends the start address's password only to that site."""

    def __init__(self, start: httpx.URL, limits: Limits) -> None:
        self.limits = limits
        self._start = start
        self._clients: dict[tuple[bool, str], httpx.Client] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for client in self._clients.values():
                client.close()

    def get(self, url: httpx.URL, seconds: float, as_text: bool = False) -> Reply:
        """Fetch an address. Raises SourceError if that fails, takes too long or brings too much.

        With `as_text`, the body is read whatever its media type.
        """
        began, start = time.monotonic(), self._start
        trusted = start.userinfo and site_of(url) == site_of(start) and url.scheme in (start.scheme, "https")
        auth = (start.username, start.password) if trusted else None
        try:
            with self._client_for(url).stream("GET", url, auth=auth, timeout=max(seconds, 0.001)) as response:
                media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
                suffix = ".txt" if as_text else _suffix(url, media_type)
                data = self._body(response, began + seconds) if response.is_success and suffix else b""
        except httpx.TimeoutException as error:
            raise _too_slow(self.limits) from error
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, UnicodeError) as error:
            is_unconnected = isinstance(error, httpx.ConnectError | httpx.ProxyError | SOCKSError)
            if is_unconnected and (known := network.connection_error(error, str(url), SourceError)):
                raise known from None
            cause = one_line(str(error) or type(error).__name__, 100)
            raise SourceError(f"It could not be fetched ({cause}).", _CHECK_ADDRESS) from error
        location = response.headers["location"] if response.has_redirect_location else ""
        now, charset, retry_after = time.monotonic(), response.charset_encoding, _retry_after(response.headers)
        return Reply(response.status_code, location, media_type, suffix, charset, data, now - began, now, retry_after)

    def _client_for(self, url: httpx.URL) -> httpx.Client:
        """A redirect can lead to this machine or away from it, and only one of the two takes the proxy."""
        route = network.is_this_machine(url.host), url.scheme
        with self._lock:
            if self._is_closed:
                raise _too_slow(self.limits)
            if route not in self._clients:
                self._clients[route] = network.make_client(httpx.Client, str(url), SourceError, headers=_HEADERS)
            return self._clients[route]

    def _body(self, response: httpx.Response, deadline: float) -> bytes:
        # httpx unpacks each chunk whole, which only a single round of gzip or deflate keeps within bounds.
        encodings = [name.strip().lower() for name in response.headers.get("content-encoding", "").split(",")]
        if len(encodings) > 1 or encodings[0] in ("br", "zstd"):
            raise SourceError("It is compressed in a way that was not asked for.", "Save the page, and add the file.")
        body = bytearray()
        for chunk in response.iter_bytes():
            check_size(len(body) + len(chunk), self.limits.max_page_mb, "a web page", "MAX_PAGE_MB")
            if time.monotonic() > deadline or self._is_closed:
                raise _too_slow(self.limits)
            body += chunk
        return bytes(body)


class Request:
    """A request that runs in a daemon thread, so that neither the time limit nor Ctrl-C waits for a server."""

    def __init__(self, client: Client, url: httpx.URL, seconds: float, as_text: bool = False) -> None:
        self.url = url
        self.seconds = seconds
        self.as_text = as_text
        self._limits = client.limits
        self._deadline = time.monotonic() + seconds
        self._reply: Future[Reply] = Future()
        threading.Thread(target=self._run, args=(client,), daemon=True).start()

    def peek(self) -> Reply | None:
        """The reply, if it has come."""
        return self._reply.result() if self._reply.done() and not self._reply.exception() else None

    def wait(self, seconds: float) -> Reply | None:
        """Wait up to `seconds` for the reply, else return None. Raises SourceError once the deadline has passed."""
        if wait([self._reply], seconds).done:
            return self._reply.result()
        if time.monotonic() > self._deadline:
            raise _too_slow(self._limits)
        return None

    def _run(self, client: Client) -> None:
        try:
            self._reply.set_result(client.get(self.url, self.seconds, self.as_text))
        except Exception as error:
            self._reply.set_exception(error)


def _suffix(url: httpx.URL, media_type: str) -> str:
    """Choose the format to read a reply as. For a generic media type, the address's own suffix decides."""
    named = PurePosixPath(url.path).suffix.lower()
    if media_type in (*_UNKNOWN_TYPES, "text/plain") and named in (".pdf", ".md", ".txt"):
        return named
    return _SUFFIX_OF_TYPE.get(media_type or "text/html", "")


def _retry_after(headers: httpx.Headers) -> float | None:
    """Read Retry-After, which is seconds or a date. A date counts from the server's own clock."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return float(value)
    then = _timestamp(value)
    return None if then is None else max(then - (_timestamp(headers.get("date", "")) or time.time()), 0)


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _too_slow(limits: Limits) -> SourceError:
    return SourceError(
        f"It took over {limits.max_page_seconds} seconds to load.", "Try again later, or raise MAX_PAGE_SECONDS."
    )
