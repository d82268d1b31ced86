"""Applying edits so that no other byte changes, and writing or showing the result."""
