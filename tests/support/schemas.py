"""A record's schema as its database reports it, as a set of lines that two records can be compared by."""

import re


def sqlite_schema(connection):
    def rows(query, *values):
        return connection.exec_driver_sql(query, values).all()

    def plain(sql):
        return " ".join((sql or "").replace('"', "").split())

    lines = set()
    for kind, name, sql in rows("SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"):
        if kind != "table":  # its SQL has all that there is to an index, a view or a trigger
            lines.add((kind, plain(sql)))
            continue
        # No pragma reports the first three.
        options = re.findall(r"AUTOINCREMENT|COLLATE \w+|\bCHECK\b|WITHOUT ROWID|\bSTRICT\b", plain(sql))
        lines.add(("table", name, *sorted(options)))
        lines |= {("column", name, *column) for column in rows("SELECT * FROM pragma_table_xinfo(?)", name)}
        lines |= {("foreign key", name, *key) for key in rows("SELECT * FROM pragma_foreign_key_list(?)", name)}
        for index, origin in rows("SELECT name, origin FROM pragma_index_list(?) WHERE origin != 'c'", name):
            lines.add(("key", name, origin, *(row.name for row in rows("SELECT * FROM pragma_index_info(?)", index))))
    return lines


_POSTGRES = {
    "column": "SELECT table_name, ordinal_position, column_name, data_type, character_maximum_length, is_nullable,"
    " column_default, is_identity, collation_name FROM information_schema.columns WHERE table_schema = %s",
    "key": "SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint"
    " WHERE connamespace = %s::regnamespace",
    "index": "SELECT indexdef FROM pg_indexes WHERE schemaname = %s",
    "sequence": "SELECT sequencename, data_type, increment_by, cycle FROM pg_sequences WHERE schemaname = %s",
}


def postgres_schema(connection, schema):
    return {
        (kind, *(str(value).replace(f"{schema}.", "") for value in row))
        for kind, query in _POSTGRES.items()
        for row in connection.exec_driver_sql(query, (schema,))
    }
