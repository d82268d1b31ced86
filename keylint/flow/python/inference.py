"""Work out what an opaque value is, from annotations and from what its class's constructor stores."""

import re

from keylint import bounds
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments, Frame
from keylint.flow.domain.structure import contents
from keylint.flow.domain.values import (
    UNKNOWN_TYPE,
    Callable,
    Choice,
    Class,
    Constant,
    External,
    Imported,
    Member,
    Record,
    Symbol,
    Type,
    Value,
    field_name,
)
from keylint.flow.python import calls, definitions, expressions, objects
from keylint.knowledge.entry import Effect
from keylint.knowledge.jax import KEY_TYPE
from keylint.knowledge.lookup import KEY_LIBRARIES, library_entry
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.annotations import says_key
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name, resolve
from keylint.syntax import ir

_SEQUENCES = ("list", "sequence", "iterable", "tuple")
_MAPPINGS = ("dict", "mapping")
_QUOTED = re.compile(r"(?:Optional\[)?(\w+(?:\.\w+)*)")
_UNINFORMATIVE = ("typing.", "collections.", "builtins.", "jax.")


def refine(run: Run, value: Value, node: ir.Node, depth: int = 0) -> Value:
    """The value with its type filled in, or the function that it is. It is costly: only callees get it."""
    if isinstance(value, Member) and depth < bounds.ATTRIBUTE_DEPTH.limit and not _is_typed(value):
        holder, name = refine(run, value.parent, node, depth + 1), field_name(value)
        if name is None or (holder.type.item and name not in dir(dict) + dir(list)):
            value.type = holder.type.item or value.type
        elif isinstance(holder, External | Imported | Class | Record) and holder is not value.parent:
            return objects.attribute(run, holder, name, node)
        elif cls := holder if isinstance(holder, Class) else holder.type.cls:
            if found := objects.from_class(run, holder, cls.mro, name, node) or describe(run, value, cls, name):
                return found
        if name and holder.type.library and not value.type.library:
            value.type = value.type._replace(library=f"{holder.type.library}.{name}")
    if value.type.annotation:
        annotation, value.type = value.type.annotation, value.type._replace(annotation=None)
        value.type = _annotated(run, value.type, *annotation)
    return value


def _is_typed(value: Value) -> bool:
    return bool(value.type.library or value.type.cls)


def describe(run: Run, value: Value, cls: Class, name: str) -> Value | None:
    """Give an attribute what its class says of it. Returns the function that it holds, if that is known."""
    held = _constructed(run, cls, name)
    default, declaration = definitions.class_member(run, cls.mro, name) or (None, None)
    if isinstance(declaration, ir.Assign):
        if not (held and (_is_typed(held) or held.is_key or isinstance(held, Callable | Choice | Record))):
            is_field = declaration.annotation is not None and not _is_filled(value.parent)
            held = None if is_field and default and _is_one_of_many(default) else default
        if declaration.annotation:
            annotate(value, declaration.annotation, next(c for c in cls.mro if name in c.scope.binders).frame)
    if isinstance(held, Choice):
        options = [option for _, option in held.options if not isinstance(option, Constant)]
        if len(options) > 1 and all(isinstance(option, Callable) for option in options):
            return held
        held = options[0] if len(options) == 1 or (options and all(option.is_key for option in options)) else None
    if held is None or isinstance(held, Callable | External | Class):
        return held
    if type(held) is Record and held.fields and not held.type.cls:
        if all(isinstance(each, Callable) for each in contents(held)):
            return held  # a table of functions, or the pair that Haiku's `transform` gives
    value.type = (
        held.type if _is_typed(held) else held.type._replace(annotation=value.type.annotation or held.type.annotation)
    )
    if isinstance(held, Record) and len({item.type[:2] for item in held.items}) == 1:
        value.type = value.type._replace(item=held.items[0].type)
    if held.is_key:
        run.prove_key(value)
    elif held.not_key and not held.fixed:
        value.rule_out_key()
    return None


def _is_one_of_many(default: Value) -> bool:
    """Whether a function that is given in place of this default may treat a key otherwise."""
    entry = library_entry(default.type.library) if default.type.library else None
    return isinstance(default, Callable) or (entry is not None and entry.effect is Effect.IGNORE)


