"""Tables as typed data: built from a source's rows, kept in the record, and queried with SQL."""
