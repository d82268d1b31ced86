"""Seeing Python's and NumPy's randomness while JAX traces."""

import os
import random
import sys
from _thread import RLock
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import Any

from keylint_audit.hooks.imports import after_import
from keylint_audit.record import run
from keylint_audit.record.stacks import frame_at, live_stack, outwards

JACOBIAN_AXIS = "keylint_jacobian"
"""The name that the audit gives to the axes of `jacfwd` and `jacrev`, whose lanes share every draw on purpose."""

_FREEZING_TRACES = ("DynamicJaxprTrace", "BatchTrace", "ShardMapTrace")
_GENERATOR_PACKAGES = ("random", "secrets", "numpy", "scipy", "keylint_audit")
# The ids of Python's generators that were last seeded in a trace. They build a fixed table, so freezing is no harm.
_seeded_in_trace: set[int] = set()


def install() -> None:
    for generator in (random.Random, random.SystemRandom):
        for name in ("random", "getrandbits", "randbytes"):
            setattr(generator, name, _watched(getattr(generator, name)))
    random.Random.seed = _watched_seed(random.Random.seed)  # type: ignore[method-assign]
    # The module's other functions call these two methods. These are the methods themselves, bound before the change.
    shared: Any = vars(random)["_inst"]
    random.random, random.getrandbits = shared.random, shared.getrandbits
    after_import("numpy.random", _install_in_numpy)


def _install_in_numpy() -> None:
    module = sys.modules["numpy.random"]
    # NumPy's generators are closed types, but each takes a lock to draw, and that lock's class can be chosen.
    vars(module.bit_generator).update(Lock=_WatchedLock, RLock=_WatchedLock, randbits=_entropy)
    # The generator behind `numpy.random.normal` already has its lock, so a copy takes its place.
    state = module.get_state(legacy=False)
    shared = type(module.get_bit_generator())(0)
    shared.lock.fixed = False
    module.set_bit_generator(shared)
    module.set_state(state)


def _entropy(bits: int) -> int:
    """What NumPy seeds a generator from. `RandomState(seed)`, as SciPy makes for a seed, asks and does not use it."""
    if _is_tracing() and _package(caller := sys._getframe(1)) != "scipy":
        _note(caller)
    return int.from_bytes(os.urandom((bits + 7) // 8)) >> -bits % 8


class _WatchedLock(RLock):  # type: ignore[misc]
    def __init__(self) -> None:
        self.fixed = _is_tracing()
        """Made in a trace: either from a seed, for a fixed table, or from entropy, which is seen by itself."""

    def __enter__(self) -> bool:  # type: ignore[override]
        if not self.fixed and _is_tracing():
            _note(sys._getframe(1))
        return self.acquire()


def _watched(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def draw(self: random.Random, *arguments: Any, **options: Any) -> Any:
        if _is_tracing() and id(self) not in _seeded_in_trace:
            _note(sys._getframe(1))
        return method(self, *arguments, **options)

    draw.__module__ = "random"  # A method written in C has none to copy, and pickling finds it by this.
    return draw


def _watched_seed(method: Callable[..., None]) -> Callable[..., None]:
    @wraps(method)
    def seed(self: random.Random, a: Any = None, *arguments: Any, **options: Any) -> None:
        (_seeded_in_trace.add if a is not None and _is_tracing() else _seeded_in_trace.discard)(id(self))
        method(self, a, *arguments, **options)

    return seed


def _is_tracing() -> bool:
    """Whether the running code runs once for many calls, steps or lanes. Under `grad` alone it runs each time."""
    context = getattr(sys.modules.get("jax._src.core"), "trace_ctx", None)
    trace = context and context.trace
    while trace is not None:
        if type(trace).__name__ in _FREEZING_TRACES:
            if not hasattr(trace, "axis_data") or trace.axis_data.name != JACOBIAN_AXIS:
                return True
        trace = getattr(trace, "parent_trace", None)
    return False


def _note(start: FrameType) -> None:
    frames = (frame for frame in outwards(start) if _package(frame) not in _GENERATOR_PACKAGES)
    caller = next(frames, None)
    place = caller and frame_at(caller.f_code, caller.f_lasti)
    # JAX and the standard library draw only names for things, such as temporary files.
    if run.current is None or place is None or place.owner in ("jax", "python"):
        return
    if not any(map(_discards_values, outwards(caller))) and not _is_importing(caller):
        run.current.host_draws[live_stack(caller)] = None


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _discards_values(frame: FrameType) -> bool:
    return frame.f_code.co_name == "eval_shape" and _package(frame) == "jax"


def _is_importing(start: FrameType | None) -> bool:
    """Whether the traced code imports a module, whose body runs once with or without a trace."""
    for frame in outwards(start):
        if _package(frame) == "jax":
            return False
        if frame.f_code.co_name == "<module>":
            return "importlib" in os.path.basename(frame.f_back.f_code.co_filename) if frame.f_back else False
    return False
