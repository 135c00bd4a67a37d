"""The migrations give the schema that the code expects, and a released one never changes."""

import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine

from memorybot.storage.migrations import MIGRATIONS, m001_initial
from memorybot.storage.sql.schema import tables
from memorybot.storage.sql.sqlite import SqliteDatabase
from tests.support.schemas import sqlite_schema

HOMES = Path(__file__).parent.parent / "homes"


def schema_after(*steps, file=""):
    with create_engine(f"sqlite:///{file}", poolclass=NullPool).begin() as connection:
        for step in steps:
            step(connection)
        return sqlite_schema(connection)


def test_all_migrations_give_the_live_schema(tmp_path):
    with closing(SqliteDatabase(tmp_path / "new")) as record, record.read() as connection:
        assert sqlite_schema(connection) == schema_after(tables.create_all)


@pytest.mark.parametrize("number", range(1, len(MIGRATIONS) + 1))
def test_each_format_is_still_that_of_its_frozen_home(number):
    with zipfile.ZipFile(HOMES / f"format-{number}.zip") as home:
        assert schema_after(*MIGRATIONS[:number]) == schema_after(file=home.extract("memory/record.sqlite"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("digest TEXT", "checksum TEXT"),
        ("stamp INTEGER", "stamp BIGINT"),
        ("hash TEXT NOT NULL", "hash TEXT"),
        ("summary TEXT NOT NULL", "summary TEXT NOT NULL DEFAULT ''"),
        ("speaker TEXT", "speaker TEXT COLLATE NOCASE"),
        ("KEY (home, docs_path)", "KEY (docs_path, home)"),
        ("NOT NULL UNIQUE", "NOT NULL"),
        ("INDEX ix_bookings", "UNIQUE INDEX ix_bookings"),
        ("is_read = 0", "is_read = 1"),
        ("{id}", "INTEGER NOT NULL PRIMARY KEY"),
        ("{without_rowid}", ""),
    ],
)
def test_the_comparison_sees_a_difference(monkeypatch, old, new):
    released = schema_after(m001_initial.migrate)
    monkeypatch.setattr(m001_initial, "_DDL", m001_initial._DDL.replace(old, new, 1))
    assert schema_after(m001_initial.migrate) != released
