"""SIGKILLs at random moments. After each, the home has to hold all that was acknowledged, exactly once.

Usage: python -m benchmarks.kills [ROUNDS], of 30 kills each. It stops with a traceback at the first loss.
Run .ci/install-servers first: `migrate` moves to PostgreSQL.
"""

import sys
from collections import Counter
from contextlib import closing

from benchmarks.harness import scratch_home
from tests.support.bulk_kills import BULK_STAGES, BulkOrdeal
from tests.support.kills import STAGES, Ordeal
from tests.support.provider import KEY, Provider
from tests.support.servers import Postgres

_KILLS_IN_A_STAGE = 3  # of one round


def main(rounds: int = 10) -> None:
    kills, acknowledged = Counter[str](), Counter[str]()
    with closing(Provider()) as provider, closing(Postgres()) as postgres:
        postgres.start()
        for seed in range(rounds):
            for kind, stages in ((Ordeal, (*STAGES, "migrate")), (BulkOrdeal, BULK_STAGES)):
                with scratch_home(OPENAI_BASE_URL=provider.url, OPENAI_API_KEY=KEY, EMBEDDING_MODEL="words"):
                    ordeal = kind(provider, seed)
                    for stage in stages * _KILLS_IN_A_STAGE:
                        ordeal.kill_during(stage, **({"new_servers": postgres.settings} if stage == "migrate" else {}))
                kills += ordeal.kills
                acknowledged += ordeal.acknowledged
            print(f"{kills.total()} kills: {dict(kills)}. Acknowledged, and found: {dict(acknowledged)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
