"""Calls whose source cannot be seen and that no table names. A key handed to one is assumed to be used."""

import sys
from functools import lru_cache

from keylint.flow import calls, definitions, keys, linen, objects, scopes
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Action, Arguments, Use
from keylint.flow.values import (
    Choice,
    Class,
    External,
    Member,
    Record,
    Symbol,
    Value,
    contents,
    lineage,
    matters,
    origins_of,
    text_of,
)
from keylint.knowledge import conventions
from keylint.syntax import ir

MAX_LIBRARY_NAME = 120
_PLAIN_RECORDS = frozenset({"collections.namedtuple()", "types.SimpleNamespace"})
_INSPECTING_METHODS = frozenset(
    {"lower", "trace", "eval_shape", "tabulate", "format", "join", "index", "count", "initialize_carry"}
)


def call(run: Run, callee: Value, arguments: Arguments) -> Value:
    assert run.site is not None
    node = run.site.node
    name = callee.library.rpartition(".")[2].removesuffix("()") if callee.library else callee.name
    receiver = callee.parent if isinstance(callee, Member) and text_of(callee.step) else None
    is_method = receiver is not None or ("." in callee.library and not callee.library.endswith("()"))
    result = _result(run, callee, name, arguments)
    if receiver is not None:
        receiver.not_key = receiver.not_key or not receiver.is_key
        run.destinations.adopt(result, name + "()")
        follow_namesakes(run, name, arguments)
    if _only_inspects(run, callee, name, arguments, node):
        return result
    only_holds = callee.library in _PLAIN_RECORDS
    applies = receiver is not None and name == "apply" and "rngs" in arguments.keywords
    idle = linen.in_evaluation_mode(arguments) or (
        applies and receiver and linen.only_evaluates(run, receiver, arguments, node)
    )
    uses = [] if only_holds or idle else _use_arguments(run, name, is_method, arguments)
    for use in uses:
        use.callee, use.receiver = name, receiver
    keys.attach(run, result, uses)
    if _is_class(callee, name) or only_holds or (name == "create" and is_method):
        return _construct(run, callee, result, arguments, uses)
    if run.destinations.reached:
        leaving = (given.value for given in arguments.all() if not linen.is_streams(name, given, arguments))
        run.destinations.leave(run.frame, node, *leaving)
    if receiver is not None:
        if not any(use.key.looks_like_key() for use in uses):
            objects.unsettle(receiver)
        resume(callee, arguments)
        if name == "apply" and arguments.positional:
            linen.note_parameters(run, arguments.positional[0].value)
        if name in ("apply", "init"):
            linen.run_module(run, receiver, arguments, node)
    return result


def _is_class(callee: Value, name: str) -> bool:
    """An instance goes by its class's name too, but calling it constructs nothing."""
    return conventions.is_class_name(name) and not callee.library.endswith("()")


def _result(run: Run, callee: Value, name: str, arguments: Arguments) -> Symbol:
    """What can be told of the result from the callee's name alone."""
    result = run.fresh(callee, *arguments.values())
    result.library = callee.library + "()" if 0 < len(callee.library) < MAX_LIBRARY_NAME else ""
    result.evaluating = _is_class(callee, name) and linen.in_evaluation_mode(arguments)
    if name == "make_rng":
        result.is_key, result.masks_dropout = True, text_of(arguments.get(0, "name")) == "dropout"
    elif name == "compile":
        result.library = "jax.stages.Compiled()"
    if run.destinations.reached and origins_of(callee.parent or callee, *arguments.values()):
        result.source = "given raw keys"
    return result


def resume(method: Value, arguments: Arguments) -> None:
    """A method that is handed a key from its own object's state, as a sampler that resumes is, moves that state on."""
    receiver = method.parent if isinstance(method, Member) else None
    for key in filter(Value.looks_like_key, arguments.values()):
        if receiver is not None and key.parent is not receiver and receiver in lineage(key):
            objects.unsettle(receiver)


def _only_inspects(run: Run, callee: Value, name: str, arguments: Arguments, node: ir.Node) -> bool:
    """Also notes what the call means for raw keys, and for `PRNGKey` itself, among the arguments."""
    for value in arguments.values():
        if isinstance(value, External) and value.reference and value.reference.start >= 0:
            run.destinations.obstruct(value.reference.start, Hazard.LOST, run.frame.span(node))
    hazard = _hazard_by_name(name)
    if hazard or is_standard(callee.library):
        run.destinations.expose(hazard or Hazard.LOST, run.frame, node, *arguments.values())
    inspects = name in _INSPECTING_METHODS or conventions.PREDICATE.match(name) is not None
    return inspects or hazard is Hazard.NUMERIC or hazard is Hazard.SAVED


