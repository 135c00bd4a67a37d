"""Runs the real command in a scratch home, with default settings."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMAND = str(Path(sys.executable).with_name("memorybot"))
_SETTINGS = re.findall(r"^([A-Z_]+)=", (Path(__file__).parent.parent / ".env.example").read_text(), re.MULTILINE)


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


@contextmanager
def scratch_home(folder: Path | None = None, **settings: str) -> Iterator[Path]:
    """A folder for input files, with the home inside it. The user's own settings are out of force meanwhile."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as temporary, socket.socket() as no_ollama:
        no_ollama.bind(("127.0.0.1", 0))  # it never listens, so a chat finds no Ollama to offer
        folder = folder or Path(temporary).resolve()
        folder.mkdir(exist_ok=True)
        for name in (*_SETTINGS, "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        os.environ.update(settings, MEMORYBOT_HOME=f"{folder}/home")
        os.environ["OLLAMA_HOST"] = f"127.0.0.1:{no_ollama.getsockname()[1]}"
        try:
            yield folder
        finally:
            os.environ.clear()
            os.environ.update(before)


def run(command: Sequence[object], stdin: str = "", *, may_fail: bool = False) -> Finished:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(stdin.encode())
        given.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdin=given, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        output.seek(0)
        errors.seek(0)
        if status and not may_fail:
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()}")
        said = output.read() + (errors.read() if status else b"")
        return Finished(said.decode(), seconds, usage.ru_maxrss / 1e3, usage.ru_utime + usage.ru_stime)


def memorybot(*arguments: object, stdin: str = "", may_fail: bool = False) -> Finished:
    return run([COMMAND, *arguments], stdin, may_fail=may_fail)


def search_all(queries: Sequence[str], *options: object) -> list[list[dict[str, Any]]]:
    lines = "".join(" ".join(query.split()) + "\n" for query in queries)
    return [json.loads(line) for line in memorybot("search", "--json", *options, "-", stdin=lines).output.splitlines()]
