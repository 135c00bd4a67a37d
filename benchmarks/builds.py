"""How fast two builds of hnswlib search, by turns in one run.

Usage: python -m benchmarks.builds PYTHON_A PYTHON_B, the interpreters of two environments that each hold a build.
"""

import statistics
import subprocess
import sys
import time

import hnswlib
import numpy as np

VECTORS, QUERIES, DIMENSIONS, ROUNDS = 20_000, 200, 384, 21


def serve() -> None:
    """Build a graph, then time the queries once for each line on stdin."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(200, DIMENSIONS))
    vectors = random.choice(centres, VECTORS + QUERIES) + random.normal(size=(VECTORS + QUERIES, DIMENSIONS))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    graph = hnswlib.Index("ip", DIMENSIONS)
    graph.init_index(VECTORS, M=16, ef_construction=128)
    graph.add_items(vectors[:VECTORS], num_threads=1)
    graph.set_ef(216)
    print("ready", flush=True)
    for line in sys.stdin:
        allowed = (lambda label: label % 2 == 0) if line.strip() == "filtered" else None
        start = time.thread_time()
        for query in vectors[VECTORS:]:
            graph.knn_query(query, k=50, num_threads=1, filter=allowed)
        print((time.thread_time() - start) / QUERIES * 1_000, flush=True)


def compare(pythons: list[str]) -> None:
    """Print each build's median time and the median ratio. Two builds cannot share a process, so each has its own."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = [subprocess.Popen([python, "-m", "benchmarks.builds", "--serve"], **pipes) for python in pythons]
    for worker in workers:
        worker.stdout.readline()
    for kind in ("plain", "filtered"):
        times: list[list[float]] = [[], []]
        for number in range(ROUNDS):
            for side in (0, 1) if number % 2 else (1, 0):
                workers[side].stdin.write(f"{kind}\n")
                times[side].append(float(workers[side].stdout.readline()))
        a, b = map(statistics.median, times)
        ratio = statistics.median(second / first for first, second in zip(*times, strict=True))
        print(f"{kind}: A {a:.2f} ms, B {b:.2f} ms, B/A {ratio:.2f}")
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    elif len(sys.argv) == 3:
        compare(sys.argv[1:])
    else:
        sys.exit(__doc__)
