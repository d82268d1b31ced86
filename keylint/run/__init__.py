"""What the command, the flake8 plugin and the Python API share: taking files through the engine."""