def _is_filled(holder: Value | None) -> bool:
    """Whether the object's fields were set in sight, so that one which was left out has its default."""
    return isinstance(holder, Class) or (isinstance(holder, Record) and bool(holder.exact or holder.fields))


def initial_value(run: Run, value: Value) -> Value | None:
    """What the constructor stores in the attribute that `value` was read from."""
    name, cls = field_name(value), value.parent.type.cls if value.parent else None
    return _constructed(run, cls, name) if cls and name else None


def _constructed(run: Run, cls: Class, name: str) -> Value | None:
    """What the constructor stores under `name` when it is given unknown arguments."""
    if cls.prototype is None:
        if not any(_may_store(owner, name) for owner in cls.mro):
            return None
        with run.off_the_record(cls.frame, in_prototype=True):
            cls.prototype = prototype = run.record("object", exact=False)
            prototype.type = Type(cls=cls)
            for constructor in CONSTRUCTORS:
                if method := objects.from_class(run, prototype, cls.mro, constructor, cls.node):
                    calls.call_at(run, cls.node, method, Arguments(open=True), insist=True)
    _, value = cls.prototype.fields.get(run.terms.constant(name).identity, (None, None))
    return value


def _may_store(cls: Class, name: str) -> bool:
    constructors = (unit for constructor in CONSTRUCTORS for unit in cls.scope.binders.get(constructor, ()))
    return any(name in index_of(cls.frame.module).mentions(unit).attributes for unit in constructors)


def annotate(value: Value, annotation: ir.Node, frame: Frame) -> None:
    is_jax_key = ir.last_name(annotation) == "Key" and resolve(frame.module, dotted_name(annotation), {}) == KEY_TYPE
    if is_jax_key or says_key(annotation):
        value.prove_key()
    else:
        value.type = value.type._replace(annotation=(annotation, frame))


def as_declared(value: Value, annotation: ir.Node | None, frame: Frame) -> Value:
    """The value, of the type that a variable or a result is annotated with, if nothing else is known of it."""
    if annotation and type(value) in (Symbol, Member) and not (value.type.cls or value.may_be_key):
        if not value.type.annotation and value.type.library.partition(".")[0] not in KEY_LIBRARIES:
            value.type = value.type._replace(annotation=(annotation, frame))
    return value


def _unquoted(annotation: ir.Node) -> ir.Node:
    """The dotted name that an annotation in quotes starts with."""
    text = annotation.value if isinstance(annotation, ir.Constant) else None
    if not isinstance(text, str) or not (found := _QUOTED.match(text)):
        return annotation
    head, *names = found[1].split(".")
    node: ir.Node = ir.Name(annotation.start, annotation.end, head)
    for name in names:
        node = ir.Attribute(annotation.start, annotation.end, node, name)
    return node


def _annotated(run: Run, known: Type, annotation: ir.Node, frame: Frame) -> Type:
    if isinstance(annotation, ir.Subscript) and ir.last_name(annotation.value).lower() in _SEQUENCES:
        item, *others = ir.children(index) or [index] if isinstance(index := annotation.index, ir.Display) else [index]
        if not all(isinstance(other, ir.Constant) for other in others):
            return known  # the items of `tuple[A, B]` differ, and those of `tuple[A, ...]` do not
        return known._replace(item=_annotated(run, known.item or UNKNOWN_TYPE, item, frame))
    if isinstance(annotation, ir.Subscript) and ir.last_name(annotation.value).lower() in _MAPPINGS:
        return known._replace(
            item=_annotated(run, UNKNOWN_TYPE, [annotation.index, *ir.children(annotation.index)][-1], frame)
        )
    while isinstance(annotation, ir.Subscript | ir.Operation):
        if isinstance(annotation, ir.Operation):
            annotation = annotation.operands[0] if annotation.operands else ir.Node(0, 0)
        else:
            annotation = annotation.index if ir.last_name(annotation.value) == "Optional" else annotation.value
    if not isinstance(annotation := _unquoted(annotation), ir.Name | ir.Attribute):
        return known
    with run.off_the_record(frame):
        kind = expressions.evaluate(run, annotation)
    if isinstance(kind, External) and not kind.type.library.startswith(_UNINFORMATIVE):
        return known._replace(library=kind.type.library + "()")
    return known._replace(cls=kind) if isinstance(kind, Class) else known
