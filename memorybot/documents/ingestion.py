"""Takes sources into a store: read, split, record, and report on each. Embedding comes after."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from memorybot.config import Settings
from memorybot.documents import mail_threads, pictures
from memorybot.documents.gaps import Gaps
from memorybot.documents.passed_over import PassedOver
from memorybot.documents.store import ContextStore
from memorybot.documents.tables.collector import TableCollector
from memorybot.errors import MemorybotError, SourceError
from memorybot.events import Events, Failure, Notice, Progress, Steps
from memorybot.ingest import capacity, ocr, own_files, readers, split
from memorybot.ingest.failures import out_of_memory
from memorybot.ingest.files import find_files
from memorybot.ingest.generated import check_not_generated, has_generated_name
from memorybot.ingest.limits import check_file, names_limit
from memorybot.ingest.nesting import Nesting
from memorybot.ingest.quotes import Quotes
from memorybot.redaction import without_own_keys
from memorybot.storage.sql.documents import SourceEntry
from memorybot.text import count, some_of
from memorybot.types import Fetched, Section

# When a stored file can no longer be read, its file state is the one that failed, this mark, and the cause.
_UNREADABLE = " unreadable: "
# Ends the digest of a file that has to be read again in silence: its passages have its old name in their context,
# or lack a quote whose original has gone.
RENAMED = ":renamed"
# Begins the digest of a source that lacks files which are over a limit, so that adding it again reads it again.
_PARTIAL = "partial-"


@dataclass
class Report:
    """What became of each source, by path or address."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # with the cause
    passages: int = 0  # of the added and updated ones
    moved: list[str] = field(default_factory=list)  # or renamed; by their new paths

    def __str__(self) -> str:
        names = ("added", "updated", "moved", "unchanged", "removed", "skipped")
        outcomes = {name: len(getattr(self, name)) for name in names}
        parts = [f"{count(number, 'source')} {name}" for name, number in outcomes.items() if number]
        size = f" ({count(self.passages, 'passage')})" if self.passages else ""
        return (", ".join(parts) or "no changes") + size


