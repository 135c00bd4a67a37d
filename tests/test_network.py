"""Every client, at the wire: which proxy it takes, and which certificates it trusts."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from hashlib import sha1
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from memorybot import Memorybot, MemorybotError
from memorybot.config import Limits
from memorybot.ingest.crawl import crawl
from memorybot.ingest.youtube import fetch_transcript
from memorybot.models.endpoints import Endpoint
from memorybot.models.ollama import installed_models
from memorybot.network import is_this_machine
from memorybot.storage.indexes.elastic import Elastic
from memorybot.tools.todoist import Todoist
from tests.support.chat import write
from tests.support.network import Authority, Proxy, clear_network_settings
from tests.support.provider import KEY
from tests.support.site import Resource, Site
from tests.support.todoist import TOKEN
from tests.support.youtube import VIDEO

VOCABULARY_HOST = "openaipublic.blob.core.windows.net"
HOSTS = {"api.todoist.com", "www.youtube.com", "far.test", VOCABULARY_HOST}
TRACK = {"baseUrl": "https://www.youtube.com/captions", "languageCode": "en", "name": {"runs": [{"text": "en"}]}}
CAPTIONS = {"playerCaptionsTracklistRenderer": {"captionTracks": [TRACK]}}
PAGES = {
    "/": "<p>Herons</p>",
    "/index": Resource('"Herons"'),
    "/api/v1/tasks?limit=200": Resource('{"results": [], "next_cursor": null}'),
    f"/watch?v={VIDEO}": '"INNERTUBE_API_KEY":"k"',
    "/youtubei/v1/player?key=k": json.dumps({"playabilityStatus": {"status": "OK"}, "captions": CAPTIONS}),
    "/captions": '<transcript><text start="0" dur="1">Herons</text></transcript>',
    "/api/tags": '{"models": [{"name": "heron"}]}',
}


@pytest.fixture
def authority(tmp_path, monkeypatch):
    clear_network_settings(monkeypatch)
    return Authority(tmp_path, *HOSTS)


@pytest.fixture
def site():
    with closing(Site(PAGES)) as site:
        yield site


@pytest.fixture
def proxy(authority, site):
    with closing(Proxy(urlsplit(site.url).port, authority.context)) as proxy:
        yield proxy


@pytest.fixture(params=["chat", "page", "youtube", "todoist", "elasticsearch"])
def client(request, proxy, provider, monkeypatch):
    """A call that checks what a server elsewhere sends, and that server's name."""

    def chat():
        proxy.target = urlsplit(provider.url).port
        monkeypatch.setenv("OPENAI_BASE_URL", "https://far.test/v1")
        provider.say("Herons")
        with Memorybot() as bot:
            return bot.ask("Which birds?", docs=False, memory=False, save=False).text == "Herons"

    return {
        "chat": (chat, "far.test"),
        "page": (lambda: "Herons" in page_text("https://far.test/"), "far.test"),
        "youtube": (lambda: fetch_transcript(VIDEO, "en").sections[0].text == "Herons", "www.youtube.com"),
        "todoist": (lambda: Todoist(TOKEN).tasks() == [], "api.todoist.com"),
        "elasticsearch": (lambda: Elastic("https://far.test").request("GET", "/index") == "Herons", "far.test"),
    }[request.param]


def page_text(url):
    return list(crawl(url, max_pages=1, min_characters=0))[-1].sections[0].text


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h", "socks"])
def test_a_client_goes_through_the_proxy_and_trusts_the_system(client, proxy, authority, monkeypatch, scheme):
    authority.install(monkeypatch)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}/")
    call, host = client
    assert call()
    assert set(proxy.asked) == {host}  # by name, since only the proxy may be able to look it up


