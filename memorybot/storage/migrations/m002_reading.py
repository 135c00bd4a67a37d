"""Format 2: passages can be read in their order, an answer keeps its citations, a source its tables, a fact its key."""

from sqlalchemy import Connection, text

from memorybot.storage.migrations.m002_fact_keys import format_1_keys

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
    _add_fact_keys(connection)
    if is_postgres:  # its planner would keep samples of text that is erased
        connection.exec_driver_sql("ALTER TABLE messages ALTER citations SET STATISTICS 0")
        connection.exec_driver_sql('ALTER TABLE facts ALTER "key" SET STATISTICS 0')


def _add_fact_keys(connection: Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE facts ADD COLUMN \"key\" TEXT NOT NULL DEFAULT ''")
    connection.exec_driver_sql("ALTER TABLE facts ADD COLUMN is_pending BOOLEAN NOT NULL DEFAULT FALSE")
    for user in connection.scalars(text('SELECT DISTINCT "user" FROM facts')).all():
        rows = connection.execute(
            text('SELECT id, subject, value FROM facts WHERE "user" = :user'), {"user": user}
        ).all()
        keys = format_1_keys((row.subject, row.value) for row in rows)
        values = [{"id": row.id, "key": key} for row, key in zip(rows, keys, strict=True)]
        connection.execute(text('UPDATE facts SET "key" = :key WHERE id = :id'), values)
