"""The real `serve` or `web` command, on a free port."""

import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.chat import wait_until


@contextmanager
def running(*arguments, stop=signal.SIGTERM, module="memorybot"):
    """Gives its address."""
    with tempfile.NamedTemporaryFile() as output:
        command = [sys.executable, "-m", module, *arguments, "--port", "0"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        said = Path(output.name).read_text
        try:
            wait_until(lambda: "Ctrl-C stops it" in said() or process.poll() is not None)
            assert process.poll() is None, said()
            yield re.search(r"(http://\S+\d)\.? .*Ctrl-C", said())[1]
        finally:
            process.send_signal(stop)
            process.wait(30)
        assert (process.returncode, "Traceback" in said()) == (0, False), said()
