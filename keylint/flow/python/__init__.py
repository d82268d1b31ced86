"""Python's semantics. Expressions, statements and calls are recursive, so these modules import each other."""
