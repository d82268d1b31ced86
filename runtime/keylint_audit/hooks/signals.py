"""Running the program's signal handlers where they would run without the audit: not inside its calls to the host.

Python runs a handler in whatever code is running. In a call to the host, what the handler raises would become an
error of XLA's, and the arrays that the step was given may be gone. So the signal waits, and is sent again.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, TypeVar

from keylint_audit.record.stacks import outwards

F = TypeVar("F", bound=Callable[..., Any])

raised: list[BaseException] = []
"""What a handler raised once it could wait no longer. JAX would hide it."""
_before_death: Callable[[], object] | None = None
_masks = threading.local()
_RETRY_SECONDS = 0.02
_patience: dict[CodeType, float] = {}
_waiting: dict[int, float] = {}
"""For each signal that waits, since when."""
_sent_again: dict[int, float] = {}
_set, _get = _signal.signal, _signal.getsignal


def sheltered(seconds: float) -> Callable[[F], F]:
    """A signal that comes while the function runs waits for it to end, but no longer than this."""

    def register(function: F) -> F:
        _patience[function.__code__] = seconds
        return function

    return register


@dataclass(frozen=True)
class _Patient:
    handler: Any

    def __call__(self, number: int, frame: FrameType | None) -> None:
        since = _sent_again.pop(number, time.monotonic())
        patience = [_patience[each.f_code] for each in outwards(frame) if each.f_code in _patience]
        if patience and time.monotonic() - since < max(patience):
            return send_soon(number, since)
        if not callable(self.handler):
            return _die()
        try:
            self.handler(number, frame)
        except BaseException as error:
            raised[:] = [error] if patience else []
            raise


def install() -> None:
    """`signal.signal` calls these two, so it does not matter who has imported it. The program sees its own handlers."""
    _signal.signal = lambda number, handler: _own(_set(number, _patient(number, handler)))
    _signal.getsignal = lambda number: _own(_get(number))
    for number in signal.valid_signals():
        if callable(handler := _get(number)):
            with suppress(ValueError):  # Only the main thread may set a handler.
                _set(number, _patient(number, handler))


def before_death(action: Callable[[], object] | None) -> None:
    """Have it called before SIGTERM ends the process. With `None`, SIGTERM ends it at once, even within native code."""
    global _before_death
    _before_death = action
    if _own(_get(signal.SIGTERM)) == signal.SIG_DFL and not (action and _is_handled(signal.SIGTERM)):
        with suppress(ValueError):
            _set(signal.SIGTERM, _patient(signal.SIGTERM, _signal.SIG_DFL))


def after_fork(action: Callable[[], None]) -> None:
    """SIGTERM waits for the action. Until then the child would lose the signal, or act on it as its parent would."""

    def block() -> None:
        _masks.before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, _masks.before)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)
        os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=unblock)


def _is_handled(number: int) -> bool:
    """`signal` does not know of a handler that native code has set, as `jax.distributed` does for a preemption."""
    from ctypes import pythonapi

    return bool(pythonapi.PyOS_getsig(int(number)))


def send_soon(number: int, since: float = -1e9) -> None:
    """Once the call has returned and its results are stored. By default it waits for no compiled call."""
    _waiting.setdefault(number, since)
    with suppress(RuntimeError):  # Python starts no thread while it exits.
        threading.Timer(_RETRY_SECONDS, _send, [number]).start()


def send_waiting() -> None:
    """For the moment before a compiled call, since a loop of them spends nearly all its time inside."""
    raised.clear()
    if _waiting and threading.current_thread() is threading.main_thread():
        for number in list(_waiting):
            _send(number)


def cancel(number: int) -> bool:
    """Whether the signal was still waiting."""
    return _waiting.pop(number, None) is not None


def _send(number: int) -> None:
    if (since := _waiting.pop(number, None)) is not None:
        _sent_again[number] = since
        if hasattr(signal, "pthread_kill"):  # Only a real signal wakes a thread that sleeps.
            signal.pthread_kill(threading.main_thread().ident or 0, number)
        else:
            _thread.interrupt_main(signal.Signals(number))


def _patient(number: int, handler: Any) -> Any:
    # asyncio learns of a signal through a socket, and so would count each sending.
    if isinstance(handler, _Patient) or getattr(handler, "__module__", "") == "asyncio.unix_events":
        return handler
    is_fatal = _before_death and number == signal.SIGTERM and handler == signal.SIG_DFL
    return _Patient(handler) if callable(handler) or is_fatal else handler


def _own(handler: Any) -> Any:
    return handler.handler if isinstance(handler, _Patient) else handler


def _die() -> None:
    try:
        if _before_death:
            _before_death()
    finally:
        _set(signal.SIGTERM, _signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
