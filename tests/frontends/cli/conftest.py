import io
import sys
from types import SimpleNamespace

import pytest

from memorybot.frontends.cli import detached_upkeep, main
from memorybot.frontends.cli.run import Run


@pytest.fixture
def shell(monkeypatch, capsys):
    """The command in this process, which is far quicker. `upkeep` says whether it would have left that running."""

    def shell(*arguments, stdin=b"", status=0):
        started, run = [], Run()
        monkeypatch.setattr(detached_upkeep, "start", started.append)
        monkeypatch.setattr(sys, "argv", ["memorybot", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            ended = main._exit_status(run)
        finally:
            if run.bot:
                run.bot.close()
        out, err = capsys.readouterr()
        assert ended == status, err
        return SimpleNamespace(stdout=out, stderr=err, upkeep=bool(started))

    return shell
