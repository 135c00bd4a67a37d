"""Format 3: a store can follow folders, and knows a removed file under another name."""

from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    connection.exec_driver_sql(
        "CREATE TABLE followed_folders (home TEXT NOT NULL, folder TEXT NOT NULL, PRIMARY KEY (home, folder))"
    )
    for table, column in (("sources", "folder"), ("left_out", "digest"), ("left_out", "last_state")):
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
