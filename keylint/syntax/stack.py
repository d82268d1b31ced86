"""Run deeply recursive work on a stack that is large enough for anything within the nesting limits."""

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

STACK_BYTES = 128 << 20
RECURSION_LIMIT = 40_000
_RESERVED_SLOTS = 1 << 16
"""CPython keeps frames in small chunks, and maps and unmaps one whenever a recursion crosses an edge. A first frame
this large gets a chunk of twice its size, whose other half then holds the rest."""
_THREAD_NAME = "keylint-large-stack"


def on_large_stack(work: Callable[[], T]) -> T:
    if threading.current_thread().name == _THREAD_NAME:
        return work()
    results: list[T] = []
    errors: list[BaseException] = []

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as error:  # raised again in the caller's thread
            errors.append(error)

    attempt.__code__ = attempt.__code__.replace(co_stacksize=_RESERVED_SLOTS)
    limit, size = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES)
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        # A daemon, so that Ctrl-C ends the process without waiting for the parser.
        thread = threading.Thread(target=attempt, name=_THREAD_NAME, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(size)
        sys.setrecursionlimit(limit)
    if errors:
        raise errors[0]
    return results[0]
