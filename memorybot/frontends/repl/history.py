"""The lines typed at the prompt, which Up and Ctrl-R bring back."""

from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory, History

from memorybot.text import storable


class PromptHistory(History):
    """A history file that leaves out secrets, and is read again once /forget has replaced it.

    A FileHistory reads its file only once, so this class delegates to one and makes a new one for a new file.
    """

    def __init__(self, path: Path, is_secret: Callable[[str], bool]) -> None:
        super().__init__()
        path.touch(mode=0o600)
        self._path = path
        self._is_secret = is_secret
        self._history = FileHistory(path)
        self._inode: int | None = None

    async def load(self) -> AsyncGenerator[str, None]:
        """Yield the lines, newest first. prompt-toolkit calls this for each prompt."""
        inode = self._path.stat().st_ino if self._path.exists() else None
        if inode != self._inode:
            self._inode, self._history = inode, FileHistory(self._path)
        async for line in self._history.load():
            yield line

    def append_string(self, string: str) -> None:
        if not self._is_secret(string):
            with suppress(OSError):  # on a full disk, handling the line reports the error
                self._history.append_string(storable(string))

    def get_strings(self) -> list[str]:
        return self._history.get_strings()

    def load_history_strings(self) -> Iterable[str]:
        return self._history.load_history_strings()

    def store_string(self, string: str) -> None:
        self._history.store_string(string)
