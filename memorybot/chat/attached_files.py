"""The files outside the store that a conversation may read."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.errors import SourceError
from memorybot.events import Events, Notice
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.attachments import Attachment


class AttachedFiles:
    """A file gets here only through `ask`, or through an @ that a person has confirmed in the terminal."""

    def __init__(self, workspace: Workspace) -> None:
        self.is_at_terminal = False  # set by the one front end where a person, and no pipe or program, types
        self.new: list[str] = []  # the paths that the next turn points at
        self.aliases: dict[str, str] = {}  # the paths that names such as ~/a.md or ../a.md were found to mean
        self._workspace = workspace
        self._by_path: dict[str, Attachment] = {}

    @property
    def all(self) -> list["Attachment"]:
        return list(self._by_path.values())

    @property
    def paths(self) -> list[str]:
        return list(self._by_path)

    def attach(self, file: Path | bytes) -> Events:
        """Read a file, and have the next turn point at it."""
        attachment = self.read(file)
        self.new.append(attachment.path)
        yield from attachment.notices

    def restore(self, paths: Iterable[str]) -> Events:
        """Read again the files of a conversation that is resumed."""
        for path in (path for path in paths if path not in self._by_path):
            try:
                if not os.path.isabs(path):
                    raise SourceError("It was piped in, and is not kept.")
                self.read(Path(path))
            except SourceError as error:
                yield Notice(f"This conversation goes on without {os.path.basename(path)}. {error.message}")

    def clear(self) -> None:
        self.new, self.aliases, self._by_path = [], {}, {}

    def read(self, file: Path | bytes) -> "Attachment":
        """Let the conversation see a file from now on."""
        from memorybot.documents.attachments import read_attachment, read_piped

        limits = self._workspace.settings.limits
        attachment = read_piped(file, limits) if isinstance(file, bytes) else read_attachment(file, limits)
        self._by_path[attachment.path] = attachment
        return attachment
