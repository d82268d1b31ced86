"""The folder that a watched process has first on its `PYTHONPATH`."""
