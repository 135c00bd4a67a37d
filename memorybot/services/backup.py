"""Backups: an archive that, unpacked, is the home. It has no keys and no indexes."""

import os
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memorybot.config import Settings, read_env_file
from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError, StoreError, describe_os_error
from memorybot.events import Events, Failure, Notice, Progress, Result, Steps
from memorybot.ingest.own_files import BACKUP_COMMENT
from memorybot.redaction import is_secret_name, without_keys, without_password
from memorybot.services.output_files import write_file
from memorybot.text import count, file_size
from memorybot.workspace import Workspace

Contents = dict[str, Path]  # files, by their names in the archive

SCRATCH_PREFIX = ".backup"
_FOLDERS = ("prompts", "uploads")


def back_up(workspace: Workspace, path: Path, dialog: Dialog) -> Events:
    """Write the home to a zip or a tar file, while it may be in use."""
    return write_file(path, "backup.zip", lambda: _write_backup(workspace, path), dialog)


def _write_backup(workspace: Workspace, path: Path) -> Events:
    settings = workspace.settings
    # A scratch folder beside it, so that a failure leaves an older backup as it was.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=SCRATCH_PREFIX) as folder:
        scratch = Path(folder).resolve()
        # The records come first, so that the logs never hold what the memory had already forgotten.
        contents, is_whole = yield from _records(workspace, scratch, must_be_whole=path.exists())
        contents |= _logs(workspace, scratch) | _env_file(settings, scratch)
        contents |= {
            name: file
            for name, file in _own_files(settings).items()
            if scratch not in file.parents and file != path.resolve()
        }
        (new := scratch / "archive").touch(mode=0o600)
        with _archive(new, path.name.lower()) as add:
            for done, (name, file) in enumerate(contents.items()):
                yield Progress("Backing up", done, len(contents), "files")
                try:
                    add(file, name)
                except (FileNotFoundError, PermissionError) as error:
                    is_whole = False
                    yield Failure(MemorybotError(f"Not in the backup: {describe_os_error(error)}"))
        with new.open("r+b") as written:
            os.fsync(written.fileno())
        new.replace(path)
    if "DATABASE_URL" in settings.values:
        is_whole = False
        yield Failure(StoreError("The records in PostgreSQL are not in the backup.", "Save them with pg_dump."))
    if not settings.docs_dir.is_relative_to(settings.home):
        outside = f"{settings.docs_dir} is outside the home, and not in the backup."
        yield Notice(f"{outside} Save it too: a store lets go of the files that are missing from it.")
    size = f"{count(len(contents), 'file')}, {file_size(path.stat().st_size)}"
    restoring = "To restore it, unpack it into a folder and use that as --home." if is_whole else "It is incomplete."
    yield Result(f"Wrote {path} ({size}), without keys. {restoring}")


def _records(workspace: Workspace, scratch: Path, *, must_be_whole: bool) -> Steps[tuple[Contents, bool]]:
    """Copies of the records, and whether they are all there."""
    from memorybot.storage.protocols import KINDS
    from memorybot.storage.sql.peek import RECORD_FILE

    settings, embedded = workspace.settings, workspace.backends.embedded
    places = {"store": _place(settings, settings.stores_dir, "db"), "table": "tables"}
    places["memory"] = _place(settings, settings.memory_dir, "memory")
    if embedded.find("memory", ""):
        with suppress(StoreError, OSError):  # damage is reported below, when its turn comes
            workspace.memory.drafts.recover()
    elif must_be_whole and workspace.backends.records is embedded and not any(map(embedded.names, KINDS)):
        raise StoreError(f"There is no store or memory in {settings.home}.", "Check --home. The older backup is kept.")
    (empty := scratch / "empty").touch(mode=0o600)
    contents: Contents = {}
    is_whole = True
    for kind in KINDS:
        for name in embedded.names(kind):
            yield Progress(f"Copying the {kind} {name}".strip())
            member, copy = Path(places[kind], name, RECORD_FILE).as_posix(), scratch / f"record-{len(contents)}"
            try:
                with closing(embedded.open(kind, name)) as record:
                    record.snapshot(copy)
            except StoreError as error:
                if must_be_whole:  # the older backup may hold its last sound copy
                    raise StoreError(error.message, f"{error.hint} The older backup is kept.") from error
                yield Failure(StoreError(f"Not in the backup: {error.message}", error.hint))
                is_whole = False
                continue
            copy.chmod(0o600)
            # Unpacked over a home, the empty log replaces one that belongs to a later state of the record.
            contents |= {member: copy, f"{member}-wal": empty}
    return contents, is_whole


def _logs(workspace: Workspace, scratch: Path) -> Contents:
    """Copies of the daily logs and the input history, since a chat may be writing to them."""
    log, history = workspace.daily_log, workspace.settings.history_file
    texts = {f"chat_logs/{day}.md": log.read(day) for day in log.days()}
    if history.is_file():
        texts[history.name] = history.read_text(encoding="utf-8", errors="replace")
    return {name: _written(scratch / Path(name).name, without_keys(text)) for name, text in texts.items()}


def _env_file(settings: Settings, scratch: Path) -> Contents:
    """A new .env without keys. It is not copied, since a comment may hold an old key."""
    moved = {"VECTOR_STORE_BASE_DIR": settings.stores_dir, "MEMORY_VECTOR_STORE_DIR": settings.memory_dir}
    values = {name: value for name, value in read_env_file(settings.home).items() if value and not is_secret_name(name)}
    values |= {name: _place(settings, folder, "") for name, folder in moved.items() if name in settings.values}
    if "VECTOR_STORE_DIR" in settings.values:
        values["VECTOR_STORE_DIR"] = f"{_place(settings, settings.stores_dir, 'db')}/{settings.default_store}"
    if "DOCS_DIR" in settings.values:
        values["DOCS_DIR"] = _place(settings, settings.docs_dir, str(settings.docs_dir))
    lines = [f"{name}={without_keys(without_password(value))!r}\n" for name, value in values.items() if value]
    return {".env": _written(scratch / ".env", "".join(lines))} if lines else {}


def _own_files(settings: Settings) -> Contents:
    from memorybot.ingest.files import walk

    home, docs = settings.home, settings.docs_dir
    files = [file for name in _FOLDERS for file in (home / name).rglob("*")]
    if docs.is_relative_to(home) and docs.is_dir():
        # A store would drop a source whose file is gone: so ignored files too, and those behind links to folders.
        files += [*docs.rglob("*"), *walk(docs, docs)]
    wanted = (file for file in sorted(files) if not file.name.startswith(".env") and os.path.isfile(file))
    return {file.relative_to(home).as_posix(): file for file in wanted}


def _place(settings: Settings, folder: Path, otherwise: str) -> str:
    """Where a folder is within the home."""
    return folder.relative_to(settings.home).as_posix() if folder.is_relative_to(settings.home) else otherwise


def _written(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_bytes(text.encode())
    return path


@contextmanager
def _archive(path: Path, name: str) -> Iterator[Callable[[Path, str], None]]:
    if name.endswith((".tar", ".tar.gz", ".tgz")):
        with (
            tarfile.open(path, "w", dereference=True)
            if name.endswith(".tar")
            else tarfile.open(path, "w:gz", compresslevel=1, dereference=True)
        ) as tar:
            yield tar.add
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.comment = BACKUP_COMMENT
            yield lambda file, member: archive.write(file, os.fsencode(member).decode(errors="backslashreplace"))