@lru_cache(maxsize=4096)
def _hazard_by_name(name: str) -> Hazard | None:
    if name.startswith("assert"):
        return Hazard.NUMERIC
    if name in ("format", "join"):
        return Hazard.PRINTED
    if name in ("lower", "trace"):
        return Hazard.SIGNATURE
    return Hazard.SAVED if conventions.SAVES_OR_LOGS.search(name) or name in conventions.LOGGER_METHODS else None


def is_standard(name: str) -> bool:
    """The standard library knows nothing of keys: it hands them back, or on to a function, out of sight."""
    return name.partition(".")[0] in sys.stdlib_module_names and name not in _PLAIN_RECORDS


def _use_arguments(run: Run, name: str, is_method: bool, arguments: Arguments) -> list[Use]:
    uses: list[Use] = []
    used: set[Value] = set()
    initialises = conventions.INITIALISER.search(name) is not None
    dropout = "dropout" in name.lower()
    conventional = dropout or (is_method and name in conventions.DRAWING_METHODS)
    for given in arguments.all():
        value, seed = given.value, given is arguments.keywords.get("seed")
        is_streams = linen.is_streams(name, given, arguments)
        if is_streams and isinstance(value, Record) and value.kind == "dict":
            if given is arguments.keywords.get("rngs") or any(map(matters, contents(value))):
                uses += linen.use_streams(run, value, initialises)
            continue
        if seed and conventions.is_class_name(name):
            continue  # a record of what the results were made from
        known = conventional or seed or is_streams
        for key in _keys_in(value):
            if key not in used:
                used.add(key)
                direct = known and key is value
                if direct and _is_named_beyond_doubt(key, initialises or seed or dropout):
                    key.is_key = True
                for use in keys.use(run, key, Action.CONVENTION if direct else Action.ASSUMED):
                    use.initialises, use.dropout = initialises, use.dropout or (dropout and direct)
                    use.carried = isinstance(value, Record) and value.kind == "dict"
                    uses.append(use)
    return uses


def _is_named_beyond_doubt(value: Value, takes_no_generator: bool) -> bool:
    """A name and a convention together are evidence, unless `rng` may be a NumPy generator or `rngs` an nnx one."""
    name = value.name.lower()
    return value.looks_like_key() and "rngs" not in name and ("key" in name or takes_no_generator)


def _keys_in(value: Value, depth: int = 2) -> list[Value]:
    """What may be a key in an argument. One inside an object is only carried along."""
    if isinstance(value, Record):
        if not depth or not value.exact or value.kind == "object":
            return []
        return [key for inner in contents(value) for key in _keys_in(inner, depth - 1)]
    if value.not_key or (isinstance(value, Symbol) and not value.name and not value.is_key):
        return []
    return [value] if isinstance(value, (Symbol, Member, Choice)) or value.is_key else []


def _construct(run: Run, cls: Value, result: Symbol, arguments: Arguments, uses: list[Use]) -> Value:
    """An unseen class may use a key or just hold it, so the use stands until the code reads the key back."""
    if not any(matters(value) or origins_of(value) for value in arguments.values()):
        return result
    record = run.record("object")
    record.library, record.held, record.taint = result.library, uses, result.taint
    record.exact = not arguments.keywords and not arguments.open
    for position, given in enumerate([*arguments.positional, *arguments.loose]):
        step = cls.field_names[position] if position < len(cls.field_names) else run.constant(position)
        objects.put(record, step, given.value)
        run.destinations.keep(text_of(step) or "", given.value)
    for name, given in arguments.keywords.items():
        objects.put(record, run.constant(name), given.value)
        run.destinations.keep(name, given.value)
    return record


def follow_namesakes(run: Run, name: str, arguments: Arguments) -> None:
    """A method call may land in any method of that name in the file, so see what each would do to a raw key."""
    if not run.destinations.reached or name in run.namesakes or not origins_of(*arguments.values()):
        return
    run.namesakes.add(name)
    for unit in run.module.units:
        if unit.kind == "class" and any(member.name == name for member in unit.members):
            cls = scopes.global_value(run, run.module, unit.name)
            if isinstance(cls, Class) and definitions.class_member(run, [cls], name):
                with run.aside(run.frame), run.at(cls.node, arguments):
                    instance = run.fresh()
                    instance.cls = cls
                    if method := objects.from_class(run, instance, [cls], name, cls.node):
                        calls.call(run, method, arguments)
    run.namesakes.remove(name)
