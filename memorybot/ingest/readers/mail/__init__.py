"""Reads email: one message, or a mailbox of them. Each is cited by its subject, sender and day."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

from memorybot.errors import SourceError
from memorybot.ingest import capacity
from memorybot.ingest.budget import memory_of
from memorybot.ingest.failures import named_failures
from memorybot.ingest.nesting import Nesting
from memorybot.ingest.readers.mail import mbox, mime
from memorybot.ingest.readers.mail.message import Attachment, Message
from memorybot.ingest.readers.members import Labels, read_member, under
from memorybot.ingest.signatures import HEAD_BYTES, OLE
from memorybot.text import decode
from memorybot.types import Section

_ATTACHMENT = "attachment "  # before its name, where it is cited
_LEAD = re.compile(rb"(?:\xef\xbb\xbf)?\s*")


def read(data: bytes, nesting: Nesting) -> Iterator[Section]:
    data, labels = _from_its_headers(data), Labels()
    if not data:  # a mailbox whose messages were all deleted
        return
    if not data.startswith(mbox.START):
        yield from _titled(_parse(data, nesting), labels, nesting)
        return
    note_originals(data, nesting)
    for number, one in enumerate(mbox.messages(data), 1):
        try:
            message = _parse(one, nesting)
        except SourceError as error:
            yield Section("", place=f"message {number:,}", gap="skipped", cause=str(error))
        else:
            yield from _titled(message, labels, nesting, is_one_of_many=True)


def note_originals(data: bytes, nesting: Nesting) -> None:
    """Note what the senders in a file wrote, so that the replies which are read next need not store it again."""
    data = _from_its_headers(data)
    capacity.PASSAGES.check(data.count(b"\n" + mbox.START), nesting.limits)
    if (fingerprint := hash(data)) not in nesting.quotes.noted_files:
        nesting.quotes.noted_files.add(fingerprint)
        for one in mbox.messages(data) if data.startswith(mbox.START) else [data]:
            with suppress(SourceError):  # it is named when it is read
                _note(_parse(one, nesting), nesting)


def _from_its_headers(data: bytes) -> bytes:
    """A file without the byte order mark and blank lines that an editor may have put first, and with line feeds."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()
    if b"\n" not in data[:HEAD_BYTES] and not data.startswith(OLE):  # as old mail programs on the Mac wrote it
        data = re.sub(rb"\r\n?", b"\n", data)
    return data[lead.end() :] if (lead := _LEAD.match(data)) else data


def _parse(data: bytes, nesting: Nesting) -> Message:
    with named_failures():
        if data.startswith(OLE):
            from memorybot.ingest.readers.mail import outlook

            message = outlook.parse(data)
        else:
            capacity.MESSAGE_LINES.check(capacity.count_lines(data), nesting.limits)
            message = mime.parse(data)
    capacity.MESSAGE_CHARACTERS.check(sum(len(one.text) for one in message.content.paragraphs), nesting.limits)
    nesting.check(files=len(message.content.attachments))
    return message


def _note(message: Message, nesting: Nesting) -> None:
    nesting.quotes.note_original(message.thread, message.content.paragraphs)


def _titled(message: Message, labels: Labels, nesting: Nesting, *, is_one_of_many: bool = False) -> Iterator[Section]:
    # A mailbox may have any number of messages, so theirs do not add up.
    nesting.take(files=0 if is_one_of_many else len(message.content.attachments))
    return under(labels.add(message.title), _sections(message, nesting))


def _sections(message: Message, nesting: Nesting) -> Iterator[Section]:
    _note(message, nesting)
    labels = Labels()
    # These come first, since one may be the message that the text quotes.
    attached = [
        section
        for one in message.content.attachments
        for section in under(labels.add(_ATTACHMENT + one.name), _attached(one, nesting))
    ]
    paragraphs = nesting.quotes.without_known(message.thread, message.content.paragraphs)
    own = Section("\n\n".join([message.headers, *paragraphs]))
    nesting.budget.hold(memory_of(own))
    yield own
    yield from attached
    if message.content.is_cut_short:
        yield Section("", place="its end", gap="damaged")


def _attached(attachment: Attachment, nesting: Nesting) -> Iterator[Section]:
    with named_failures():
        content = attachment.load()
    if isinstance(content, Message):
        yield from _titled(content, Labels(), nesting.inside())
    elif content:
        yield from read_member(attachment.name, lambda: content, nesting)
