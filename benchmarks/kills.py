"""500 SIGKILLs at random moments. After each, the home has to hold all that was acknowledged, exactly once.

It stops with a traceback at the first loss. Run .ci/install-servers first: `migrate` moves to PostgreSQL.
"""

from collections import Counter
from contextlib import closing

from benchmarks.harness import scratch_home
from tests.support.kills import STAGES, Ordeal
from tests.support.provider import KEY, Provider
from tests.support.servers import Postgres

_HOMES = 20
_KILLS_IN_A_HOME = 25
_STAGES = (*STAGES, "migrate")


def main() -> None:
    kills, acknowledged = Counter[str](), Counter[str]()
    with closing(Provider()) as provider, closing(Postgres()) as postgres:
        postgres.start()
        for seed in range(_HOMES):
            with scratch_home(OPENAI_BASE_URL=provider.url, OPENAI_API_KEY=KEY, EMBEDDING_MODEL="words"):
                ordeal = Ordeal(provider, seed)
                for number in range(_KILLS_IN_A_HOME):
                    stage = _STAGES[number % len(_STAGES)]
                    ordeal.kill_during(stage, **({"new_servers": postgres.settings} if stage == "migrate" else {}))
            kills += ordeal.kills
            acknowledged += ordeal.acknowledged
            print(f"{kills.total()} kills: {dict(kills)}. Acknowledged, and found: {dict(acknowledged)}", flush=True)


if __name__ == "__main__":
    main()
