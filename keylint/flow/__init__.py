"""The abstract interpreter, which follows keys as values through the IR, and the facts that it yields."""
