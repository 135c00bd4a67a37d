"""Format 4: a fact knows the assistant that gave it."""

from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE facts ADD COLUMN origin TEXT NOT NULL DEFAULT ''")
