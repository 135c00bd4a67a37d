"""Writing a message in the user's editor."""

import sys
import tempfile
from pathlib import Path

import click

from memorybot.errors import SourceError, UsageError
from memorybot.text import decode, storable


def write_message() -> str:
    """Open $VISUAL or $EDITOR on an empty file, and return what was saved there."""
    if not sys.stdout.isatty():
        raise UsageError("/edit needs a terminal, and the output is piped.", "Start memorybot without the pipe.")
    # A private folder, so that the editor's swap and backup files are private and removed too.
    with tempfile.TemporaryDirectory(prefix="memorybot-") as folder:
        path = Path(folder, "message.md")
        path.touch(mode=0o600)
        try:
            click.edit(filename=str(path))
        except (click.ClickException, ValueError) as error:  # the latter for a quote that is never closed
            hint = 'VISUAL or EDITOR names it, such as nano or "code --wait".'
            raise UsageError(f"The editor failed ({error}), so nothing was sent.", hint) from None
        try:
            return storable(decode(path.read_bytes())).rstrip().lstrip("\n") if path.exists() else ""
        except SourceError:
            raise UsageError("The editor saved no text, so nothing was sent.", "Save it as plain text.") from None
