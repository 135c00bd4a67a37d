"""Times a chat program on a pty."""

import time
from collections.abc import Sequence

import pexpect

_TYPING_SECONDS = 3  # between the prompt and the first Enter: a short question, typed fast
_READING_SECONDS = 0.5


class TimedChat:
    def __init__(self, command: Sequence[str]) -> None:
        start = time.perf_counter()
        self._process = pexpect.spawn(command[0], list(command[1:]), dimensions=(40, 100), encoding="utf-8")
        self._process.delaybeforesend = self._process.delayafterread = None
        self._process.expect(r">(?: |\x1b\[)")
        self.launch_seconds = time.perf_counter() - start
        self._pause = _TYPING_SECONDS

    def seconds_to(self, first_word: str, question: str, *, pauses: bool = True) -> float:
        """From Enter until the answer's first word is on the screen. Unless it `pauses`, Enter comes with the text."""
        self._process.send(question if pauses else "")
        deadline = time.perf_counter() + self._pause
        while (left := deadline - time.perf_counter()) > 0:
            if self._process.expect(["\x1b\\[6n", pexpect.TIMEOUT], timeout=left) == 0:
                self._process.send("\x1b[1;1R")  # as a terminal does, when asked where its cursor is
        self._process.expect([pexpect.TIMEOUT, "(?s).+"], timeout=0)
        self._pause = _READING_SECONDS
        start = time.perf_counter()
        self._process.send("\r" if pauses else f"{question}\r")
        self._process.expect_exact(first_word)
        seconds = time.perf_counter() - start
        self._process.expect(r">(?: |\x1b\[)")
        return seconds

    def close(self) -> None:
        self._process.close(force=True)
