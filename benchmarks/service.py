"""50 users at once, 20 turns each, through `memorybot serve`: no error, and no message in another user's prompt."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx

from benchmarks.harness import scratch_home
from tests.support.provider import KEY, Provider
from tests.support.server import running

_USERS, _TURNS = 50, 20
_TOKEN = "benchmark"


def converse(url: str, user: int) -> list[tuple[int, float]]:
    """Each turn's status and seconds. All users talk of the same things, so recall would gladly mix them up."""
    results = []
    with httpx.Client(headers={"Authorization": f"Bearer {_TOKEN}"}, timeout=300) as client:
        for turn in range(_TURNS):
            text = (
                f"I am person{user}x. My parcel number {turn} is late, and I ask about the refund of order {turn % 4}."
            )
            reply = client.post(f"{url}/messages", json={"user": str(user), "text": text})
            results.append((reply.status_code, reply.elapsed.total_seconds()))
    return results


def main() -> None:
    provider = Provider()
    settings = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": KEY, "MEMORYBOT_API_TOKEN": _TOKEN}
    with scratch_home(**settings), running("serve") as url, ThreadPoolExecutor(_USERS) as pool:
        start = time.perf_counter()
        turns = [turn for results in pool.map(converse, [url] * _USERS, range(_USERS)) for turn in results]
        seconds = time.perf_counter() - start
    prompts = [str(request["messages"]) for request in provider.chats + provider.side_calls]
    mixed = sum(len(set(re.findall(r"person\d+x", prompt))) != 1 for prompt in prompts)
    errors = sum(status != 200 for status, _ in turns)
    recalling = sum("<earlier_conversations>" in prompt for prompt in prompts)
    print(
        f"{len(turns):,} turns in {seconds:.0f} s, median {median(wait for _, wait in turns):.1f} s: {errors} errors."
    )
    print(f"{len(prompts):,} prompts, {recalling:,} of them with recall: {mixed} hold another user's message.")
    if errors or mixed:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
