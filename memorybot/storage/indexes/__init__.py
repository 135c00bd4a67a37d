"""The keyword and vector indexes. They are caches, which catch up from the change log of the record."""
