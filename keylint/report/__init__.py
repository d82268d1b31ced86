"""Findings as text, one module an output format."""
