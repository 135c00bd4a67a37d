"""The SQL record, which is the truth: its schema, its two databases, and one module of queries for each subject."""
