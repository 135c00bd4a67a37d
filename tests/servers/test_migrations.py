"""The migrations give the schema that the code expects, on PostgreSQL."""

from contextlib import closing

import pytest

from memorybot.config import load_settings
from memorybot.storage.migrations import MIGRATIONS, m001_initial
from memorybot.storage.sql.postgres import PostgresRecords
from memorybot.storage.sql.schema import PERSONAL_COLUMNS, tables
from tests.support.schemas import postgres_schema


@pytest.fixture
def records(use, home):
    use("postgres")
    with closing(PostgresRecords(load_settings(home))) as records:
        yield records


def schema_of(records, name):
    with records.open("store", name).read() as connection:
        return postgres_schema(connection, records.find("store", name))


def test_all_migrations_give_the_live_schema(records):
    for index in (index for table in tables.tables.values() for index in table.indexes):
        index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]
    with records.transaction("live") as connection:
        connection.exec_driver_sql("CREATE SCHEMA live")
        tables.create_all(connection)
        live = postgres_schema(connection, "live")
    assert schema_of(records, "new") == live


def test_the_planner_samples_no_personal_column(records):
    with records.open("memory", "").read() as connection:
        unsampled = connection.exec_driver_sql(
            "SELECT relname, attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid"
            " WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND attnum > 0 AND attstattarget = 0",
            (records.find("memory", ""),),
        )
        assert set(unsampled) == {(table, name) for table, names in PERSONAL_COLUMNS.items() for name in names}


def test_a_later_migration_reaches_its_own_record_by_bare_names(records):
    before = schema_of(records, "old")
    MIGRATIONS.append(lambda connection: connection.exec_driver_sql("ALTER TABLE notes ADD COLUMN colour TEXT"))
    try:
        assert [line[:4] for line in schema_of(records, "old") ^ before] == [("column", "notes", "4", "colour")]
        assert schema_of(records, "new") == schema_of(records, "old")
    finally:
        MIGRATIONS.pop()


def test_the_comparison_sees_a_difference(records, monkeypatch):
    released, ddl = schema_of(records, "released"), m001_initial._DDL
    changes = {
        "{id}": "BIGINT PRIMARY KEY",
        "{double}": "REAL",
        "= 0": "= 1",
        " UNIQUE,": ",",
        "{blob}": "BYTEA NOT NULL",
    }
    for number, (old, new) in enumerate(changes.items()):
        monkeypatch.setattr(m001_initial, "_DDL", ddl.replace(old, new, 1))
        assert schema_of(records, f"changed{number}") != released, old
