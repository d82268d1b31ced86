"""Python text to a small IR, parsed piece by piece as the analysis asks for it."""
