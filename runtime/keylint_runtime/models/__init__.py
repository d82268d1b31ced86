"""What JAX, its libraries and Python's built-ins do to the executor's values."""
