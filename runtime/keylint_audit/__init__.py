"""Watch a real JAX run for draws that share a key: `keylint-audit` and `pytest --keylint`.

PYTEST_DONT_REWRITE: a watched process imports this before pytest starts, which would otherwise warn of it.
"""
