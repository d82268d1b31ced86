"""What `pytest --keylint` does once it is switched on."""
