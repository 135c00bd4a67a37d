"""Diagnoses a home: the settings in force, the models, each record and its indexes. It repairs only the indexes."""

import difflib
import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from memorybot.config import VARIABLES, Settings, read_env_file
from memorybot.errors import MemorybotError, ProviderError, SettingsError, describe_os_error
from memorybot.events import Events, Failure, Notice, Progress, Result, Steps, Table
from memorybot.redaction import is_secret_name, without_password
from memorybot.services.providers import check_chat_model
from memorybot.text import count, file_size
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.storage.protocols import Index, Kind
    from memorybot.storage.sql.database import Database

_LEAST_FREE_BYTES = 50_000_000


def diagnose(workspace: Workspace) -> Steps[bool]:
    """Run every check, and return whether all passed."""
    failures = 0
    for event in _run_checks(workspace):
        failures += isinstance(event, Failure)
        yield event
    yield Result(f"{count(failures, 'check')} failed." if failures else "All is well.")
    return not failures


def _run_checks(workspace: Workspace) -> Events:
    embedders: set[str] = set()
    yield _in_force(workspace.settings)
    yield from _check("The home", _check_home(workspace.settings))
    yield from _check_records(workspace, embedders)
    yield from _check("The chat model", _check_chat(workspace))
    yield from _check("The embedders", _check_embedders(workspace, embedders))


def _check(label: str, work: Events) -> Events:
    """Run one check under a label. Its failure becomes an event, so that the other checks still run."""
    yield Progress(f"Checking {label[0].lower()}{label[1:]}")
    try:
        for event in work:
            yield Result(f"{label}: {event.text}") if isinstance(event, Result) else event
    except (MemorybotError, OSError) as error:
        cause = describe_os_error(error) if isinstance(error, OSError) else error
        yield Failure(MemorybotError(f"{label}: {cause.message}", cause.hint))


def _in_force(settings: Settings) -> Table:
    """The settings in force, and where each is from. A key is only said to be set."""
    names = ("provider", "model", "window_messages", "max_prompt_tokens", "max_answer_tokens", "lookups")
    shown = {"MEMORYBOT_HOME": str(settings.home), **{name.upper(): str(getattr(settings, name)) for name in names}}
    shown |= {name.upper(): str(limit) for name, limit in asdict(settings.rates).items() if limit}
    shown["UPKEEP"] = "on" if settings.upkeep else "off"
    for name in VARIABLES:
        if value := settings.values.get(name):
            shown.setdefault(name, "(set)" if is_secret_name(name) else without_password(value))
    in_file = read_env_file(settings.home)

    def origin(name: str) -> str:
        return "environment" if os.environ.get(name, "").strip() else ".env" if in_file.get(name) else ""

    return Table(("setting", "value", "from"), tuple((name, value, origin(name)) for name, value in shown.items()))


def _check_home(settings: Settings) -> Events:
    in_file = read_env_file(settings.home)
    for name in sorted(in_file.keys() - set(VARIABLES)):  # others may be meant for a LangChain provider
        if meant := difflib.get_close_matches(name.upper(), VARIABLES, n=1, cutoff=0.85):
            yield Notice(f".env has {name}, which memorybot does not read. Did you mean {meant[0]}?")
    has_keys = any(value and is_secret_name(name) for name, value in in_file.items())
    if has_keys and os.name == "posix" and settings.env_file.stat().st_mode & settings.home.stat().st_mode & 0o044:
        yield Notice(f"Other users can read the keys in .env. Run: chmod 600 {settings.env_file}")
    folders = (settings.home, settings.memory_dir)
    if os.name == "posix" and all(folder.is_dir() and folder.stat().st_mode & 0o011 for folder in folders):
        yield Notice(f"Other users may be able to read your conversations. Run: chmod 700 {settings.home}")
    try:
        tempfile.TemporaryFile(dir=settings.home).close()
    except OSError as error:
        raise SettingsError(f"It cannot be written to ({error.strerror}).", "Check its permissions and disk.") from None
    if (free := shutil.disk_usage(settings.home).free) < _LEAST_FREE_BYTES:
        raise SettingsError(f"Its disk has only {file_size(free)} free.", "Free some space.")
    yield Result(f"writable, with {file_size(free)} free.")


def _check_records(workspace: Workspace, embedders: set[str]) -> Events:
    from memorybot.storage.protocols import KINDS

    try:
        found = [(kind, name) for kind in KINDS for name in sorted(workspace.backends.records.names(kind))]
    except MemorybotError as error:
        yield Failure(error)
        return
    for kind, name in found:
        yield from _check(f"The {kind} {name}".strip(), _check_record(workspace, kind, name, embedders))


def _check_record(workspace: Workspace, kind: "Kind", name: str, embedders: set[str]) -> Events:
    from memorybot.storage.sql.vectors import VectorRecord

    backends = workspace.backends
    with closing(backends.records.open(kind, name)) as record:
        record.check()
        yield Result("its record is sound.")
        if kind == "table":  # which index it uses, and with which embedder, only its program knows
            return
        if kind == "memory":
            workspace.memory.scrub()
            workspace.memory.drafts.recover()
            yield from workspace.memory.split_messages()
        vectors = VectorRecord(record)
        embedders.add(vectors.embedder())
        if kind == "store" and (waiting := len(vectors.missing())):
            yield Notice(f"Only keywords find {count(waiting, 'passage')} of the store {name}. /sync embeds them.")
        keywords: list[Index] = [backends.keyword_index(record)] if workspace.settings.uses_keywords else []
        for index in (*keywords, backends.vector_index(record)):
            yield from _check_index(index, record)


def _check_index(index: "Index", record: "Database") -> Events:
    from memorybot.storage.indexes.repair import check_index

    try:
        passages = yield from check_index(index, record)
    except MemorybotError as error:
        yield Failure(error)
    else:
        state = "was rebuilt" if index.was_rebuilt else "is sound"
        yield Result(f"its index of {index.kind} {state} ({count(passages, 'passage')}).")


def _check_chat(workspace: Workspace) -> Events:
    from memorybot.models.local_chat import gguf_path

    settings = workspace.settings
    if settings.has_small_model and not gguf_path(settings.model).is_file():
        yield Result(f"{settings.model} will be fetched with the first message.")
        return
    if settings.provider == "local":
        yield from workspace.models.chat.prepare()
    check_chat_model(workspace.models.chat)
    yield Result(f"{settings.model} ({settings.provider}) answers.")


def _check_embedders(workspace: Workspace, names: set[str]) -> Events:
    """Try each embedder in use. Only a word of our own is sent, and nothing is downloaded."""
    from memorybot.models.local_embedder import LocalEmbedder
    from memorybot.models.multilingual_embedder import MultilingualEmbedder

    for name in sorted(filter(None, names)) or [workspace.models.preferred_embedder]:
        embedder = workspace.models.embedder(name)
        if isinstance(embedder, LocalEmbedder | MultilingualEmbedder) and not embedder.is_downloaded():
            yield Result(f"{name} will be fetched when it is first needed.")
            continue
        embedder.warm_up()
        yield from embedder.admit(["OK"])
        if not (vector := embedder.embed(["OK"])[0]).any():
            raise ProviderError(f"{name} gave no usable vector.", "Check EMBEDDING_MODEL and its server.")
        yield Result(f"{name} answers, with {len(vector):,} dimensions.")
