"""How the index servers are reached. Elasticsearch's own forms are doubles at the wire."""

import json
import ssl
from base64 import b64encode
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from memorybot.config import load_settings
from memorybot.errors import IndexDownError, SettingsError
from memorybot.storage.backends import Backends
from memorybot.storage.indexes import milvus
from memorybot.storage.protocols import Batch, Position
from tests.support.network import Authority, Proxy, clear_network_settings
from tests.support.site import Resource, Site

REFUSAL = Resource('{"error": {"type": "illegal_argument_exception"}, "status": 400}', status=400)


@pytest.fixture
def site(monkeypatch):
    clear_network_settings(monkeypatch)
    with closing(Site()) as site:
        yield site


@pytest.fixture
def open_index(home):
    records = []

    def open_index(**settings):
        backends = Backends(load_settings(home, settings))
        records.append(backends.records.open("store", "default"))
        return backends.keyword_index(records[-1])

    yield open_index
    for record in records:
        record.close()


def test_elasticsearch_with_its_own_authority(site, home, open_index, monkeypatch):
    def strict_context(**options):  # as from Python 3.13 on
        context = create_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    create_context = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    home.mkdir()
    authority = Authority(home, is_old=True)
    with closing(Proxy(urlsplit(site.url).port, authority.context)) as server:
        url = f"https://{server.address}"
        with pytest.raises(IndexDownError, match=r"not trusted.*ELASTICSEARCH_CA_FILE"):
            open_index(ELASTICSEARCH_URL=url).count()
        with pytest.raises(SettingsError, match=r"missing\.crt.*ELASTICSEARCH_CA_FILE"):
            open_index(ELASTICSEARCH_URL=url, ELASTICSEARCH_CA_FILE="missing.crt")
        index = open_index(ELASTICSEARCH_URL=url, ELASTICSEARCH_CA_FILE=authority.path.name)
        site.pages[f"/{index.name}/_count"] = '{"count": 7}'
        assert index.count() == 7


def test_serverless_elasticsearch_takes_a_key_and_no_shard_settings(site, open_index):
    key = b64encode(b"id:secret").decode()
    index = open_index(ELASTICSEARCH_URL=site.url.replace("//", "//old:login@"), ELASTICSEARCH_API_KEY=key)
    site.pages = {f"/{index.name}": [REFUSAL, "{}"], f"/{index.name}/_bulk": '{"errors": false}'}
    index._apply(Batch([1], [], Position("")))
    first, second = map(json.loads, site.bodies[:2])
    assert second == {"mappings": {"properties": first["mappings"]["properties"]}}
    assert site.requests[-1].endswith("/_bulk")
    assert {headers["Authorization"] for headers in site.headers} == {f"ApiKey {key}"}
    with pytest.raises(SettingsError, match="encoded form"):
        open_index(ELASTICSEARCH_URL=site.url, ELASTICSEARCH_API_KEY="id:secret")


@pytest.mark.parametrize("refused", [{"_settings": REFUSAL}, {"_settings": "{}", "_flush": Resource(status=410)}])
def test_where_merges_cannot_be_forced_erasing_drops_the_index(site, open_index, refused):
    index = open_index(ELASTICSEARCH_URL=site.url)
    site.pages = {f"/{index.name}/{call}": reply for call, reply in refused.items()}
    site.pages[f"/{index.name.rpartition('_')[0]}_*/_alias"] = json.dumps({index.name: {}})
    index._compact()
    assert site.requests[-1] == f"/{index.name}"


@pytest.mark.parametrize(
    ("uri", "port"), [("http://far.test", 19530), ("https://far.test/db", 443), ("http://far.test:80", 80)]
)
def test_milvus_is_looked_for_on_the_port_that_its_client_takes(monkeypatch, uri, port):
    monkeypatch.setattr(milvus, "find_spec", lambda _: True)  # no connection is made, so the extra is not needed
    assert milvus.Milvus({"MILVUS_URI": uri}).address == ("far.test", port)
