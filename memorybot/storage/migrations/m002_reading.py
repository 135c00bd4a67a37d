"""Format 2: passages can be read in their order, an answer keeps its citations, and a source its tables."""

from sqlalchemy import Connection

_SOURCE_TABLES = """
CREATE TABLE source_tables (
    source_id BIGINT NOT NULL,
    position INTEGER NOT NULL,
    sheet TEXT NOT NULL,
    row_count BIGINT NOT NULL,
    description TEXT NOT NULL,
    "database" {blob} NOT NULL,
    PRIMARY KEY (source_id, position)
)
"""


def migrate(connection: Connection) -> None:
    connection.exec_driver_sql("CREATE INDEX ix_passages_position ON passages (parent_id, position)")
    connection.exec_driver_sql("DROP INDEX ix_passages_parent_id")
    connection.exec_driver_sql("ALTER TABLE messages ADD COLUMN citations TEXT NOT NULL DEFAULT ''")
    is_postgres = connection.dialect.name == "postgresql"
    connection.exec_driver_sql(_SOURCE_TABLES.format(blob="BYTEA" if is_postgres else "BLOB"))
    if is_postgres:  # its planner would keep samples of text that is erased
        connection.exec_driver_sql("ALTER TABLE messages ALTER citations SET STATISTICS 0")
