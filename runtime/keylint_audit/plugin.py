"""The pytest plugin. pytest loads it in every run, so it only declares its options until `--keylint` is given.

It must load in any release of pytest, and the older ones lack the classes that its annotations name.
"""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("keylint")
    group.addoption("--keylint", action="store_true", help="fail the tests in which JAX draws twice from one key")
    group.addoption(
        "--keylint-scope",
        choices=("call", "test"),
        default="call",
        help="compare the draws within each call from a test into other code (default), or within the whole test",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_keylint: this test repeats keys on purpose, so --keylint leaves it alone")
    if config.option.keylint:
        if not hasattr(pytest, "StashKey"):
            raise pytest.UsageError(f"--keylint needs pytest 7 or later, and this is pytest {pytest.__version__}")
        from keylint_audit.testing.session import Session

        config.pluginmanager.register(Session(config))
