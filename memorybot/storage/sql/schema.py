"""The record's tables as they are now, for building queries. A store and the memory share one layout.

No record is created from these definitions: a change here needs a new module in `storage/migrations/`.
A partial index has the same condition on PostgreSQL. Saying so here would import that dialect at every start.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    literal_column,
    text,
)

tables = MetaData()

# With sqlite_autoincrement, an id is never reused. SQLite counts only a column declared INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")

meta = Table("meta", tables, Column("key", Text, primary_key=True), Column("value", Text, nullable=False))

# Each change log's last number (`feed` names the log). A writer locks the row, so changes commit in their order.
counters = Table(
    "counters", tables, Column("feed", Text, primary_key=True), Column("number", BigInteger, nullable=False)
)

changes = Table(
    "changes",
    tables,
    Column("feed", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("passage_id", BigInteger, nullable=False),
    # Random, so that a record restored from a backup and written to again differs from its old self.
    Column("stamp", Integer, nullable=False),
    sqlite_with_rowid=False,
)

passages = Table(
    "passages",
    tables,
    Column("id", Id, primary_key=True),
    Column("parent_id", BigInteger, nullable=False),  # a source, or a message
    Column("position", Integer, nullable=False),
    Column("user", Text, nullable=False),
    Column("store", Text, nullable=False),
    Column("location", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("context", Text, nullable=False),  # indexed with the text
    Column("keywords", Text, nullable=False),  # likewise, but not embedded
    Column("vector", LargeBinary),  # little-endian float32; null until embedded
    Column("next_vector", LargeBinary),  # filled while the embedder is being changed
    Index("ix_passages_position", "parent_id", "position"),
    sqlite_autoincrement=True,
)
_unembedded = passages.c.vector.is_(None)
Index("ix_passages_unembedded", passages.c.id, sqlite_where=_unembedded)

sources = Table(
    "sources",
    tables,
    Column("id", Id, primary_key=True),
    Column("key", Text, nullable=False, unique=True),  # the resolved path, or the address
    Column("digest", Text, nullable=False),  # of the content and the splitter's version
    Column("file_state", Text, nullable=False),  # size and time, to skip it unread; and why a read failed
    Column("docs_path", Text, nullable=False),  # the path within docs/, or empty
    Column("home", Text, nullable=False),  # where several share the record: the one that follows this file
    Column("added", Text, nullable=False),
    Column("folder", Text, nullable=False, server_default=""),  # the followed folder that lists it, or empty
    sqlite_autoincrement=True,
)

# A source's tables in typed form, which are written and deleted together with its passages.
source_tables = Table(
    "source_tables",
    tables,
    Column("source_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sheet", Text, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("description", Text, nullable=False),  # JSON
    Column("database", LargeBinary, nullable=False),  # an SQLite file; last, so that the others are read without it
)

followed_folders = Table(
    "followed_folders",
    tables,
    Column("home", Text, primary_key=True),
    Column("folder", Text, primary_key=True),  # its path, percent-encoded; relative if it is within the home
)

# Files that a sync passes over: the ones the user removed, and the unreadable ones until they change.
excluded_files = Table(
    "left_out",
    tables,
    Column("home", Text, primary_key=True),
    Column("docs_path", Text, primary_key=True),  # outside docs/, the key that it would have as a source
    Column("file_state", Text, nullable=False),  # empty for a removed file
    # A removed file's digest and state as a source, by which it is known under another name.
    Column("digest", Text, nullable=False, server_default=""),
    Column("last_state", Text, nullable=False, server_default=""),
)

conversations = Table(
    "conversations",
    tables,
    Column("id", Id, primary_key=True),
    Column("user", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("store", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("updated", Double, nullable=False),  # seconds since the epoch
    Column("summary", Text, nullable=False, default=""),
    Column("program", Text, nullable=False, server_default=""),  # see ConversationOrigin
    Column("project", Text, nullable=False, server_default=""),
    UniqueConstraint("user", "name", "store"),
    Index("ix_conversations_recent", "user", "store", "updated"),
    sqlite_autoincrement=True,
)

messages = Table(
    "messages",
    tables,
    Column("id", Id, primary_key=True),
    Column("conversation_id", BigInteger, nullable=False),
    Column("position", Integer, nullable=False),
    Column("user", Text, nullable=False),
    Column("store", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("speaker", Text, nullable=False),
    Column("time", Text, nullable=False),  # ISO 8601, with its offset
    Column("origin", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("source_count", Integer, nullable=False),
    Column("attached", Integer, nullable=False),
    Column("is_read", Integer, nullable=False),  # by upkeep, or not meant for it; 2 once /learn has read it
    Column("split_version", Integer, nullable=False, index=True),  # 0 until it has passages
    Column("text", Text, nullable=False),
    Column("citations", Text, nullable=False, server_default=""),  # see Message
    Column("sort_time", Double),  # likewise
    Index("ix_messages_conversation", "conversation_id", "position"),
    Index("ix_messages_time", "user", "time"),
    Index("ix_messages_speaker", "user", "speaker"),
    sqlite_autoincrement=True,
)

UNREAD = messages.c.is_read == literal_column("0")  # SQLite matches a partial index to no bound value
Index("ix_messages_unread", *messages.c["user", "role", "conversation_id"], sqlite_where=UNREAD)

facts = Table(
    "facts",
    tables,
    Column("id", Id, primary_key=True),
    Column("user", Text, nullable=False, index=True),
    Column("store", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("standing", Boolean, nullable=False),
    Column("topics", Text, nullable=False),
    Column("message_id", BigInteger, nullable=False),
    Column("embedder", Text, nullable=False),
    Column("vectors", LargeBinary),  # of the fact and of each of its topics
    Column("key", Text, nullable=False, server_default=""),  # see Fact
    Column("is_pending", Boolean, nullable=False, server_default=text("FALSE")),
    Column("origin", Text, nullable=False, server_default=""),  # see Fact
    Column("sort_time", Double),  # likewise
    sqlite_autoincrement=True,
)

notes = Table(
    "notes",
    tables,
    Column("user", Text, primary_key=True),
    Column("store", Text, primary_key=True),
    Column("text", Text, nullable=False),  # one note a line
)

# The owner's. They are in the memory's record.
followed_histories = Table(
    "followed_histories",
    tables,
    Column("home", Text, primary_key=True),
    Column("path", Text, primary_key=True),  # percent-encoded
    Column("store", Text, nullable=False),  # to which its conversations go
    Column("since", Double, nullable=False),  # when that store's conversations were last erased, or 0
    Column("seen", Text, nullable=False),  # a digest of each file's path, size and time when it was read
)

tombstones = Table(
    "tombstones", tables, Column("user", Text, nullable=False, index=True), Column("hash", Text, nullable=False)
)

usage = Table(
    "usage",
    tables,
    Column("user", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("purpose", Text, primary_key=True),
    Column("requests", BigInteger, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
)

bookings = Table(
    "bookings",
    tables,
    Column("key", Text, nullable=False),  # the provider and the model
    Column("time", Double, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Index("ix_bookings", "key", "time"),
)

settings = Table(
    "settings",
    tables,
    Column("user", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),  # JSON
)

# The columns that hold what /forget erases. A migration that adds one also turns off PostgreSQL's statistics on it.
PERSONAL_COLUMNS = {
    "passages": ("text", "context", "keywords", "vector", "next_vector"),
    "messages": ("text", "speaker", "citations"),
    "conversations": ("name", "summary", "project"),
    "facts": ("subject", "value", "topics", "vectors", "key"),
    "notes": ("text",),
    "meta": ("value",),
}
