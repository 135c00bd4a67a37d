"""The HTTP session that youtube-transcript-api is given."""

from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from memorybot import network
from memorybot.errors import SourceError
from memorybot.text import one_line


class Session(requests.Session):
    """Adds a timeout, and keeps the video's title. The library sets none, and discards the title."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        network.check_proxies(SourceError)
        self.mount("https://", _Adapter())
        self.title = ""
        self._timeout = timeout

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        response = super().request(*arguments, **{**options, "timeout": self._timeout})
        if response.ok and urlsplit(response.url).path.endswith("/player"):
            self.title = one_line(response.json().get("videoDetails", {}).get("title", ""))
        return response


class _Adapter(HTTPAdapter):
    """Trusts the system's certificates too, and lets a SOCKS proxy look up names, as the other clients do."""

    def __init__(self) -> None:
        super().__init__()
        self._context = network.ssl_context(SourceError)

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._context}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy.replace("socks5://", "socks5h://", 1), **options)
