"""Format 1: the first tables. It is released, so it never changes. `sql/schema.py` explains the columns."""

import uuid

from sqlalchemy import Connection, text

_DIALECTS = {
    "sqlite": {
        "id": "INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT",
        "blob": "BLOB",
        "double": "DOUBLE",
        "without_rowid": "WITHOUT ROWID",
    },
    "postgresql": {
        "id": "BIGSERIAL NOT NULL PRIMARY KEY",
        "blob": "BYTEA",
        "double": "DOUBLE PRECISION",
        "without_rowid": "",
    },
}

_DDL = """
CREATE TABLE meta (
    "key" TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE counters (
    feed TEXT NOT NULL PRIMARY KEY,
    number BIGINT NOT NULL
);

CREATE TABLE changes (
    feed TEXT NOT NULL,
    number BIGINT NOT NULL,
    passage_id BIGINT NOT NULL,
    stamp INTEGER NOT NULL,
    PRIMARY KEY (feed, number)
) {without_rowid};

CREATE TABLE passages (
    id {id},
    parent_id BIGINT NOT NULL,
    position INTEGER NOT NULL,
    "user" TEXT NOT NULL,
    store TEXT NOT NULL,
    location TEXT NOT NULL,
    text TEXT NOT NULL,
    context TEXT NOT NULL,
    keywords TEXT NOT NULL,
    vector {blob},
    next_vector {blob}
);
CREATE INDEX ix_passages_parent_id ON passages (parent_id);
CREATE INDEX ix_passages_unembedded ON passages (id) WHERE vector IS NULL;

CREATE TABLE sources (
    id {id},
    "key" TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    file_state TEXT NOT NULL,
    docs_path TEXT NOT NULL,
    home TEXT NOT NULL,
    added TEXT NOT NULL
);

CREATE TABLE left_out (
    home TEXT NOT NULL,
    docs_path TEXT NOT NULL,
    file_state TEXT NOT NULL,
    PRIMARY KEY (home, docs_path)
);

CREATE TABLE conversations (
    id {id},
    "user" TEXT NOT NULL,
    name TEXT NOT NULL,
    store TEXT NOT NULL,
    origin TEXT NOT NULL,
    updated {double} NOT NULL,
    summary TEXT NOT NULL,
    UNIQUE ("user", name, store)
);
CREATE INDEX ix_conversations_recent ON conversations ("user", store, updated);

CREATE TABLE messages (
    id {id},
    conversation_id BIGINT NOT NULL,
    position INTEGER NOT NULL,
    "user" TEXT NOT NULL,
    store TEXT NOT NULL,
    role TEXT NOT NULL,
    speaker TEXT NOT NULL,
    time TEXT NOT NULL,
    origin TEXT NOT NULL,
    status TEXT NOT NULL,
    source_count INTEGER NOT NULL,
    attached INTEGER NOT NULL,
    is_read INTEGER NOT NULL,
    split_version INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX ix_messages_conversation ON messages (conversation_id, position);
CREATE INDEX ix_messages_speaker ON messages ("user", speaker);
CREATE INDEX ix_messages_split_version ON messages (split_version);
CREATE INDEX ix_messages_time ON messages ("user", time);
CREATE INDEX ix_messages_unread ON messages ("user", role, conversation_id) WHERE is_read = 0;

CREATE TABLE facts (
    id {id},
    "user" TEXT NOT NULL,
    store TEXT NOT NULL,
    subject TEXT NOT NULL,
    value TEXT NOT NULL,
    time TEXT NOT NULL,
    standing BOOLEAN NOT NULL,
    topics TEXT NOT NULL,
    message_id BIGINT NOT NULL,
    embedder TEXT NOT NULL,
    vectors {blob}
);
CREATE INDEX ix_facts_user ON facts ("user");

CREATE TABLE notes (
    "user" TEXT NOT NULL,
    store TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY ("user", store)
);

CREATE TABLE tombstones (
    "user" TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX ix_tombstones_user ON tombstones ("user");

CREATE TABLE usage (
    "user" TEXT NOT NULL,
    day TEXT NOT NULL,
    purpose TEXT NOT NULL,
    requests BIGINT NOT NULL,
    prompt_tokens BIGINT NOT NULL,
    completion_tokens BIGINT NOT NULL,
    PRIMARY KEY ("user", day, purpose)
);

CREATE TABLE bookings (
    "key" TEXT NOT NULL,
    time {double} NOT NULL,
    tokens BIGINT NOT NULL
);
CREATE INDEX ix_bookings ON bookings ("key", time);

CREATE TABLE settings (
    "user" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY ("user", "key")
)
"""

# PostgreSQL's planner statistics would keep samples of these columns, also after their text is erased.
_WITHOUT_STATISTICS = {
    "passages": ("text", "context", "keywords", "vector", "next_vector"),
    "messages": ("text", "speaker"),
    "conversations": ("name", "summary"),
    "facts": ("subject", "value", "topics", "vectors"),
    "notes": ("text",),
    "meta": ("value",),
}


def migrate(connection: Connection) -> None:
    """Create the tables, start both change logs at 0, and give the record its UUID."""
    for statement in _DDL.format_map(_DIALECTS[connection.dialect.name]).split(";"):
        connection.exec_driver_sql(statement)
    if connection.dialect.name == "postgresql":
        for table, columns in _WITHOUT_STATISTICS.items():
            changes = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in columns)
            connection.exec_driver_sql(f"ALTER TABLE {table} {changes}")
    connection.exec_driver_sql("INSERT INTO counters VALUES ('text', 0), ('vector', 0)")
    connection.execute(text("INSERT INTO meta VALUES ('uuid', :uuid)"), {"uuid": str(uuid.uuid4())})