class Ingestion:
    """One batch of work on a store. A bad source is reported and never stops the rest."""

    def __init__(self, store: ContextStore, settings: Settings) -> None:
        self.store = store
        self.report = Report()
        self.docs_dir = settings.docs_dir
        self.limits = settings.limits
        self._named: set[Path] = set()  # by the user, singly or by a pattern with their suffix
        self._wanted: set[str] = set()  # keys. For a generated file, a pattern such as *.js is not enough
        self.home_suffix = f" (home {store.database.home[:6]})"  # of a key that another home has taken
        self.folder_of: dict[str, str] = {}  # the followed folder of each file that a sync found, by key
        self._batch: Sequence[Path] = ()
        self._due_mail: dict[str, Path] = {}  # the batch's files whose words are in `_quotes`, by key
        self._quotes = Quotes()
        self._replies: list[SourceEntry] = []  # to be read again, since mail that they quote has changed or gone

    def add_paths(self, names: Sequence[str], bases: Sequence[Path]) -> Events:
        files: dict[str, Path] = {}
        for name in names:
            try:
                for file in find_files(name, bases, self.docs_dir):
                    files.setdefault(file_key(file), file)
                    self._named.update([file] if name.lower().endswith(file.suffix.lower()) else [])
                    if Path(name).name == file.name or has_generated_name(name):
                        self._wanted.add(file_key(file))
            except SourceError as error:
                yield self.skip(name, error)
        yield from self.add_files(list(files.values()))

    def add_files(self, paths: Sequence[Path]) -> Events:
        passed_over, own = PassedOver(), []
        self._batch, self._due_mail = paths, {}
        for done, path in enumerate(paths):
            yield Progress("Reading", done, len(paths), "files")
            try:
                yield from self._add_file(path)
            except SourceError as error:
                failure = self._skip_file(path, error)
                if isinstance(error, own_files.OwnFileError) and path not in self._named:
                    own.append(path.name)
                elif (len(paths) == 1 and path in self._named) or not passed_over.take(path, error):
                    yield failure
            except OSError as error:
                yield self._skip_file(path, SourceError(f"{error.strerror}.", "Check its permissions."))
            except MemoryError:
                yield self._skip_file(path, out_of_memory())
        yield from passed_over.events()
        if own:
            yield Notice(f"Passed over memorybot's own backups, logs and exports: {some_of(own)}.")
        yield from self._restore_quotes()

    def remove(self, keys: Sequence[str], *, for_good: bool = False, followed: tuple[str, ...] = ()) -> Steps[bool]:
        """Remove sources. Replies to mail among them get their quotes back, and the result is whether there are any."""
        self._replies += (replies := mark_replies(self.store, keys))
        self.store.sources.remove(keys, for_good=for_good, followed=followed)
        yield from self._restore_quotes()
        return bool(replies)

    def add_source(self, entry: SourceEntry, title: str, sections: Iterable[Section]) -> Events:
        """Record a source, unless the store has it with this digest: then `sections` is never read."""
        known = self.store.sources.get(entry.key)
        entry = replace(entry, digest=pictures.digest_to_compare(entry.digest, known.digest if known else ""))
        entry = replace(entry, folder=entry.folder or (known.folder if known else ""))
        if known and known.digest == entry.digest:
            if known != entry:
                self.store.sources.update({entry.key: entry})
            self.report.unchanged.append(entry.key)
            return
        pieces, collector, gaps, characters = [], TableCollector(), Gaps(), 0
        keyless = (replace(one, text=without_own_keys(one.text)) for one in gaps.watch(collector.watch(sections)))
        for piece in split.split_sections(title, keyless):
            pieces.append(piece)
            characters += len(piece.text) + len(piece.location) + len(piece.keywords)
            capacity.PASSAGES.check(len(pieces), self.limits)
            capacity.CHARACTERS.check(characters, self.limits)
            if len(pieces) % 100 == 0:
                yield Progress(f"Reading {title}", len(pieces), 0, "passages")
        has_same_bytes = known is not None and content_of(known.digest) == content_of(entry.digest)
        if not pieces and (not known or gaps.has_failures or has_same_bytes):
            raise gaps.why_empty()
        if over_limit := gaps.over_limit():
            if known and has_same_bytes and not known.digest.startswith(_PARTIAL):  # the store has more of it
                raise SourceError(over_limit)
            entry = replace(entry, digest=_PARTIAL + entry.digest)
        if gaps.has_scans:
            entry = replace(entry, digest=pictures.digest_without_ocr(entry.digest))
        is_renamed = known is not None and known.digest == entry.digest + RENAMED
        if known and not has_same_bytes:
            self._replies += mark_replies(self.store, [entry.key])
        tables = [table.stored() for table in collector.tables()]
        self.store.sources.replace(entry, pieces, tables, is_renamed=is_renamed)
        if is_renamed:
            return
        (self.report.updated if known else self.report.added).append(entry.key)
        self.report.passages += len(pieces)
        yield from gaps.events(entry.key)

    def skip(self, name: str, error: MemorybotError) -> Failure:
        self.report.skipped[name] = str(error)
        return Failure(SourceError(f"Skipped {name}: {error.message}", error.hint))

    def skip_but_keep(self, path: Path, cause: str) -> Failure:
        stays = f"{cause} Its old text stays in the store."
        return self.skip(str(path), SourceError(stays, "Mend the file, or take it out with /remove."))

    def failed_state(self, path: Path | str) -> str:
        """What to note of a file that failed, so that it is read again when it changes, or when a limit does."""
        return file_state(path) + self._reading_conditions

    @cached_property
    def _reading_conditions(self) -> str:
        limits = self.limits
        state = f":{limits.max_file_mb}:{limits.max_unpacked_mb}:{limits.max_json_depth}"
        state += f":{limits.max_archive_files}:{limits.max_archive_depth}:{limits.max_reading_mb}"
        return state + ":ocr" * ocr.is_installed()

    def add_imported(self, source: Fetched, name_in_docs: str) -> Events:
        """Take another program's text of a file, unless the file itself is at hand: that is the better one."""
        docs_path = as_docs_path(name_in_docs)
        if (known := self.store.sources.get(source.address)) and known.file_state:
            self.report.unchanged.append(source.address)
            return
        if docs_path and os.path.isfile(file := file_in_docs(docs_path, self.docs_dir)):
            yield from self.add_files([file])
            if self.store.sources.get(file_key(file)):
                return
        yield from self.add_fetched(source, docs_path)

    def add_fetched(self, page: Fetched, docs_path: str = "") -> Events:
        content = repr((page.title, page.sections)).encode(errors="replace")
        try:
            yield from self.add_source(
                SourceEntry(page.address, digest(content), docs_path=docs_path), page.title, page.sections
            )
        except SourceError as error:
            yield self.skip(page.address, error)
        except MemoryError:
            yield self.skip(page.address, out_of_memory())

    def _skip_file(self, path: Path, error: SourceError) -> Failure:
        known = self.store.sources.get(file_key(path)) if os.path.isfile(path) else None
        cause = str(error) if names_limit(error.hint) else error.message
        if not known or self.store.sources.in_other_docs(known.key):
            has_stand_in = path_in_docs(path, self.docs_dir) in self._imported
            return self.skip_but_keep(path, cause) if has_stand_in else self.skip(str(path), error)
        self.store.sources.update({known.key: replace(known, file_state=self.failed_state(path) + _UNREADABLE + cause)})
        return self.skip_but_keep(path, cause)

    def _add_file(self, path: Path) -> Events:
        if not path.is_file():
            raise SourceError(
                "It cannot be read as a file or listed as a folder.", "Check its permissions, and any ignore files."
            )
        own_files.check_place(path)
        readers.check_format(path.name)
        check_file(path.stat().st_size, self.limits)
        if path not in self._named and readers.is_picture(path.name) and not self.store.sources.get(file_key(path)):
            pictures.check_worth_reading(path)
        state = file_state(path)  # taken first, so that a change while reading shows at the next sync
        own_files.check_content(path.name, data := path.read_bytes())
        key = file_key(path)
        if key not in self._wanted and not self.store.sources.get(key):
            check_not_generated(path.name, data)
        entry = SourceEntry(key, digest(data), state, path_in_docs(path, self.docs_dir), self.folder_of.get(key, ""))
        own_key = key + self.home_suffix
        if (entry.docs_path or entry.folder) and (theirs := self.store.sources.in_other_docs(entry.key)):
            if theirs.digest == entry.digest and not self.store.sources.get(own_key):
                self.report.unchanged.append(entry.key)
                return
            entry = replace(entry, key=own_key)
        yield from self.add_source(entry, path.stem, self._read(path, data))
        if superseded := [key for key in self._imported.pop(entry.docs_path, []) if key != entry.key]:
            self.store.sources.remove(superseded)

    def _read(self, path: Path, data: bytes) -> Iterator[Section]:
        if not readers.is_mail(path.name):
            yield from readers.read(path.name, data, self.limits)
            return
        if file_key(path) not in self._due_mail:  # or its own old text would count as the original of its quotes
            due = (one for one in self._batch if one == path or (readers.is_mail(one.name) and self._is_due(one)))
            self._due_mail = {file_key(one): one for one in due}
            self._quotes = mail_threads.known_words(self.store, self._due_mail, self.limits)
        yield from readers.read(path.name, data, self.limits, Nesting(self.limits, self._quotes))

    def _is_due(self, path: Path) -> bool:
        """Whether the store may lack a file as it is now."""
        known = self.store.sources.get(file_key(path))
        return not known or known.digest.endswith(RENAMED) or not _is_unchanged(known)

    def _restore_quotes(self) -> Events:
        if not self._replies:
            return
        marked, self._replies = dict.fromkeys(self.store.sources.get(one.key) for one in self._replies), []
        replies = [entry for entry in marked if entry and entry.digest.endswith(RENAMED)]
        if gone := [entry.key for entry in replies if not os.path.isfile(entry.key)]:
            lack = "may lack quotes of mail that has changed or left the store"
            yield Notice(f"{some_of(gone)} {lack}, and cannot be read again. Add the file again to restore them.")
        yield from self.add_files([Path(entry.key) for entry in replies if _is_unchanged(entry)])

    @cached_property
    def _imported(self) -> dict[str, list[str]]:
        """The sources whose text stands in for a file of docs/, by that file's path."""
        keys: dict[str, list[str]] = {}
        for entry in filter(is_stand_in, self.store.sources.entries(of_this_home=True)):
            keys.setdefault(entry.docs_path, []).append(entry.key)
        return keys


