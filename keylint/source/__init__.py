"""Finding files and turning them into Python text: decoding, notebooks and noqa comments."""
