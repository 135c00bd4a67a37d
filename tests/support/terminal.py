"""The real command on a pty, read through a terminal emulator."""

import signal
import sys
import time

import pexpect
import pyte
import pytest


def _heed_signals():
    """As in a login shell. A test run in the background or under nohup would pass on that it ignores them."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    def __init__(self, *arguments, columns=100, lines=60):
        if sys.platform == "win32":
            pytest.skip("Windows has no pty.")
        self.raw = ""
        self._screen = pyte.Screen(columns, lines)
        self._stream = pyte.Stream(self._screen)
        self.process = pexpect.spawn(
            sys.executable,
            list(arguments or ("-m", "memorybot")),
            dimensions=(lines, columns),
            encoding="utf-8",
            preexec_fn=_heed_signals,
        )
        self._screen.write_process_input = self.process.send  # it answers when asked where the cursor is
        self.process.delaybeforesend = None

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    @property
    def current_line(self):
        return self._screen.display[self._screen.cursor.y].rstrip()

    def wait_for(self, wanted, seconds=45):
        is_there = wanted if callable(wanted) else lambda: wanted in self.text
        deadline = time.monotonic() + seconds
        while not is_there():
            assert time.monotonic() < deadline, f"{wanted!r} did not appear in:\n{self.text}"
            try:
                data = self.process.read_nonblocking(65_536, timeout=0.05)
            except pexpect.TIMEOUT:
                continue
            self.raw += data
            self._stream.feed(data)

    def wait_for_prompt(self):
        self.wait_for(lambda: self.current_line == ">")

    def press(self, keys):
        self.process.send(keys)

    def enter(self, line, until):
        self.wait_for_prompt()
        self.press(line + "\r")
        self.wait_for(until)

    def quit(self):
        self.wait_for_prompt()
        self.press("\x04")
        self.process.expect(pexpect.EOF)
        self.process.close()
        return self.process.exitstatus
