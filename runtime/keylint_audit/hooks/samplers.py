"""Putting a mark on each key that `jax.random` makes, draws from, derives or clones.

The hooks sit below the public functions, so they also see code that imported those before the audit began.
"""

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache, wraps
from types import FrameType
from typing import Any

import jax
import numpy as np
from jax._src.random import core as random
from jax._src.random import prng

from keylint_audit.hooks.imports import after_import
from keylint_audit.hooks.marks import mark_p, marked
from keylint_audit.hooks.notes import Mark
from keylint_audit.record import run
from keylint_audit.record.draws import Sampler
from keylint_audit.record.prints import MAX_WORDS, Generator
from keylint_audit.record.stacks import outwards

_NOT_SAMPLERS = ("split", "fold_in", "key_data", "key_impl")
_JAX = os.path.dirname(jax.__file__)
_PALLAS = os.path.join(_JAX, "_src", "pallas", "")
_INITIALISERS = os.path.join(_JAX, "_src", "nn", "initializers.py")
# linen's `scan` and `vmap` clone every key to get it past JAX's own checker, which says nothing of what is meant.
_CLONES_EVERY_KEY = ("flax.core.lift",)


def install() -> None:
    random._check_prng_key = _marking_draws(random._check_prng_key)
    prng.random_seed = _marking_seeds(prng.random_seed)
    prng.random_split = _marking_children(prng.random_split)
    prng.random_fold_in = _marking_children(prng.random_fold_in)
    random.random_clone_p.bind = _marking_clones(random.random_clone_p.bind)
    after_import("jax.experimental.key_reuse._core", _teach_the_checker)


def _teach_the_checker() -> None:
    checker = sys.modules["jax.experimental.key_reuse._core"]
    checker.key_reuse_signatures[mark_p] = checker.KeyReuseSignature(checker.Forward(0, 0))


def _marking_draws(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def checked(name: str, key: Any, **options: Any) -> Any:
        key, was_raw = check(name, key, **options)
        caller = sys._getframe(1)
        if name not in _NOT_SAMPLERS and _entry(caller) is caller and (generator := _generator(key.dtype._impl)):
            initialiser = any(frame.f_code.co_filename == _INITIALISERS for frame in outwards(caller))
            arguments = caller.f_locals
            sampler = Sampler(name, _method(name, caller), initialiser, _spans_hosts(arguments.get("out_sharding")))
            key = marked(key, mark=Mark("draw", generator, sampler, _shape(arguments)))
        return key, was_raw

    return checked


def _marking_seeds(make: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(make)
    def seeded(*arguments: Any, **options: Any) -> Any:
        key, entry = make(*arguments, **options), _entry(sys._getframe(1))
        if not entry or not (generator := _generator(key.dtype._impl)):
            return key
        return marked(key, key, mark=Mark("derive", generator, detail=entry.f_code.co_name))

    return seeded


def _marking_children(derive: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(derive)
    def derived(key: Any, *arguments: Any, **options: Any) -> Any:
        children = derive(key, *arguments, **options)
        entry = _entry(sys._getframe(1))
        if entry and entry.f_code.co_name in _NOT_SAMPLERS and (generator := _generator(key.dtype._impl)):
            return marked(children, key, mark=Mark("derive", generator, detail=entry.f_code.co_name))
        return children

    return derived


def _marking_clones(bind: Callable[..., Any]) -> Callable[..., Any]:
    def cloned(key: Any) -> Any:
        key, caller = bind(key), sys._getframe(1)
        if _entry(caller) is not caller or sys._getframe(2).f_globals.get("__name__") in _CLONES_EVERY_KEY:
            return key
        typed = jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
        generator = _generator(key.dtype._impl if typed else random.default_prng_impl())
        if generator and (typed or (key.dtype == np.uint32 and key.shape[-1:] == (generator.words,))):
            return marked(key, mark=Mark("clone", generator))
        return key

    return cloned


def _entry(start: FrameType) -> FrameType | None:
    """The outermost frame in `jax.random`, whose functions call each other. A Pallas kernel has none to mark."""
    entry, names = None, vars(random)
    for frame in outwards(start):
        if frame.f_globals is names:
            entry = frame
        elif frame.f_code.co_filename.startswith(_PALLAS):
            _pass_over("in Pallas kernels")
            return None
    return entry


def _shape(arguments: Mapping[str, Any]) -> str:
    """The shape that a sampler was asked for, or else those of its arrays, which then decide it."""
    if (shape := arguments.get("shape")) is not None:
        return str(tuple(map(str, shape)) if np.iterable(shape) else (str(shape),)).replace("'", "")
    arrays = (value for name, value in arguments.items() if name != "key" and isinstance(value, jax.Array | np.ndarray))
    return " ".join(str(array.shape) for array in arrays)


def _spans_hosts(sharding: Any) -> bool:
    mesh = getattr(sharding, "mesh", None)
    return isinstance(mesh, jax.sharding.Mesh) and mesh.is_multi_process


def _method(name: str, sampler: FrameType) -> str:
    if name == "choice" and sampler.f_locals["p"] is None:
        return "randint" if sampler.f_locals["replace"] else "permutation"
    if name == "poisson" and sampler.f_locals.get("method") == "approximate":
        return "normal"
    return name


def _generator(implementation: Any) -> Generator | None:
    shape = implementation.key_shape
    if len(shape) == 1 and shape[0] <= MAX_WORDS:
        return _shared_generator(implementation.name, shape[0])
    _pass_over(f"from keys of the generator `{implementation.name}`")
    return None


_shared_generator = cache(Generator)


def _pass_over(where: str) -> None:
    if run.current:
        run.current.unwatched.add(where)
