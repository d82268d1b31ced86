"""Reading and writing attributes."""

from types import GeneratorType, ModuleType

from keylint_runtime.executor.assumptions import read_from
from keylint_runtime.executor.calls import call, special_method
from keylint_runtime.executor.captures import note_read
from keylint_runtime.executor.cells import is_cell, read, write
from keylint_runtime.executor.events import touches
from keylint_runtime.executor.imports import member, module_scope
from keylint_runtime.executor.objects import (
    OWN_CALLABLES,
    Class,
    Descriptor,
    Field,
    Instance,
    Module,
    Partial,
    Super,
    bind_member,
    name_of,
    underlying,
)
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING
from keylint_runtime.executor.stateful import MODES, Rngs, Stream, give_away, layers_in, operate
from keylint_runtime.executor.tape import attempt, bind, pure
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.unknowns import initial_attribute
from keylint_runtime.executor.values import Batch, Dynamic, KeyValue, StandIn, Value, digest, library


def attribute(run: Run, value: Value, name: str) -> Value:
    if name in MODES and run.has_streams and _has_modes(run, value, name):
        return Partial(library(f"flax.nnx.Module.{name}"), (value,))
    match value:
        case Partial() if name == "get_trace":
            return value
        case StandIn(library=True) if not value.name.endswith(")"):
            return read_from(run, value, member(run, value, name))
        case Module() | ModuleType():
            return member(run, value, name)
        case StandIn() if (owner := by_annotation(run, value, name)) and _is_property(run, owner.cls, name):
            return attribute(run, owner, name)
        case Dynamic():
            return read_from(run, value, note_read(run, value, name, bind(run, _dynamic_attribute, value, name)))
        case Instance():
            found = _instance_attribute(run, value, name)
            is_computed = run.reading and _is_property(run, value.cls, name)
            return read_from(run, value, found if is_computed else note_read(run, value, name, found))
        case Stream() if is_cell(value):
            return read(run, value) if name == "value" else attribute(run, read(run, value), name)
        case Stream() | Rngs():
            return operate(run, value, "__getattr__", name)
        case Class():
            found = value.name if name == "__name__" else value.find(run, name)
            return _opaque(value, name) if found is MISSING else bind_member(found, None, value)
        case Super(after, receiver):
            cls = receiver.cls if isinstance(receiver, Instance) else receiver if isinstance(receiver, Class) else after
            found = cls.find(run, name, after)
            return _opaque(value, name) if found is MISSING else _through(run, found, receiver, cls)
    if value is object and name == "__setattr__":
        return setattr
    # Private attributes, frames and the fields of the executor's own objects would lead out of the snippet.
    if name.startswith("_") or isinstance(value, (*OWN_CALLABLES, Descriptor, Field, GeneratorType)):
        return value.function if isinstance(value, Descriptor) and name == "fget" else _opaque(value, name)
    if isinstance(value, int | float | str | tuple) and not hasattr(value, name) and not run.trying:
        # It may be a member of an enumeration, or a number that JAX would have made an array.
        return value if name == "value" else pure(run, name, value)
    return attempt(run, getattr, value, name)


def by_annotation(run: Run, receiver: StandIn, name: str) -> Instance | None:
    """An instance of the class that an unknown receiver is annotated with, if that defines `name`. Near a site only."""
    if receiver.token not in run.annotations:
        return None
    is_named = name in run.project.file(run.claim.primary.path).computed_attributes
    if not (is_named or run.allowance is None or touches(run.path, *run.claim.sites)):
        return None
    cls = run.annotations[receiver.token]()
    if isinstance(cls, Class) and name not in cls.all_fields and underlying(cls.find(run, name)):
        return Instance(cls, run.stored.setdefault(receiver.address, {}), receiver, constructed=False)
    return None


def _is_property(run: Run, cls: Class, name: str) -> bool:
    return getattr(cls.find(run, name), "kind", "") == "property"


def _has_modes(run: Run, value: Value, method: str) -> bool:
    """Whether it is a module of NNX with dropout in it, and has the method as all such modules do."""
    if isinstance(value, Instance):
        is_module = any(base.endswith("nnx.Module") for base in value.cls.unseen_bases)
        return is_module and value.cls.find(run, method) is MISSING and bool(layers_in(value))
    return isinstance(value, Partial) and bool(layers_in(value))


def _opaque(value: Value, name: str) -> StandIn:
    return StandIn(digest(name_of(value), name), f"{name_of(value)}.{name}")


