"""Standing in for the arguments, the `self` and the enclosing variables of a function that is entered directly."""

import ast
from functools import cache, partial

from keylint.knowledge.python import CONSTRUCTORS
from keylint_runtime.executor.bindings import FunctionNode, attribute_stores, parameters, positional
from keylint_runtime.executor.calls import field_default
from keylint_runtime.executor.errors import NotRun, Raised
from keylint_runtime.executor.objects import OWN_CALLABLES, Class, Function, Instance, underlying
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import MISSING, LazyScope, Scope
from keylint_runtime.executor.trees import leaves
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, digest


def unknown_argument(run: Run, function: Function, parameter: ast.arg, call: int = 0) -> Value:
    """A stand-in that differs by `call`. A default that is a function is kept, as the callee that is meant."""
    default = function.defaults.get(parameter.arg)
    if isinstance(default, OWN_CALLABLES) or _is_sampler(default):
        return default
    value = StandIn(digest(function.name, function.node.lineno, parameter.arg, call), parameter.arg)
    note_annotation(run, value, parameter.annotation, function.scope)
    return value


def _is_sampler(value: Value) -> bool:
    return isinstance(value, StandIn) and value.library and value.name.startswith("jax.random.")


def note_annotation(run: Run, value: StandIn, annotation: ast.expr | None, scope: Scope) -> None:
    if annotation:
        run.annotations[value.token] = cache(partial(_annotated_class, run, annotation, scope))


def _annotated_class(run: Run, annotation: ast.expr, scope: Scope) -> Value:
    match annotation:
        case ast.Constant(str(text)) if text.isidentifier():
            return _evaluate_aside(run, ast.copy_location(ast.Name(text, ast.Load()), annotation), scope)
        case ast.BinOp(left=inner) | ast.Subscript(ast.Name("Optional"), inner) | ast.Subscript(value=inner):
            return _annotated_class(run, inner, scope)
        case ast.Name() | ast.Attribute():
            return _evaluate_aside(run, annotation, scope)
    return None


def unknown_self(cls: Class, name: str = "self") -> Instance:
    return Instance(cls, {}, StandIn(digest(cls.name, name), name), constructed=False)


def enclosing_scope(run: Run, function: Function, receiver: Value = None) -> LazyScope:
    """The variables of a function that is not run, for the code inside it that is."""
    node: FunctionNode = function.node
    names = {parameter.arg: unknown_argument(run, function, parameter) for parameter in parameters(node)}
    if receiver is not None and positional(node):
        names[positional(node)[0].arg] = receiver
    return LazyScope(function.scope.file, node, function.scope.for_closures, names, owner=function.scope.owner)


def initial_attribute(run: Run, instance: Instance, name: str) -> Value:
    """What the constructor or a field's default gives a stand-in `self`, if that is a callee, an object or a key.

    Plain data is left unknown, because a counter or a flag need not have its first value any more.
    """
    value = MISSING
    for cls in instance.cls.order:
        for constructor in CONSTRUCTORS if cls.scope else ():
            function = underlying(cls.scope.get(run, constructor)) if cls.scope else None
            if function and not isinstance(function.node, ast.Lambda) and name in attribute_stores(function.node):
                return _stored_value(run, instance, function, attribute_stores(function.node)[name])
        if name in cls.fields and cls.scope:
            with run.set_aside():
                value = field_default(run, cls, name)
            if isinstance(value, OWN_CALLABLES) or _is_sampler(value):
                return value
            if isinstance(instance.rest, StandIn):
                note_annotation(run, instance.rest.child(name, f".{name}"), cls.fields[name], cls.scope)
            return MISSING
    return value


def is_set_up(run: Run, cls: Class, name: str) -> bool:
    """Whether a constructor assigns to the attribute."""
    found = (underlying(c.scope.get(run, constructor)) for c in cls.order if c.scope for constructor in CONSTRUCTORS)
    return any(f and not isinstance(f.node, ast.Lambda) and name in attribute_stores(f.node) for f in found)


def _stored_value(run: Run, instance: Instance, constructor: Function, stores: list[ast.expr]) -> Value:
    if len(stores) > 1:
        return MISSING
    name = f"{constructor.node.lineno} {instance.cls.name} {constructor.scope.file.path}"
    if name not in run.modules:
        run.modules[name] = enclosing_scope(run, constructor, instance)
    value = _evaluate_aside(run, stores[0], run.modules[name])
    if isinstance(value, Instance) and value.cls.scope:
        # Its own plain data is as little known as that of `self`.
        kept = {field: part for field, part in value.fields.items() if _is_lasting(part)}
        return Instance(value.cls, kept, run.fresh(value.cls.name, guessed=False), constructed=False)
    if isinstance(value, StandIn) and value.token in run.annotations and isinstance(instance.rest, StandIn):
        return value
    is_formula = run.scenario.symbolic_integers and isinstance(value, StandIn) and value.formula
    return value if is_formula or _is_lasting(value) else MISSING


def _is_lasting(value: Value) -> bool:
    kinds = (*OWN_CALLABLES, Class, KeyValue, Batch)
    is_object = isinstance(value, Instance) and value.cls.scope is not None
    return is_object or any(isinstance(leaf, kinds) or _is_sampler(leaf) for leaf in leaves(value))


def _evaluate_aside(run: Run, node: ast.expr, scope: Scope) -> Value:
    try:
        with run.set_aside():
            return run.interpreter.evaluate(run, node, scope)
    except (Raised, NotRun):
        return MISSING
