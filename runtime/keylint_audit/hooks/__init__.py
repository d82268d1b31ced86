"""The hooks in JAX, NumPy and `random`. They rest on private parts of JAX, so `selfcheck` tries them first."""

from collections.abc import Callable

from keylint_audit.hooks import host, signals
from keylint_audit.hooks.imports import after_import

_is_installed = False


def install(work_here: Callable[[], bool] = lambda: True) -> None:
    """Imports neither JAX nor NumPy, since a program may set their environment variables first."""
    global _is_installed
    if not _is_installed:
        _is_installed = True
        host.install()
        signals.install()
        after_import("jax", lambda: _install_in_jax() if work_here() else None)


def _install_in_jax() -> None:
    import jax
    from jax._src import source_info_util, traceback_util

    from keylint_audit.hooks import compiled, dispatch, samplers, transforms

    samplers.install()
    transforms.install()
    compiled.install()
    dispatch.install()
    for hides_frames in (source_info_util, traceback_util):  # JAX's errors go on pointing at the user's code.
        hides_frames.register_exclusion(__path__[0])
    jax.clear_caches()  # What was traced before now holds no marks.