def _dynamic_attribute(run: Run, value: Value, name: str) -> Value:
    if isinstance(value, StandIn):
        return part(run, value, name, f".{name}")
    if isinstance(value, KeyValue) and not value.root and name in ("shape", "ndim"):
        shape = () if value.key.typed else (len(value.key.words),)
        return shape if name == "shape" else len(shape)
    if name == "dtype" and isinstance(value, KeyValue) and value.key.typed and not value.root:
        return library(f"jax.extend.random.{value.key.impl}_prng_impl")
    if isinstance(value, KeyValue | Batch):
        return StandIn(digest(value.token, name), f"key.{name}", guessed=True)
    # A replay has put a record where the trace saw a stand-in.
    return attribute(run, value, name)


def part(run: Run, value: StandIn, selector: Value, suffix: str) -> Value:
    """An attribute or an element of a stand-in: what was stored there, or else a stand-in that stays the same."""
    stored = run.stored.get(value.address)
    if stored and selector in stored:
        return stored[selector]
    parts = run.parts.setdefault(value.token, {})
    if selector not in parts:
        parts[selector] = value.child(selector, suffix)
    return parts[selector]


def _instance_attribute(run: Run, instance: Instance, name: str) -> Value:
    if name in instance.fields:
        return instance.fields[name]
    if name == "__class__":
        return instance.cls
    if name == "__dict__":
        return instance.fields
    is_field = name in instance.cls.all_fields
    found = MISSING if is_field else instance.cls.find(run, name)
    if isinstance(found, (*OWN_CALLABLES, Descriptor, Class)) or (found is not MISSING and instance.constructed):
        return _through(run, found, instance, instance.cls)
    if name in ("replace", "_replace"):
        return Partial(library("dataclasses.replace"), (instance,))
    if name == "_asdict":
        return Partial(library("dataclasses.asdict"), (instance,))
    if not instance.constructed:
        # The constructor may read the attribute that it is about to set.
        instance.fields[name] = _opaque(instance, name)
        initial = initial_attribute(run, instance, name)
        del instance.fields[name]
        # A key from the constructor would be a constant of a trace that in truth is given it.
        if initial is not MISSING and not (run.tape is not None and _is_traced(run, instance, initial)):
            instance.fields[name] = initial
            return initial
    if isinstance(found, KeyValue | Batch):
        return found
    if instance.rest is not None:
        return attribute(run, instance.rest, name)
    if fallback := special_method(run, instance, "__getattr__"):
        return call(run, fallback, [name])
    return instance.fields.setdefault(name, run.fresh(f"{instance.cls.name}.{name}"))


def _is_traced(run: Run, instance: Instance, value: Value) -> bool:
    is_data = any(isinstance(leaf, Dynamic) for leaf in leaves(value))
    return is_data and any(equation.result is instance.rest for equation in run.tape or ())


def _through(run: Run, found: Value, receiver: Value, cls: Class) -> Value:
    if isinstance(found, Descriptor) and found.kind == "property":
        return call(run, found.function, [receiver])
    return bind_member(found, receiver if isinstance(receiver, Instance) else None, cls)


def set_attribute(run: Run, target: Value, name: str, value: Value) -> None:
    if isinstance(value, OWN_CALLABLES):
        run.given_away.append(value)
    if isinstance(target, Instance):
        member = target.cls.find(run, name)
        if isinstance(member, Descriptor) and member.setter:
            call(run, member.setter, [target, value])
            return
        if special_method(run, target, "__setattr__"):
            run.no_case(f"`{target.cls.name}.__setattr__`")
        if name == "value" and target.cls.unseen_bases and isinstance(target.rest, StandIn):
            store(run, target.rest, name, value)  # it may be a kind of variable, which is also read as `[...]`
        target.fields[name] = value
    elif is_cell(target) and name == "value":
        write(run, target, value)
    elif isinstance(target, Stream | Rngs):
        give_away(run, target)
    elif isinstance(target, Class) and target.scope:
        target.scope.set(name, value)
    elif isinstance(target, Module) and (file := run.project.module(target.stem)):
        module_scope(run, file).set(name, value)
    elif isinstance(target, StandIn):
        store(run, target, name, value)


def store(run: Run, target: StandIn, selector: Value, value: Value) -> None:
    bind(run, _store, target, selector, value, effect=True)


def _store(run: Run, target: Value, selector: Value, value: Value) -> None:
    if isinstance(target, StandIn):
        run.stored.setdefault(target.address, {})[selector] = value
