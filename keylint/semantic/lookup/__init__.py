"""Find the nodes at which the project's files define, write or read a name."""
