"""Knowing a finding again after its file has changed."""
