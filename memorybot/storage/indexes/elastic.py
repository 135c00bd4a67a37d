"""The keyword index in Elasticsearch or OpenSearch, over the REST calls that they share."""

import json
import re
import ssl
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import httpx

from memorybot.errors import IndexDownError, SettingsError
from memorybot.network import connection_error, make_client
from memorybot.storage.id_set import ranges_and_rest
from memorybot.storage.indexes import terms
from memorybot.storage.indexes.remote import (
    CONNECT_SECONDS,
    POSITION_ID,
    READ_SECONDS,
    WRITE_SECONDS,
    RemoteIndex,
    Server,
    hashed_name,
)
from memorybot.storage.protocols import Batch, Keywords, Scope
from memorybot.storage.sql.database import Database, in_batches

_MAX_HITS = 10_000
_IDS_PER_CLAUSE = 65_536
_MAX_TERMS = 900  # a query may have 1,024 clauses
# Text is turned into terms here, so that every back end finds the same.
_INDEX_DEFINITION = {
    "settings": {"number_of_shards": 1, "auto_expand_replicas": "0-1"},
    "mappings": {
        "_source": {"includes": ["position"]},
        "properties": {
            "id": {"type": "long"},  # `_id` takes no range, and is not meant for sorting
            "terms": {"type": "text", "analyzer": "whitespace", "index_options": "freqs"},
            "user": {"type": "keyword"},
            "store": {"type": "keyword"},
            "position": {"type": "keyword", "index": False},
        },
    },
}

Clause = dict[str, Any]


class _RefusedError(IndexDownError):
    """The server refused what a request says, or does not offer that call."""


