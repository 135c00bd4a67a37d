"""The vector index in Milvus or Zilliz Cloud."""

import json
import logging
import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from memorybot import network
from memorybot.errors import IndexDownError, missing_extra
from memorybot.storage.id_set import ranges_and_rest
from memorybot.storage.indexes.remote import (
    CONNECT_SECONDS,
    POSITION_ID,
    READ_SECONDS,
    WRITE_SECONDS,
    RemoteIndex,
    Server,
    hashed_name,
)
from memorybot.storage.protocols import Batch, Scope, Vectors
from memorybot.storage.sql.database import Database
from memorybot.text import one_line

_MAX_HITS = 1_024  # on Zilliz Cloud's smaller plans
_WRITE_OPTIONS = {"timeout": WRITE_SECONDS, "retry_times": 1}  # by default it would try a dead server for minutes
_READ_OPTIONS = {**_WRITE_OPTIONS, "timeout": READ_SECONDS}
_CONSISTENT = {"consistency_level": "Strong", **_WRITE_OPTIONS}  # the default can miss what was just written


class Milvus(Server):
    """The connection to a Milvus server, made when it is first needed."""

    http_port = 19530

    def __init__(self, values: Mapping[str, str]) -> None:
        variable = "MILVUS_URI" if "MILVUS_URI" in values else "ZILLIZ_URI"
        super().__init__("Milvus", variable, values[variable])
        if not find_spec("pymilvus"):
            raise missing_extra(variable, "milvus")
        login = {name: values.get(f"MILVUS_{name.upper()}", "") for name in ("token", "user", "password")}
        self._arguments: dict[str, Any] = {"uri": values[variable], **login}
        if network.is_this_machine(self.address[0]):
            self._arguments["grpc_options"] = {"grpc.enable_http_proxy": 0}
        if "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" not in os.environ:  # gRPC brings certificates of its own
            self._arguments["server_pem_path"] = network.certificate_file()
        self._client: Any = None
        self._lock = threading.Lock()

    @contextmanager
    def client(self) -> Iterator[Any]:
        """Lend the client, and turn its failures into an IndexDownError without secrets."""
        with self.circuit_breaker():
            self._probe()
            pymilvus = _pymilvus()
            import grpc

            try:
                with self._lock:
                    client = self._client = self._client or pymilvus.MilvusClient(**self._arguments, timeout=10)
                yield client
            except (pymilvus.MilvusException, grpc.RpcError) as error:
                self._client = None
                detail = error.code().name.lower() if isinstance(error, grpc.RpcError) else str(error.message)
                for secret in filter(None, (self._arguments[name] for name in ("uri", "token", "password"))):
                    detail = detail.replace(secret, "[hidden]")
                raise self.error(f"failed ({one_line(detail, 150)})") from None

    def _probe(self) -> None:
        """Fail at once if nothing listens, since the client is slow to give up. Behind a proxy, only it can tell."""
        # gRPC takes only an HTTP proxy, by these names, whether or not the server has TLS.
        proxy = os.environ.get("grpc_proxy") or os.environ.get("https_proxy") or os.environ.get("http_proxy", "")  # noqa: SIM112
        if proxy.startswith("http://") and not network.goes_directly(self._arguments["uri"]):
            return
        try:
            socket.create_connection(self.address, CONNECT_SECONDS).close()
        except OSError as error:
            self._client = None
            cause = f"does not answer ({error.strerror or 'timed out'})"
            if network.proxy_variable(self._arguments["uri"]):
                cause += ", and its client takes a proxy only as https_proxy=http://host:port"
            raise self.error(cause) from None


