"""At the default limits, each refusal comes within a cap on memory and on processor time that the work would break."""

import resource
import subprocess
import sys
import zipfile
import zlib

import pytest

from tests.support.chat import write
from tests.support.site import Resource, Site

_MEGABYTE = 1_000_000


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (900 * _MEGABYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def refusal(*arguments, stdin=subprocess.DEVNULL, status=1):
    command = [sys.executable, "-m", "memorybot", *map(str, arguments)]
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture(autouse=True)
def few_threads(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each would reserve memory that counts against the cap


def sparse(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes * _MEGABYTE)
    return path


def test_a_large_file_history_or_pipe(tmp_path):
    path = sparse(tmp_path / "big.txt", 5_000)
    assert "limit of 200 MB for a file. Split it into parts, or raise MAX_FILE_MB" in refusal("add", path)
    assert "limit of 1,000 MB for a chat history" in refusal("import", path)
    with path.open("rb") as piped:
        assert "MAX_PROMPT_TOKENS" in refusal("ask", "What is it?", stdin=piped, status=2)
    sparse(write(tmp_path / "node" / "memory" / "docstore.json", ""), 5_000)
    assert "MAX_UNPACKED_MB" in refusal("import", tmp_path / "node")


def test_an_archive_that_unpacks_to_too_much(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as member,
    ):
        for _ in range(1_001):
            member.write(b" " * _MEGABYTE)
    copies = [write(tmp_path / name, (tmp_path / "a.zip").read_bytes()) for name in ("a.docx", "a.epub")]
    assert refusal("add", *copies).count("raise MAX_UNPACKED_MB") == 2
    assert "raise MAX_UNPACKED_MB" in refusal("import", "a.zip")


def test_deep_json_and_its_limit_raised(tmp_path, run, monkeypatch):
    path = write(tmp_path / "deep.json", "[" * 20 * _MEGABYTE)
    assert all("raise MAX_JSON_DEPTH" in refusal(command, path) for command in ("add", "import"))
    write(path, '{"a":' * 1_000 + f'"{"heron " * 400}"' + "}" * 1_000)
    monkeypatch.setenv("MAX_JSON_DEPTH", "1000")
    assert "1 source added" in run("add", path).stdout


def test_a_page_that_unpacks_to_too_much():
    packer = zlib.compressobj(1, wbits=31)
    packed = b"".join(packer.compress(b"x" * _MEGABYTE) for _ in range(1_000)) + packer.flush()
    site = Site({"/": Resource(packed, headers={"Content-Encoding": "gzip"})})
    try:
        assert "limit of 20 MB for a web page" in refusal("add", site.url)
    finally:
        site.close()