class Elastic(Server):
    """The connection to an Elasticsearch or OpenSearch server."""

    def __init__(self, url: str, client: Any = None, authority: Path | None = None, api_key: str = "") -> None:
        """Connect to `url`, or use a program's `client`: httpx with a base URL, opensearch-py or elasticsearch.

        `authority` is the file of the certificate that signed the server's own, if the system does not know it.
        """
        super().__init__("Elasticsearch", "ELASTICSEARCH_URL" if client is None else "the client", url)
        self._client = client
        self._url = url if client is None else ""
        if client is None:
            options: dict[str, Any] = {"verify": _trusting(authority)} if authority else {}
            if api_key:
                if not re.fullmatch(r"[\w+/=-]+", api_key, re.ASCII):
                    raise SettingsError("ELASTICSEARCH_API_KEY is not a key.", "Copy the key's encoded form.")
                options["headers"] = {"authorization": f"ApiKey {api_key}"}
                url = str(httpx.URL(url).copy_with(userinfo=b""))  # or a password would take the key's place
            self._client = make_client(httpx.Client, url, SettingsError, base_url=url, **options)

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Send a request and return its JSON, or None for a 404. A body that is a string is sent as lines of JSON."""
        kind = "application/x-ndjson" if isinstance(body, str) else "application/json"
        content = body if body is None or isinstance(body, str) else json.dumps(body)
        with self.circuit_breaker():
            status, reply = self._send(method, path, content, {"content-type": kind, "accept": "application/json"})
            if status in (401, 403):
                raise self.error(f"refused the credentials, or the request (HTTP {status})")
            if status in (400, 410):
                failure = self.error(f"failed (HTTP {status})")
                raise _RefusedError(failure.message, failure.hint)
            if status >= 300 and status != 404:
                raise self.error(f"failed (HTTP {status})")
        return None if status == 404 else reply

    def create_index(self, name: str, definition: dict[str, Any]) -> None:
        """Create an index. A serverless project refuses settings for shards and replicas, and a partial `_source`."""
        try:
            self.request("PUT", f"/{name}", definition)
        except _RefusedError:
            self.request("PUT", f"/{name}", {"mappings": {"properties": definition["mappings"]["properties"]}})

    def _send(self, method: str, path: str, content: str | None, headers: dict[str, str]) -> tuple[int, Any]:
        client = self._client
        try:
            if isinstance(client, httpx.Client):
                seconds = READ_SECONDS if method == "GET" or path.endswith("/_search") else WRITE_SECONDS
                timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
                reply = client.request(method, path, content=content, headers=headers, timeout=timeout)
                return reply.status_code, reply.json() if reply.is_success else None
            performer = client if hasattr(client, "perform_request") else client.transport
            return 200, performer.perform_request(method, path, headers=headers, body=content)
        except Exception as error:  # each client has exceptions of its own, with no common base
            if isinstance(status := getattr(error, "status_code", None), int):
                return status, None
            if self._url and (known := connection_error(error, self._url, IndexDownError, "ELASTICSEARCH_CA_FILE")):
                raise IndexDownError(f"Cannot use {self.label}. {known.message}", known.hint) from None
            raise self.error(f"does not answer ({type(error).__name__})") from None


class ElasticIndex(RemoteIndex):
    """A record's keyword index, as one Elasticsearch index."""

    version = terms.VERSION
    _server: Elastic

    def __init__(self, server: Elastic, database: Database) -> None:
        super().__init__(database, "keywords")
        self._server = server
        self._exists = False

    def best(self, query: Keywords, scope: Scope, limit: int) -> dict[int, float]:
        return self._search(query, _filters(scope), limit)

    def scores(self, query: Keywords, ids: Collection[int]) -> dict[int, float]:
        return self._search(query, [_among(ids)], len(ids))

    def holding(self, terms: Collection[str], scope: Scope) -> list[int]:
        query = {"bool": {"filter": [_holding_all(terms), *_filters(scope)]}}
        ids: list[int] = []
        while self._position:
            hits = self._query(query, _MAX_HITS, sort=["id"], search_after=[ids[-1] if ids else 0])["hits"]["hits"]
            ids += [int(hit["_id"]) for hit in hits]
            if len(hits) < _MAX_HITS:
                break
        return ids

    def count_holding(self, groups: Sequence[Collection[str]], scope: Scope) -> list[int]:
        if not (groups and self._position):
            return [0] * len(groups)
        counts = {"groups": {"filters": {"filters": list(map(_holding_all, groups))}}}
        reply = self._query({"bool": {"filter": _filters(scope)}}, 0, aggs=counts)
        return [bucket["doc_count"] for bucket in reply["aggregations"]["groups"]["buckets"]]

    def count(self) -> int:
        reply = self._server.request("POST", f"/{self.name}/_count", {"query": {"exists": {"field": "user"}}})
        return int(reply["count"]) if reply else 0

    def _search(self, query: Keywords, filters: list[Clause], limit: int) -> dict[int, float]:
        if not (query and limit and self._position):
            return {}
        should = [{"term": {"terms": {"value": term, "boost": query[term]}}} for term in islice(query, _MAX_TERMS)]
        reply = self._query({"bool": {"should": should, "minimum_should_match": 1, "filter": filters}}, limit)
        return {int(hit["_id"]): hit["_score"] for hit in reply["hits"]["hits"]}

    def _query(self, query: Clause, limit: int, **options: object) -> Any:
        body = {"query": query, "size": min(limit, _MAX_HITS), "_source": False, "track_total_hits": False, **options}
        if (reply := self._server.request("POST", f"/{self.name}/_search", body)) is None:
            self._position = None
            raise self._server.error("has lost an index, which the next search rebuilds")
        if reply.get("timed_out"):
            raise self._server.error("gave only a part of its matches")
        return reply

    def _names(self) -> list[str]:
        return list(self._server.request("GET", f"/{self._prefix}*/_alias") or ())

    def _drop(self, name: str) -> None:
        self._server.request("DELETE", f"/{name}")
        self._exists = False

    def _apply(self, batch: Batch) -> None:
        if not self._exists:
            self._server.create_index(self.name, _INDEX_DEFINITION)
            self._exists = True
        gone = set(batch.ids) - {entry.id for entry in batch.entries}
        lines: list[dict[str, Any]] = [{"delete": {"_id": str(id)}} for id in gone]
        for entry in batch.entries:
            fields = {
                "id": entry.id,
                "terms": " ".join(terms.terms(entry.text)),
                "user": hashed_name(entry.user),
                "store": hashed_name(entry.store),
            }
            lines += [{"index": {"_id": str(entry.id)}}, fields]
        reply = self._server.request("POST", f"/{self.name}/_bulk", "".join(json.dumps(line) + "\n" for line in lines))
        # The status is 200 even when items fail.
        if reply is None or reply["errors"]:
            results = (one for item in (reply["items"] if reply else ()) for one in item.values())
            cause = next((one["error"]["type"] for one in results if "error" in one), "no index")
            raise self._server.error(f"did not take some passages ({cause})")

    def _read_position(self) -> str:
        reply = self._server.request("GET", f"/{self.name}/_doc/{POSITION_ID}")
        self._exists = reply is not None
        return str(reply["_source"]["position"]) if reply else ""

    def _save_position(self, text: str) -> None:
        self._server.request("PUT", f"/{self.name}/_doc/{POSITION_ID}", {"position": text})

    def _refresh(self) -> None:
        self._server.request("POST", f"/{self.name}/_refresh")

    def _compact(self) -> None:
        try:
            # By default, a segment stays until a tenth of it is deleted.
            self._server.request("PUT", f"/{self.name}/_settings", {"index.merge.policy.expunge_deletes_allowed": 0})
            for step in ("_flush", "_forcemerge?only_expunge_deletes=true", "_refresh", "_flush"):
                self._server.request("POST", f"/{self.name}/{step}")
        except IndexDownError:  # a serverless project refuses these, as does a role without the right to manage
            self.erase()


def _trusting(authority: Path) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError:
        hint = "Set ELASTICSEARCH_CA_FILE to a copy of the server's config/certs/http_ca.crt."
        raise SettingsError(f"No certificate could be read from {authority}.", hint) from None
    # Older servers made their authority without a key usage, which Python demands from 3.13 on.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _filters(scope: Scope) -> list[Clause]:
    filters: list[Clause] = [
        {"term": {"user": hashed_name(scope.user)}},
        {"bool": {"must_not": {"terms": {"store": list(map(hashed_name, scope.hidden_stores))}}}},
    ]
    return filters if scope.among is None else [*filters, _among(scope.among)]


def _among(ids: Collection[int]) -> Clause:
    ranges, rest = ranges_and_rest(ids)
    parts: list[Clause] = [{"range": {"id": {"gte": run.start, "lt": run.stop}}} for run in ranges]
    parts += [{"terms": {"id": batch}} for batch in in_batches(rest, _IDS_PER_CLAUSE)]
    return {"bool": {"should": parts}} if parts else {"match_none": {}}


def _holding_all(wanted: Collection[str]) -> Clause:
    return {"bool": {"filter": [{"term": {"terms": term}} for term in islice(wanted, _MAX_TERMS)]}}
