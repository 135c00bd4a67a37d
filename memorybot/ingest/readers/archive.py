"""Reads a zip archive: each member by its own reader, under its name. Nothing is ever written to disk."""

import lzma
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from stat import S_ISLNK
from zipfile import ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from memorybot.errors import SourceError
from memorybot.ingest import own_files, readers
from memorybot.ingest.files import is_hidden
from memorybot.ingest.limits import check_file
from memorybot.ingest.nesting import Nesting
from memorybot.ingest.readers import mail
from memorybot.ingest.readers.members import Labels, read_member, under
from memorybot.ingest.signatures import ZIP_ENTRY, protected
from memorybot.types import Section

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a member's flags
_METHODS = (ZIP_STORED, ZIP_DEFLATED, ZIP_LZMA)  # not bzip2: zipfile cannot stop it at the declared size
_STEP = 4_096  # bytes. In such steps, a member that lies about its size is stopped in time
_AGAIN = "Save or download it again."


def read(data: bytes, nesting: Nesting) -> Iterator[Section]:
    with _open(data, nesting) as archive:
        members = _members(archive)
        if members and all(member.flag_bits & _ENCRYPTED for _, member in members):
            raise protected()
        _survey(archive, nesting)
        nesting.take(len(members), sum(member.file_size for _, member in members))
        for name, member in members:
            if readers.is_mail(name):
                with suppress(SourceError):  # it is named below
                    mail.note_originals(_unpack(archive, member, nesting), nesting)
        labels = Labels()
        for name, member in members:
            yield from under(labels.add(name), read_member(name, partial(_unpack, archive, member, nesting), nesting))


def _open(data: bytes, nesting: Nesting) -> ZipFile:
    # Listing a million entries takes seconds. Entries that are passed over do not count, hence the margin.
    nesting.check(files=data.count(ZIP_ENTRY) // 10)
    try:
        archive = ZipFile(BytesIO(data))
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise SourceError("It is damaged or incomplete: its list of files cannot be read.", _AGAIN) from error
    own_files.check_archive(archive)
    return archive


def _members(archive: ZipFile) -> list[tuple[str, ZipInfo]]:
    """The files with their names, without those that are passed over in a folder."""
    paths = [(_path(member), member) for member in archive.infolist()]
    entries: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for path, _ in paths:
        for depth in range(max(len(path) - own_files.DEEPEST_IN_A_RECORD, 0), len(path)):
            entries[path[:depth]].add(path[depth])
    own = {(*folder, name) for folder, names in entries.items() for name in own_files.record_entries(names)}
    return [
        ("/".join(path), member)
        for path, member in paths
        if path
        and member.file_size
        and not S_ISLNK(member.external_attr >> 16)
        and not any(is_hidden(part) or part == "__MACOSX" for part in path)
        and own.isdisjoint(path[: len(path) - up] for up in range(own_files.DEEPEST_IN_A_RECORD))
    ]


def _path(member: ZipInfo) -> tuple[str, ...]:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS and many Unix programs write UTF-8, and do not say so
            name = name.encode("cp437").decode()
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _survey(archive: ZipFile, nesting: Nesting) -> None:
    """Check the limits against what the archive and those in it declare, so that a bomb is refused before any work."""
    files = size = 0

    def add(archive: ZipFile, nesting: Nesting) -> None:
        nonlocal files, size
        members = _members(archive)
        files, size = files + len(members), size + sum(member.file_size for _, member in members)
        nesting.check(files, size)
        for member in (member for name, member in members if name.lower().endswith(".zip")):
            try:
                inside = nesting.inside()
                inner = _open(_unpack(archive, member, nesting), inside)
            except SourceError:  # it is named when its turn comes
                continue
            add(inner, inside)

    add(archive, nesting)


def _unpack(archive: ZipFile, member: ZipInfo, nesting: Nesting) -> bytes:
    if member.flag_bits & _ENCRYPTED:
        raise protected()
    if member.compress_type not in _METHODS:
        raise SourceError("It is packed by an unusual method.", "Pack it again with Deflate, or add it unpacked.")
    check_file(member.file_size, nesting.limits)
    try:
        with archive.open(member) as file, BytesIO() as unpacked:
            unpacked.writelines(iter(partial(file.read, _STEP), b""))
            return unpacked.getvalue()
    except (BadZipFile, EOFError, NotImplementedError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise SourceError("It is damaged in the archive.", _AGAIN) from error