def test_an_unknown_authority_is_named_and_can_be_set(client, proxy, authority, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    with pytest.raises(MemorybotError, match=r"certificate is not trusted.*(SSL_CERT_FILE|ELASTICSEARCH_CA_FILE)"):
        client[0]()
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
    assert client[0]()


@pytest.fixture
def other_server():
    """The address of a server that speaks another protocol."""

    def serve():
        with suppress(OSError), server.accept()[0] as connection:
            connection.recv(999)
            connection.sendall(b"SSH-2.0-other\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "odd"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(client, other_server, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://ann:secret@{other_server}")
    with pytest.raises(MemorybotError, match="ALL_PROXY") as raised:
        client[0]()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("host", "scheme"), [("127.0.0.1", "http"), ("localhost", "socks5"), ("127.1", "odd")])
def test_nothing_for_this_machine_goes_through_a_proxy(proxy, provider, site, monkeypatch, tmp_path, host, scheme):
    for name in ("HTTP_PROXY", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"{scheme}://{proxy.address}")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url.replace("127.0.0.1", host))
    url = site.url.replace("127.0.0.1", host)
    provider.say("Herons")
    with Memorybot() as bot:
        bot.add(write(tmp_path / "a.txt", "Storks"))
        assert bot.ask("Which birds?").text == "Herons"
    assert "Storks" in str(provider.embedded)
    assert page_text(url) == Elastic(url).request("GET", "/index") == "Herons"
    assert installed_models(Endpoint("ollama", f"{url}/v1", "", Limits())) == ["heron"]
    assert proxy.asked == []


def test_nor_does_a_langchain_provider_on_this_machine(proxy, provider, monkeypatch):
    variables = {"PROVIDER": "deepseek", "MODEL": "m", "DEEPSEEK_API_KEY": KEY, "DEEPSEEK_API_BASE": provider.url}
    for name, value in {**variables, "HTTP_PROXY": proxy.address, "NO_PROXY": "intranet.test"}.items():
        monkeypatch.setenv(name, value)
    provider.say("Herons")
    with Memorybot() as bot:
        assert bot.ask("Which birds?", docs=False, memory=False).text == "Herons"
    assert (proxy.asked, "intranet.test" in os.environ["no_proxy"]) == ([], True)


def test_a_server_on_this_machine_is_still_checked_against_ssl_cert_file(proxy, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
    assert page_text(f"https://{proxy.address}/") == "Herons"


def test_which_hosts_are_this_machine():
    here = ["localhost", "LocalHost.", "app.localhost", "127.0.0.2", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"]
    elsewhere = ["", "localhost.example.com", "127.0.0.1.example.com", "notlocalhost", "192.0.2.1", "2001:db8::1"]
    assert list(filter(is_this_machine, here + elsewhere)) == here


def in_new_process(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=True).stdout


@pytest.mark.slow
def test_downloads_go_through_a_socks_proxy(proxy, authority, site, monkeypatch, tmp_path):
    """In a process of their own, since both libraries read their settings once."""
    path = "/encodings/o200k_base.tiktoken"
    cached = Path(os.environ["TIKTOKEN_CACHE_DIR"], sha1(f"https://{VOCABULARY_HOST}{path}".encode()).hexdigest())
    headers = {"X-Repo-Commit": "a" * 40, "ETag": '"b"', "Content-Length": "6"}
    site.pages |= {path: Resource(cached.read_bytes()), "/a/b/resolve/main/c": Resource("Herons", headers=headers)}
    folders = {"HF_HUB_CACHE": tmp_path / "hub", "TIKTOKEN_CACHE_DIR": tmp_path / "vocabulary"}
    network = {"ALL_PROXY": f"socks://{proxy.address}", "SSL_CERT_FILE": authority.path}
    for name, value in {**folders, **network, "HF_ENDPOINT": "https://far.test"}.items():
        monkeypatch.setenv(name, str(value))
    model = "from memorybot.events import finish; from memorybot.models.downloads import download"
    assert in_new_process(f"{model}; print(finish(download('a/b', 'c'), id).read_text())") == "Herons\n"
    vocabulary = "from memorybot.models.tokens import TokenCounter; print(TokenCounter().load(30))"
    assert in_new_process(vocabulary) == "True\n"
    assert set(proxy.asked) == {"far.test", VOCABULARY_HOST}
