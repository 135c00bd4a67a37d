"""Unpacks Zstandard as a stream.

The library's own reader takes a cut for the end of the file, and may drop the last whole block before it.
"""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import zstandard

SIGNATURE = b"\x28\xb5\x2f\xfd"
_STEP = 512  # bytes, which unpack to 17 MB at most


def unpacked(packed: IO[bytes]) -> IO[bytes]:
    """The bytes of all frames, up to a cut if there is one."""
    return io.BufferedReader(_Reader(_chunks(packed)))


def is_cut(packed: IO[bytes]) -> bool:
    """Whether it ends within a frame, or before the first. This unpacks all of it."""
    try:
        for _ in _chunks(packed):
            pass
    except EOFError:
        return True
    return False


def _chunks(packed: IO[bytes]) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    while data := frame.unused_data or packed.read(_STEP):
        if frame.eof:
            frame = decompressor.decompressobj()
        if chunk := frame.decompress(data):
            yield chunk
    if not frame.eof:
        raise EOFError


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        with suppress(EOFError):
            self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)
