"""What a run drew, kept within a bounded memory. Nothing here knows of JAX."""
