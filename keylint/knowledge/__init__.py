"""What libraries do with a key: one table a library."""
