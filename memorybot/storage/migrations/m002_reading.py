"""Format 2: passages can be read in their order, and an answer keeps its citations."""

from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    connection.exec_driver_sql("CREATE INDEX ix_passages_position ON passages (parent_id, position)")
    connection.exec_driver_sql("DROP INDEX ix_passages_parent_id")
    connection.exec_driver_sql("ALTER TABLE messages ADD COLUMN citations TEXT NOT NULL DEFAULT ''")
    if connection.dialect.name == "postgresql":  # its planner would keep samples of text that is erased
        connection.exec_driver_sql("ALTER TABLE messages ALTER citations SET STATISTICS 0")
