"""Adding a mailbox of 10,000 messages, against adding a tenth of it."""

import random
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path
from textwrap import fill, indent

from benchmarks.harness import memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider

_MESSAGES = 10_000
_NEW_THREADS = 0.25  # of the messages
_START = datetime(2020, 1, 1, tzinfo=UTC)


def write_mailbox(path: Path, size: int) -> None:
    """Each reply quotes its whole thread. Every other message also has an HTML form, and every tenth an attachment."""
    prose, chance = Prose(), random.Random(1)
    subject = plain = html = ""
    with path.open("wb") as file:
        for number in range(size):
            message, own = EmailMessage(), [prose.paragraph(4), prose.paragraph(3)]
            if not number or chance.random() < _NEW_THREADS:
                subject, plain, html = prose.sentence(5), "", ""
            else:
                message["In-Reply-To"] = f"<{number - 1}@example.org>"
            message["Subject"], message["Message-ID"] = "Re: " * bool(plain) + subject, f"<{number}@example.org>"
            message["From"], message["To"] = f"Desk {number % 50} <desk{number % 50}@example.org>", "all@example.org"
            message["Date"] = _START + timedelta(hours=number)
            plain = "\n\n".join([*map(fill, own), indent(plain, "> ", lambda _: True)])
            html = f"<p>{own[0]}</p><p>{own[1]}</p><blockquote>{html}</blockquote>"
            message.set_content(plain)
            if number % 2:
                message.add_alternative(html, subtype="html")
            if number % 10 == 0:
                message.add_attachment(prose.paragraph(30).encode(), "text", "plain", filename="notes.txt")
            file.write(b"From desk@example.org Wed Jan  1 00:00:00 2020\n" + bytes(message) + b"\n")


def main() -> None:
    provider, seconds = SyntheticProvider(), []
    for size in (_MESSAGES // 10, _MESSAGES):
        with scratch_home(**provider.settings) as folder:
            write_mailbox(path := folder / "inbox.mbox", size)
            added = memorybot("add", path)
            seconds.append(added.seconds)
            figures = f"{added.seconds:.1f} s, peak {added.peak_megabytes:.0f} MB. {added.output.strip()}"
            print(f"{size:,} messages, {path.stat().st_size / 1e6:.0f} MB: {figures}", flush=True)
    print(f"ratio {seconds[1] / seconds[0]:.1f}")


if __name__ == "__main__":
    main()
