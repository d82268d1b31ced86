"""Watch a real JAX run for draws that share a key: `keylint-audit` and `pytest --keylint`."""
