"""Real PostgreSQL, PgBouncer, Milvus Lite and OpenSearch on loopback, as `.ci/install-servers` installs them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psycopg

PROGRAMS = Path(os.environ.get("TEST_SERVERS", Path(tempfile.gettempdir(), "memorybot-test-servers")))
PASSWORD = "hunter2pw"
# PostgreSQL and OpenSearch refuse to run as root.
_USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp())
        self.process = None
        self.prepare()

    def prepare(self):
        pass

    def start(self):
        if self.process is None:
            command, options = self.command()
            with open(self.folder / "log", "ab") as log:
                self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd="/", **options)
            deadline = time.monotonic() + 240
            while not self.is_up():
                assert self.process.poll() is None, (self.folder / "log").read_text()[-2_000:]
                assert time.monotonic() < deadline
                time.sleep(0.2)
        return self

    def stop(self):
        if process := self.process:
            self.process = None
            process.send_signal(self.stop_signal)
            process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def hand_over(self):
        if _USER:
            subprocess.run(["chown", "-R", "nobody", self.folder], check=True)


class Postgres(Server):
    name = "PostgreSQL"
    stop_signal = signal.SIGQUIT  # as a crash does, with recovery at the next start

    def prepare(self):
        self.hand_over()
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        initdb = [PROGRAMS / "postgresql/bin/initdb", "-D", self.folder / "data", *options]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **_USER)

    def command(self):
        place = ["-D", self.folder / "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [PROGRAMS / "postgresql/bin/postgres", *place], _USER

    def url(self, database="postgres"):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def is_up(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def settings(self):
        """A new database each time."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"DATABASE_URL": self.url(name)}


class PgBouncer(Server):
    """A small pool in transaction mode, which hands out its sessions in turn."""

    name = "PostgreSQL"
    POOL_SIZE = 5

    def __init__(self, postgres):
        self.postgres = postgres
        super().__init__()

    def prepare(self):
        (self.folder / "users").write_text(f'"postgres" "{PASSWORD}"')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.postgres.port}\n[pgbouncer]\nunix_socket_dir =\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nauth_type = plain\nauth_file = {self.folder}/users\n"
            f"pool_mode = transaction\ndefault_pool_size = {self.POOL_SIZE}\nserver_round_robin = 1\n"
            "server_idle_timeout = 5\n"  # each test has a database, and so a pool, of its own
        )
        self.hand_over()

    def command(self):
        return [shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), self.folder / "ini"], _USER

    url, is_up = Postgres.url, Postgres.is_up

    def settings(self):
        return {"DATABASE_URL": self.url(self.postgres.settings()["DATABASE_URL"].rpartition("/")[2])}


class Milvus(Server):
    name = "Milvus"

    def command(self):
        place = ["--data-dir", self.folder / "data", "--host", "127.0.0.1", "--port", self.port]
        return [Path(sys.executable).with_name("milvus-lite"), "server", *place], {}

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def settings(self):
        return {"MILVUS_URI": f"http://127.0.0.1:{self.port}", "MILVUS_USER": "u", "MILVUS_PASSWORD": PASSWORD}


class OpenSearch(Server):
    name = "Elasticsearch"

    def prepare(self):
        shutil.copytree(PROGRAMS / "opensearch/libexec/opensearch", self.folder / "search")
        (self.folder / "search/plugins").mkdir(exist_ok=True)
        self.hand_over()

    def command(self):
        settings = [
            "discovery.type=single-node",
            "network.host=127.0.0.1",
            f"http.port={self.port}",
            f"transport.port={free_port()}",
            "cluster.routing.allocation.disk.threshold_enabled=false",
        ]
        java = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(PROGRAMS / "opensearch/lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
        }
        return [self.folder / "search/bin/opensearch", *(f"-E{one}" for one in settings)], {"env": java, **_USER}

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def is_up(self):
        try:
            return httpx.get(f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=1s").is_success
        except httpx.HTTPError:
            return False

    def settings(self):
        return {"ELASTICSEARCH_URL": self.url.replace("//", f"//u:{PASSWORD}@")}
