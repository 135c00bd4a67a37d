"""Format 4: a fact knows the assistant that gave it, a conversation its program and project; histories are followed.

A message or fact that is dated by a wrong clock can be sorted by another time. Answers whose `arr[1]` was indexed
as `arr` are split again.
"""

import re

from sqlalchemy import Connection, text

_FOLLOWED_HISTORIES = """
CREATE TABLE followed_histories (
    home TEXT NOT NULL,
    path TEXT NOT NULL,
    store TEXT NOT NULL,
    since {double} NOT NULL,
    seen TEXT NOT NULL,
    PRIMARY KEY (home, path)
)
"""
_ANY_UUID = "________-____-____-____-____________"
_MAY_BE_CODE = re.compile(r"(?:[A-Za-z0-9_()\[]|= ?)\[\d")


def migrate(connection: Connection) -> None:
    for table, column in (("facts", "origin"), ("conversations", "program"), ("conversations", "project")):
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
    for program in ("ChatGPT", "Claude"):  # their importers have always named a conversation so
        connection.execute(
            text("UPDATE conversations SET program = :program WHERE name LIKE :name"),
            {"program": program, "name": f"{program.lower()}-{_ANY_UUID}"},
        )
    answers = connection.execute(text("SELECT id, text FROM messages WHERE source_count > 0"))
    if with_code := [{"id": id} for id, said in answers if _MAY_BE_CODE.search(said)]:
        connection.execute(text("UPDATE messages SET split_version = 0 WHERE id = :id"), with_code)
    is_postgres = connection.dialect.name == "postgresql"
    double = "DOUBLE PRECISION" if is_postgres else "DOUBLE"
    connection.exec_driver_sql(_FOLLOWED_HISTORIES.format(double=double))
    for table in ("messages", "facts"):
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN sort_time {double}")
    if is_postgres:  # its planner would keep samples of text that is erased
        connection.exec_driver_sql("ALTER TABLE conversations ALTER project SET STATISTICS 0")
