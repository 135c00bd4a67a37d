"""Divides a mailbox into its messages, one at a time.

`mailbox.mbox` opens only a path, and takes any line that begins with "From " for a new message.
"""

import re
from collections.abc import Iterator
from io import BytesIO

START = b"From "
_ENVELOPE = re.compile(rb"From (?:\S*\s*$|.*\d:\d\d)")
_HEADER = re.compile(rb"[!-9;-~]+:")
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)


def messages(data: bytes) -> Iterator[bytes]:
    """Yield each message. It begins at a line `From SENDER DATE` that a header follows."""
    message = bytearray()
    envelope = None  # where the last line began, if it may be one
    for line in BytesIO(data):
        if envelope is not None and _HEADER.match(line):
            if message[:envelope].strip():
                yield _ESCAPED.sub(rb"\1", bytes(message[:envelope]))
            message.clear()
        envelope = len(message) if line.startswith(START) and _ENVELOPE.match(line) else None
        message += line
    yield _ESCAPED.sub(rb"\1", bytes(message))