def mark_replies(store: ContextStore, keys: Sequence[str]) -> list[SourceEntry]:
    """Mark for reading again the mail that may quote these sources, before they change or go."""
    found = filter(None, map(store.sources.get, mail_threads.quoting(store, keys)))
    own = (entry for entry in found if not store.sources.in_other_docs(entry.key))
    marked = [replace(entry, digest=entry.digest.removesuffix(RENAMED) + RENAMED) for entry in own]
    store.sources.update({entry.key: entry for entry in marked})
    return marked


def _is_unchanged(entry: SourceEntry) -> bool:
    return os.path.isfile(entry.key) and file_state(entry.key) == entry.file_state


def is_stand_in(entry: SourceEntry) -> bool:
    """Whether it is imported text, which a file at its path in docs/ replaces."""
    return bool(entry.docs_path) and not entry.file_state


def path_in_docs(path: Path, docs_dir: Path) -> str:
    for spelling in (Path(os.path.abspath(path)), path.resolve()):
        if spelling.is_relative_to(docs_dir):
            return as_docs_path(spelling.relative_to(docs_dir).as_posix())
    return ""


def as_docs_path(name: str) -> str:
    return quote(os.fsencode(name))  # a name need not be valid UTF-8


def file_in_docs(docs_path: str, docs_dir: Path) -> Path:
    return docs_dir / os.fsdecode(unquote_to_bytes(docs_path))


def file_key(path: Path) -> str:
    return key_of(str(path.resolve()))


def key_of(real_path: str) -> str:
    return real_path if real_path.isascii() else os.fsencode(real_path).decode(errors="backslashreplace")


def file_state(path: Path | str) -> str:
    status = os.stat(path)
    return f"{split.VERSION}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def last_failure(entry: SourceEntry) -> tuple[str, str] | None:
    """The state in which a stored file last failed to be read, and the cause. None once it has been read."""
    state, mark, cause = entry.file_state.partition(_UNREADABLE)
    return (state, cause) if mark else None


def content_of(digest: str) -> str:
    """The hash in a digest, which is the same whichever version read the file."""
    return digest.removesuffix(RENAMED).partition(":")[2]


def digest(content: bytes) -> str:
    return f"{split.VERSION}:{hashlib.sha256(content).hexdigest()}"
