"""Settings of the interpreter that make checks cheaper. They hold for a whole process, so are only for our own."""

import dataclasses
import gc
from functools import partial
from typing import Any

# What outlives its check lives as long as its project, so the collector looks at each object once, while it is young.
# `Projects` sees to the old ones. At Python's default thresholds, collecting is a fifth of a run.
_COLLECTOR_THRESHOLDS = (5_000, 300)
_dataclass = dataclasses.dataclass


def tune_process() -> None:
    """Call it before the rest of keylint is imported."""
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    dataclasses.dataclass = _lean_dataclass


def _lean_dataclass(cls: Any = None, /, **options: Any) -> Any:
    """Half of starting up is generating methods of dataclasses that no check calls. A frozen node is slow to build."""
    if cls is None:
        return partial(_lean_dataclass, **options)
    if cls.__module__.startswith("libcst._nodes."):
        options |= {"frozen": False, "eq": False, "repr": False}
        _validate_less(cls)
    elif cls.__module__.startswith(("keylint.facts", "keylint.flow.", "keylint.semantic.", "keylint.syntax.")):
        options["repr"] = False
        cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise one is made from its signature.
    return _dataclass(cls, **options)


def _validate_less(node: Any) -> None:
    """libcst validates each node as it is built. Of a parsed tree, only some kinds of node can fail: on bad syntax."""
    if node.__name__ == "CSTNode":
        del node.__post_init__
    elif "_validate" in vars(node) and node.__name__ not in ("SimpleWhitespace", "Name"):
        node.__post_init__ = lambda self: self._validate()
