"""Turn `def`, `lambda` and `class` into values."""

import re

from keylint.flow import calls, expressions
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Arguments
from keylint.flow.values import Callable, Class, Closure, Constant, Member, Value, new_identity
from keylint.syntax import ir
from keylint.syntax.module import Scope

_UNDECORATED = re.compile(r"\s*def\b")
DESCRIPTORS = frozenset(
    {"property", "cached_property", "staticmethod", "classmethod", "abstractmethod", "overload", "setter", "override"}
)


def define(run: Run, node: ir.Function | ir.Class, owner: Class | None = None) -> Value:
    return define_class(run, node) if isinstance(node, ir.Class) else define_function(run, node, owner)


def define_function(run: Run, node: ir.Function, owner: Class | None = None) -> Value:
    closure = Closure(node, run.frame, owner)
    closure.identity, closure.name = new_identity(), node.name
    if run.frame.function is not None or run.passes:
        # A local function's defaults are the usual way to capture a loop variable.
        closure.defaults = {p.name: expressions.evaluate(run, p.default) for p in node.parameters if p.default}
    if run.frame.in_root and not run.muted:
        run.pending.append((closure, run.guard, run.passes))
    value: Value = closure
    for decorator in reversed(node.decorators):
        if ir.last_name(decorator) not in DESCRIPTORS:
            value = _decorate(run, decorator, value)
    return value


def unparsed(frame: Frame, scope: Scope, name: str, owner: Class | None = None) -> Closure | None:
    """The function of that name, if it has no decorators and so need not be parsed until it is followed."""
    units = scope.binders.get(name, ())
    if len(units) != 1 or units[0].kind != "def" or not _UNDECORATED.match(scope.masked, units[0].start):
        return None
    closure = Closure(units[0], frame, owner)
    closure.identity, closure.name = new_identity(), name
    return closure


def _decorate(run: Run, decorator: ir.Node, function: Value) -> Value:
    arguments = Arguments.of(function)
    wrapper = expressions.evaluate(run, decorator)
    with run.at(decorator, arguments):
        decorated = calls.call(run, wrapper, arguments)
    if isinstance(decorated, Callable):
        return decorated
    # An unseen decorator is taken to leave the function as it is, unless its name says that it maps it.
    return run.fresh() if "map" in ir.last_name(decorator) else function


def define_class(run: Run, node: ir.Class) -> Class:
    top_level = run.frame.function is None
    if top_level and node in run.classes:
        return run.classes[node]
    frame = run.frame

    def find_bases() -> list[Class]:
        with run.aside(frame):
            bases = [expressions.evaluate(run, b.value if isinstance(b, ir.Subscript) else b) for b in node.bases]
        return [base for base in bases if isinstance(base, Class)]

    cls = run.classes[node] = Class(node, frame, frame.module.scope_of(node), find_bases)
    cls.identity, cls.name = new_identity(), node.name
    if not top_level and run.frame.in_root and not run.muted:
        for unit in node.members:
            for statement in unit.statements:
                if isinstance(statement, ir.Function):
                    define_function(run, statement, cls)
    return cls


def class_member(run: Run, classes: list[Class], name: str) -> tuple[Value, ir.Node] | None:
    """The first definition of `name` in these classes. A field without a default gives a placeholder."""
    for cls in classes:
        nodes = [node for node in cls.scope.bindings(name) if not _is_setter(node)]
        if nodes:
            key = ("class member", cls, name)
            if key not in run.terms:
                run.terms[key] = Member(Constant(name))  # what a definition in terms of itself sees
                with run.aside(cls.frame):
                    run.terms[key] = _member_value(run, cls, nodes[-1])
            return run.terms[key], nodes[-1]
    return None


def _is_setter(node: ir.Node) -> bool:
    return isinstance(node, ir.Function) and any(ir.last_name(d) in ("setter", "deleter") for d in node.decorators)


def _member_value(run: Run, cls: Class, node: ir.Node) -> Value:
    if isinstance(node, ir.Function | ir.Class):
        return define(run, node, cls)
    run.frame = Frame(cls.frame.module, parent=cls.frame)
    value = expressions.evaluate(run, node.value) if isinstance(node, ir.Assign) and node.value else run.fresh()
    return value


def decorated_with(function: ir.Function, *names: str) -> bool:
    return any(ir.last_name(decorator) in names for decorator in function.decorators)


def is_stub(function: ir.Function) -> bool:
    """Whether the real work is left to an override. A hook that is merely empty is no stub: it does nothing."""
    if function.body and type(function.body[-1]) is ir.Return and not function.decorators:
        return False
    work = [node for node in function.body if not (isinstance(node, ir.Constant) and isinstance(node.value, str))]
    refuses = [
        isinstance(node, ir.Constant) or (isinstance(node, ir.Simple) and node.keyword == "raise") for node in work
    ]
    return decorated_with(function, "abstractmethod", "overload") or (bool(work) and all(refuses))
