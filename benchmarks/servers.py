"""LoCoMo, and what a passage costs, on PostgreSQL, Milvus Lite and OpenSearch together.

Usage: python -m benchmarks.servers LOCOMO_FOLDER, after .ci/install-servers.
"""

import os
import sys
import time
from contextlib import ExitStack, closing
from statistics import median

import httpx
import psycopg

from benchmarks import locomo
from benchmarks.harness import scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider, fill_home
from memorybot import Memorybot
from tests.support.servers import Milvus, OpenSearch, Postgres

_PASSAGES = 10_000


def measure_costs(settings: dict[str, str]) -> None:
    prose, times = Prose(seed=1), []
    with scratch_home(**settings, **SyntheticProvider().settings) as scratch:
        start = time.perf_counter()
        fill_home(scratch, passages=_PASSAGES, messages=1)
        rate = _PASSAGES / (time.perf_counter() - start)
        with Memorybot() as bot:
            for _ in range(100):
                start = time.perf_counter()
                bot.search(prose.sentence())
                times.append(time.perf_counter() - start)
            record = bot.session().state.user.store.database.size()
        with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
            version = connection.info.parameter_status("server_version")
        stats = httpx.get(f"{os.environ['ELASTICSEARCH_URL']}/_stats/store").json()
    keywords = stats["_all"]["primaries"]["store"]["size_in_bytes"]
    print(f"{_PASSAGES:,} passages went in at {rate:.0f} a second. A search takes {median(times) * 1e3:.0f} ms.")
    print(
        f"Bytes a passage: {record / _PASSAGES:,.0f} in PostgreSQL {version}, {keywords / _PASSAGES:.0f} in OpenSearch."
    )


def main(folder: str) -> None:
    with ExitStack() as stack:
        servers = [stack.enter_context(closing(kind())).start() for kind in (Postgres, Milvus, OpenSearch)]

        def settings() -> dict[str, str]:
            return {name: value for server in servers for name, value in server.settings().items()}

        measure_costs(settings())
        locomo.main(folder, settings=settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