class MilvusIndex(RemoteIndex):
    """A record's vector index, as one Milvus collection."""

    _server: Milvus

    def __init__(self, server: Milvus, database: Database) -> None:
        super().__init__(database, "vectors")
        self._server = server
        self._exists = False

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        if not (limit and self._position and self._exists):
            return []
        visible = f'user == "{hashed_name(scope.user)}"'
        if scope.hidden_stores:
            visible += f" and store not in {json.dumps(list(map(hashed_name, scope.hidden_stores)))}"
        if scope.among is not None:
            ranges, rest = ranges_and_rest(scope.among)
            parts = [f"(id >= {run.start} and id < {run.stop})" for run in ranges]
            visible += f" and ({' or '.join([*parts, f'id in {rest or [POSITION_ID]}'])})"
        try:
            with self._server.client() as client:
                hits = client.search(
                    self.name, [vector.tolist()], visible, min(limit, _MAX_HITS), **_CONSISTENT | _READ_OPTIONS
                )
        except IndexDownError:
            self._position = None  # after a restart the collection has to be loaded again, or rebuilt
            raise
        return [hit["id"] for hit in hits[0]]

    def count(self) -> int:
        if not self._read_position():
            return 0
        with self._server.client() as client:
            return int(client.query(self.name, f"id > {POSITION_ID}", ["count(*)"], **_CONSISTENT)[0]["count(*)"])

    def _names(self) -> list[str]:
        with self._server.client() as client:
            return list(client.list_collections(**_WRITE_OPTIONS))

    def _drop(self, name: str) -> None:
        with self._server.client() as client:
            if client.has_collection(name, **_WRITE_OPTIONS):
                client.drop_collection(name, **_WRITE_OPTIONS)
        self._exists = False

    def _apply(self, batch: Batch) -> None:
        rows = [
            _row(
                entry.id, np.frombuffer(entry.vector, "<f4").tolist(), hashed_name(entry.user), hashed_name(entry.store)
            )
            for entry in batch.entries
        ]
        gone = list(set(batch.ids) - {entry.id for entry in batch.entries})
        with self._server.client() as client:
            if rows and not self._exists:
                self._create(client, len(rows[0]["vector"]))
            if gone and self._exists:
                client.delete(self.name, ids=gone, **_WRITE_OPTIONS)
            if rows:
                client.upsert(self.name, rows, **_WRITE_OPTIONS)

    def _create(self, client: Any, dimensions: int) -> None:
        types = _pymilvus().DataType
        schema = client.create_schema()
        schema.add_field("id", types.INT64, is_primary=True)
        schema.add_field("vector", types.FLOAT_VECTOR, dim=dimensions)
        for name in ("user", "store", "position"):
            schema.add_field(name, types.VARCHAR, max_length=1_024)
        indexes = client.prepare_index_params()
        indexes.add_index("vector", "AUTOINDEX", metric_type="IP")
        client.create_collection(self.name, schema=schema, index_params=indexes, **_CONSISTENT)
        self._exists = True

    def _read_position(self) -> str:
        with self._server.client() as client:
            self._exists = client.has_collection(self.name, **_READ_OPTIONS) and bool(
                client.list_indexes(self.name, **_WRITE_OPTIONS)
            )
            if not self._exists:
                return ""
            client.load_collection(self.name, **_WRITE_OPTIONS)
            found = client.query(self.name, f"id == {POSITION_ID}", ["position"], **_CONSISTENT)
        return str(found[0]["position"]) if found else ""

    def _save_position(self, text: str) -> None:
        if self._exists:
            zero_vector = [0.0] * int(self._database.meta("dimensions"))
            with self._server.client() as client:
                client.upsert(self.name, [_row(POSITION_ID, zero_vector, position=text)], **_WRITE_OPTIONS)

    def _refresh(self) -> None:
        """Do nothing, since searches are strongly consistent."""

    def _compact(self) -> None:
        # A hosted plan may refuse or ration these. The server then compacts on its own schedule.
        with suppress(IndexDownError), self._server.client() as client:
            client.flush(self.name, **_WRITE_OPTIONS)
            client.compact(self.name, **_WRITE_OPTIONS)


def _row(id: int, vector: list[float], user: str = "", store: str = "", position: str = "") -> dict[str, Any]:
    return {"id": id, "vector": vector, "user": user, "store": store, "position": position}


def _pymilvus() -> Any:
    """Import pymilvus quietly. By itself it would load any .env that it finds, and log each failure."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    is_ours = os.environ.setdefault("PYTHON_DOTENV_DISABLED", "yes") == "yes"
    try:
        import pymilvus
    finally:
        if is_ours:
            os.environ.pop("PYTHON_DOTENV_DISABLED", None)
    logging.getLogger("pymilvus").setLevel(logging.CRITICAL)
    return pymilvus
