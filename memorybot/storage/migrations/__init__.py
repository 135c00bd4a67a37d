"""The migrations that build a record's schema. A record's format is the number of them that have run on it.

To change the schema, change `sql/schema.py`, add a module here with a `migrate(connection)`, and append it to
`MIGRATIONS`. A migration spells out its own SQL and imports nothing from `sql/`, because it must never change once it
is released. All that are due run in one transaction, in which a bare table name is the record's own, on PostgreSQL too.
"""

from collections.abc import Callable

from sqlalchemy import Connection

from memorybot.storage.migrations import m001_initial, m002_reading, m003_folders, m004_origins

MIGRATIONS: list[Callable[[Connection], None]] = [
    m001_initial.migrate,
    m002_reading.migrate,
    m003_folders.migrate,
    m004_origins.migrate,
]
