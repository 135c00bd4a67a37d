"""The MCP server's start against the SDK's empty server, and its search against Python's, at 100,000 passages."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from statistics import median

from benchmarks.harness import COMMAND, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider, fill_home
from memorybot import Memorybot
from tests.support.mcp import connect

_STARTS = 11
_SEARCHES = 200
_PASSAGES = 8  # as many as the tool returns
_SERVERS = {
    "memorybot": [COMMAND, "mcp"],
    "empty": [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"],
}
_CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def seconds_to_initialize(command: list[str]) -> float:
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _CLIENT})
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(request, file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
        return time.perf_counter() - start


def report(measure: str, times: dict[str, list[float]]) -> None:
    """Print two programs' medians, without the first run of each."""
    (_, ours), (other, theirs) = ((name, median(seconds[1:])) for name, seconds in times.items())
    print(f"{measure}: {ours * 1e3:.1f} ms, {other} {theirs * 1e3:.1f} ms, ratio {ours / theirs:.2f}")


def main() -> None:
    with scratch_home(**SyntheticProvider().settings) as scratch:
        fill_home(scratch, passages=100_000, messages=2_000)
        starts, searches, prose = defaultdict(list), defaultdict(list), Prose(seed=1)
        for _ in range(_STARTS + 1):
            for name, command in _SERVERS.items():
                starts[name].append(seconds_to_initialize(command))
        report("initialize", starts)
        with connect() as client, Memorybot() as bot:
            ways = {
                "MCP": lambda text: client("search", query=text),
                "Python": lambda text: bot.search(text, _PASSAGES),
            }
            for _ in range(_SEARCHES + 1):
                query = prose.sentence()
                for name, search in ways.items():
                    start = time.perf_counter()
                    search(query)
                    searches[name].append(time.perf_counter() - start)
        report("search", searches)


if __name__ == "__main__":
    main()
