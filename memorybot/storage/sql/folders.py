"""The folders that a home follows for one store, and the files that a sync passes over."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import excluded_files, followed_folders, sources


class ExcludedFile(NamedTuple):
    """A row of `left_out`."""

    file_state: str  # in which it could not be read. Empty if the user removed it
    digest: str = ""
    last_state: str = ""


def exclude_file(connection: Connection, home: str, name: str, file_state: str, **as_source: str) -> None:
    include_file(connection, home, name)
    connection.execute(
        excluded_files.insert(), {"home": home, "docs_path": name, "file_state": file_state, **as_source}
    )


def include_file(connection: Connection, home: str, name: str) -> None:
    connection.execute(excluded_files.delete().filter_by(home=home, docs_path=name))


class FolderRecord:
    """Reads and writes this home's part of `followed_folders` and `left_out`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._home = database.home

    def names(self) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(followed_folders.c.folder).filter_by(home=self._home)))

    def follow(self, name: str) -> None:
        with self._database.write() as connection:
            connection.execute(followed_folders.delete().filter_by(home=self._home, folder=name))
            connection.execute(followed_folders.insert().values(home=self._home, folder=name))

    def unfollow(self, name: str) -> None:
        """Stop following a folder. Its sources stay, as copies."""
        with self._database.write() as connection:
            connection.execute(followed_folders.delete().filter_by(home=self._home, folder=name))
            connection.execute(sources.update().filter_by(home=self._home, folder=name).values(folder=""))

    def excluded(self) -> dict[str, ExcludedFile]:
        """The files that a sync passes over, by their paths within docs/ or else by their keys."""
        query = select(*excluded_files.c[("docs_path", *ExcludedFile._fields)]).filter_by(home=self._home)
        with self._database.read() as connection:
            return {row[0]: ExcludedFile(*row[1:]) for row in connection.execute(query).all()}

    def set_excluded(self, files: Mapping[str, ExcludedFile | None]) -> None:
        """Make a sync pass over these files. One with None is let in again."""
        if not files:
            return
        with self._database.write() as connection:
            for name, file in files.items():
                if file:
                    exclude_file(connection, self._home, name, **file._asdict())
                else:
                    include_file(connection, self._home, name)
