"""An email, whichever format it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parseaddr
from functools import cached_property
from typing import NamedTuple

from memorybot.errors import SourceError
from memorybot.ingest.quotes import Paragraph, Thread
from memorybot.text import one_line

_LONGEST_SUBJECT = 150
_LONGEST_NAME = 60


class Attachment(NamedTuple):
    name: str
    load: Callable[[], "bytes | Message"]


@dataclass
class Content:
    """What a message holds below its headers."""

    paragraphs: list[Paragraph] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    is_cut_short: bool = False


@dataclass(frozen=True)
class Message:
    subject: str
    sender: str
    recipients: dict[str, str]  # by To, Cc and Bcc
    date: datetime | str  # as it was written, if that is no date
    id: str
    references: Sequence[str]
    content: Content

    @property
    def title(self) -> str:
        """How it is cited. Each of its passages is indexed with this, and so found by subject, sender and day."""
        name, address = parseaddr(self.sender) if self.sender.count(",") == 0 else ("", "")
        sender = name or self.sender.partition("<")[0].strip('" ') or address
        day = f"{self.date.day} {self.date:%B %Y}" if isinstance(self.date, datetime) else self.date
        origin = ", ".join(one_line(part, _LONGEST_NAME) for part in (sender, day) if part)
        return (one_line(self.subject, _LONGEST_SUBJECT) or "No subject") + (f" ({origin})" if origin else "")

    @property
    def headers(self) -> str:
        date = f"{self.date:%A %Y-%m-%d %H:%M %z}" if isinstance(self.date, datetime) else self.date
        attached = ", ".join(attachment.name for attachment in self.content.attachments)
        fields = {"From": self.sender, **self.recipients, "Date": date, "Subject": self.subject, "Attached": attached}
        return "\n".join(f"{name}: {one_line(value)}" for name, value in fields.items() if value.strip())

    @cached_property
    def thread(self) -> Thread:
        return Thread(self.id or str(hash((self.headers, *self.content.paragraphs))), self.subject, self.references)


def encrypted() -> SourceError:
    return SourceError(
        "It is encrypted, or sealed with its signature (PGP or S/MIME).",
        "Save a decrypted copy from your mail program.",
    )
