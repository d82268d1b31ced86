"""Running compiled code that holds marks, so that its draws are recorded with the call that ran it.

JAX calls an executable straight from C++ once it can, where no caller is seen. Those with marks go through here.
"""

import operator
import sys
import threading
from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Any
from weakref import WeakSet

import jax
import numpy as np
from jax._src import core, dispatch, pjit
from jax._src.interpreters import pxla
from jax._src.lib import _jax

from keylint_audit.hooks import signals
from keylint_audit.hooks.notes import Mark, needed, note
from keylint_audit.record import run
from keylint_audit.record.prints import Array
from keylint_audit.record.stacks import Stack

Function = Callable[..., Any]

MAX_WAITING = 2**18
"""The bytes that a compiled function's marks gather before they are recorded, which is much quicker in bulk."""
_BYTES_FOR_AN_ARRAY = 200
PATIENCE = 2.0
"""The seconds for which a signal waits for a compiled call to end. Then its handler runs within the call."""


class Executable:
    """What the marks of one compiled function share. JAX keeps it with the executable."""

    def __init__(self) -> None:
        self.caller: Stack = ()
        self.unwatched: set[str] = set()
        self.marks: list[Mark] = []
        self._waiting: dict[tuple[int, int | None, tuple[int, ...]], list[list[Array]]] = {}
        self._bytes = 0
        self._lock = threading.RLock()

    def receive(self, index: int, per_device: bool, *arrays: Array) -> tuple[()]:
        operands = [array.copy() for array in needed(self.marks[index], arrays)]
        device = int(operands.pop()) if per_device else None
        with self._lock:
            self._waiting.setdefault((index, device, operands[0].shape), []).append(operands)
            self._bytes += operands[0].nbytes + _BYTES_FOR_AN_ARRAY
            if self._bytes > MAX_WAITING:
                self.record()
        return ()

    def record(self) -> None:
        with self._lock:
            waiting, self._waiting, self._bytes = self._waiting, {}, 0
            # Draws come last, so that the ledger knows of the clones that allow them.
            for index, device, shape in sorted(waiting, key=lambda each: (self.marks[each[0]].kind, each)):
                columns = zip(*waiting[index, device, shape], strict=True)
                note(self.marks[index], [np.array(column) for column in columns], self.caller, device)


_withheld = threading.local()
_twins: WeakSet[Any] = WeakSet()


def install() -> None:
    pxla.ExecuteReplicated.__call__ = _from_python(pxla.ExecuteReplicated.__call__)
    pxla.MeshExecutable.create_cpp_call = _unless_marked(pxla.MeshExecutable.create_cpp_call)
    pjit._get_fastpath_data = _withholding(pjit._get_fastpath_data)
    pjit.jit_evict_fn = _evicting_twins(pjit.jit_evict_fn)
    _jax.pjit = partial(_with_twin, _jax.pjit)


def executable_in(keepalives: Any) -> Executable | None:
    return next((kept for kept in keepalives or () if isinstance(kept, Executable)), None)


def _marked(compiled: Any) -> Executable | None:
    return executable_in(getattr(getattr(compiled, "unsafe_call", None), "keepalive", None))


def _watch(executables: Collection[Executable], call: Callable[[], Any]) -> Any:
    """Make a call that runs one of the executables, and wait for it, which keeps each draw with its own caller."""
    signals.send_waiting()
    return _run(executables, call)


@signals.sheltered(PATIENCE)
def _run(executables: Collection[Executable], call: Callable[[], Any]) -> Any:
    caller = run.current.caller(sys._getframe()) if run.current else ()
    for executable in executables:
        executable.caller = caller
        if run.current:
            run.current.unwatched |= executable.unwatched
    try:
        results = jax.block_until_ready(call())
        jax.effects_barrier()
    except Exception:
        dispatch.runtime_tokens.clear()
        if signals.raised:
            raise signals.raised.pop() from None
        raise
    finally:
        for executable in executables:
            executable.record()
    return results


def _from_python(call: Function) -> Function:
    @wraps(call)
    def called(self: Any, *arguments: Any) -> Any:
        executable = executable_in(self.keepalive)
        return _watch([executable], lambda: call(self, *arguments)) if executable else call(self, *arguments)

    return called


def _unless_marked(create: Function) -> Function:
    return lambda self, *arguments: None if _marked(self) else create(self, *arguments)


def _withholding(shortcut_to: Function) -> Function:
    """Keep from C++ what it needs to call a marked executable by itself, and leave that for `_with_twin`."""

    @wraps(shortcut_to)  # A pickled jitted function then refers to it by JAX's name.
    def withheld(compiled: Any, *arguments: Any, **options: Any) -> Any:
        shortcut, executable = shortcut_to(compiled, *arguments, **options), _marked(compiled)
        _withheld.last = executable and (executable, shortcut)
        return None if executable else shortcut

    return withheld


class _StandIn(partial[Any]):
    """Calls our function, but is pickled as JAX's, since the process that loads it may not have the audit."""

    original: Function

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.original,), 0)


def _with_twin(make: Function, name: str, function: Function, in_python: Function, *options: Any, **named: Any) -> Any:
    """A jitted function that, once it has run marks, calls a twin of itself, to which the shortcuts are given.

    JAX's own way through Python would cost some 30 microseconds for each array that is passed.
    """
    executables: list[Executable] = []
    twin = None

    def slowly(*arguments: Any, **keywords: Any) -> tuple[tuple[Any, Any, Any], Any]:
        _withheld.last = None
        results, shortcut, rebuild = in_python(*arguments, **keywords)
        last, _withheld.last = _withheld.last, None
        if last is not None and last[0] not in executables:
            executables.append(last[0])
        return (results, shortcut, rebuild), last and last[1]

    def for_twin(*arguments: Any, **keywords: Any) -> tuple[Any, Any, Any]:
        (results, shortcut, rebuild), withheld = slowly(*arguments, **keywords)
        return results, withheld or shortcut, rebuild

    def called(*arguments: Any, **keywords: Any) -> tuple[Any, Any, Any]:
        nonlocal twin
        if not executables or not core.trace_ctx.is_top_level():
            return slowly(*arguments, **keywords)[0]
        if twin is None:
            # The last option is a cache that functions share, which the twin must not.
            _twins.add(twin := make(name, function, for_twin, *options[:5]))
            twin._fun = function  # Where `jax_debug_nans` looks for the code to run again.
        return _watch(tuple(executables), partial(twin, *arguments, **keywords)), None, False

    stand_in = _StandIn(called)
    stand_in.original = in_python
    return make(name, function, stand_in, *options, **named)


def _evicting_twins(evict: Function) -> Function:
    def evicted(function: Any) -> None:
        evict(function)
        for twin in list(_twins):
            twin._clear_cache()

    return evicted
