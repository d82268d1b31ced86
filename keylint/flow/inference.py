"""Work out what an opaque value is, from annotations and from what its class's constructor stores."""

import re

from keylint.flow import calls, definitions, expressions, objects
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Arguments
from keylint.flow.values import (
    Callable,
    Choice,
    Class,
    Constant,
    External,
    Imported,
    Member,
    Record,
    Value,
    text_of,
)
from keylint.knowledge.conventions import CONSTRUCTORS, KEY_TYPE
from keylint.syntax import ir


def refine(run: Run, value: Value, node: ir.Node, depth: int = 0) -> Value:
    """The value with its class or library filled in, or the function that it is. It is costly: only callees get it."""
    name = text_of(value.step) if isinstance(value, Member) else None
    if name and value.parent and depth < 4 and not value.library and not value.cls:
        owner = refine(run, value.parent, node, depth + 1)
        if isinstance(owner, External | Imported | Class) and owner is not value.parent:
            return objects.attribute(run, owner, name, node)
        if cls := owner if isinstance(owner, Class) else owner.cls:
            if found := objects.from_class(run, owner, cls.lineage, name, node) or describe(run, value, cls):
                return found
        if owner.library and not value.library:
            value.library = f"{owner.library}.{name}"
    elif not name and isinstance(value, Member) and value.parent and depth < 4 and not value.library and not value.cls:
        if item := refine(run, value.parent, node, depth + 1).item:
            value.cls, value.library, value.evaluating = item.cls, item.library, item.evaluating
    if value.annotation:
        annotation, frame = value.annotation
        value.annotation = None
        _apply_annotation(run, value, annotation, frame)
    return value


def describe(run: Run, value: Value, cls: Class) -> Value | None:
    """Give an attribute what its class says of it. Returns the function that it holds, if that is known."""
    held = _constructed(run, cls, value.name)
    declaration = definitions.class_member(run, cls.lineage, value.name)
    if declaration and isinstance(declaration[1], ir.Assign):
        held = (
            held
            if held and (held.library or held.cls or held.is_key or isinstance(held, Callable | Choice | Record))
            else declaration[0]
        )
        if annotation := declaration[1].annotation:
            owner = next(c for c in cls.lineage if value.name in c.scope.binders)
            annotate(value, annotation, owner.frame)
    if isinstance(held, Choice):
        options = [option for _, option in held.options if not isinstance(option, Constant)]
        held = options[0] if len(options) == 1 or all(option.is_key for option in options) else None
    if isinstance(held, Callable | External | Class):
        return held
    if isinstance(held, Record) and len({(item.cls, item.library) for item in held.items}) == 1:
        value.item = held.items[0]
    if held is not None:
        value.is_key, value.evaluating = value.is_key or held.is_key, held.evaluating
        value.cls, value.library, value.not_key = held.cls, held.library, held.not_key and not held.fixed
        value.annotation = None if held.cls or held.library else value.annotation or held.annotation
    return None


def initial_value(run: Run, value: Value) -> Value:
    """What the constructor stores in the attribute that `value` was read from; else the value itself."""
    cls = value.parent.cls if isinstance(value, Member) and value.parent else None
    return (_constructed(run, cls, value.name) if cls and value.name.isidentifier() else None) or value


def _constructed(run: Run, cls: Class, name: str) -> Value | None:
    """What the constructor stores under `name` when it is given unknown arguments."""
    if cls.prototype is None:
        writers = (
            owner.frame.module.code(unit)
            for owner in cls.lineage
            for constructor in CONSTRUCTORS
            for unit in owner.scope.binders.get(constructor, ())
        )
        if not any(re.search(rf"\.{name}\b[^\n(]*=", code) for code in writers):
            return None
        with run.aside(cls.frame):
            cls.prototype = prototype = run.record("object")
            prototype.cls, prototype.exact = cls, False
            for constructor in CONSTRUCTORS:
                if method := objects.from_class(run, prototype, cls.lineage, constructor, cls.node):
                    with run.at(cls.node, Arguments()):
                        calls.call(run, method, Arguments(open=True), insist=True)
    entry = (cls.prototype.fields or {}).get(run.constant(name).identity)
    return entry[1] if entry else None


def annotate(value: Value, annotation: ir.Node, frame: Frame) -> None:
    text = frame.module.text[annotation.start : annotation.end]
    if KEY_TYPE.search(text) and not re.search(r"(?i)tuple|list|dict|sequence|mapping|callable|iter|\bint\b", text):
        value.is_key = True
    else:
        value.annotation = (annotation, frame)


def _apply_annotation(run: Run, value: Value, annotation: ir.Node, frame: Frame) -> None:
    if isinstance(annotation, ir.Subscript) and ir.last_name(annotation.value).lower() in ("list", "sequence"):
        value.item = value.item or run.fresh()
        value, annotation = value.item, annotation.index
    while isinstance(annotation, ir.Subscript | ir.Operation):
        if isinstance(annotation, ir.Operation):
            annotation = annotation.operands[0] if annotation.operands else ir.Node(0, 0)
        else:
            annotation = annotation.index if ir.last_name(annotation.value) == "Optional" else annotation.value
    if isinstance(annotation, ir.Name | ir.Attribute):
        with run.aside(frame):
            kind = expressions.evaluate(run, annotation)
        if isinstance(kind, Class):
            value.cls = kind
        elif isinstance(kind, External) and not kind.library.startswith(
            ("typing.", "collections.", "builtins.", "jax.")
        ):
            value.library = kind.library + "()"
