"""Imitates on Linux one rule of Windows: what is open or mapped cannot be deleted, renamed or replaced.

It sees the files of this process, and only the calls that Python makes: not those of SQLite or tantivy themselves.
"""

import errno
import os
from contextlib import suppress
from pathlib import Path

IN_USE = "The process cannot access the file because it is being used by another process"


def files_in_use():
    paths = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(FileNotFoundError):  # closed meanwhile
            paths.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return paths


def imitate_windows(monkeypatch):
    def guard(call):
        def guarded(*paths, **options):
            folder = options.get("dir_fd")
            for path in paths:
                whole = os.path.realpath(Path("" if folder is None else f"/proc/self/fd/{folder}", path))
                if any(
                    (used == whole or used.startswith(f"{whole}/")) and os.path.isfile(used) for used in files_in_use()
                ):
                    raise PermissionError(errno.EACCES, IN_USE, whole)
            return call(*paths, **options)

        return guarded

    for name in ("unlink", "remove", "rename", "replace"):
        monkeypatch.setattr(os, name, guard(getattr(os, name)))
