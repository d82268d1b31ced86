"""Calls of functions that a table names: each effect, carried out on abstract values."""

import re

from keylint.flow import (
    arrays,
    builtins,
    calls,
    control,
    keys,
    linen,
    objects,
    operators,
    representation,
    traces,
    transforms,
    unseen,
)
from keylint.flow.destinations import Hazard
from keylint.flow.state import PROCESS_BIT, Run
from keylint.flow.trail import Action, Arguments
from keylint.flow.values import (
    Bound,
    Callable,
    Closure,
    Partial,
    Record,
    Symbol,
    Value,
    contents,
    is_none,
    new_identity,
    origins_of,
    text_of,
)
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import CATCH_ALL, custom_entry, library_entry
from keylint.syntax import ir

_EXITS = frozenset({"sys.exit", "os._exit", "builtins.exit", "builtins.quit", "pytest.skip", "pytest.fail"})
_CONSTRAINS = re.compile(r"(?i)shard|array\(")
_LOGICAL = frozenset({"logical_not", "logical_and", "logical_or"})
_WRAPPERS = frozenset(
    {Effect.JIT, Effect.VMAP, Effect.SHARD_MAP, Effect.TRACE, Effect.TRANSPARENT, Effect.GRAD, Effect.HAIKU_TRANSFORM}
)


def custom(run: Run, callee: Value) -> Entry | None:
    """The entry that the user's settings give a callee, by its full name or by how the call spells it."""
    if run.site is None:
        return None
    names = [callee.library.replace("()", "")]
    closure = callee.target if isinstance(callee, Bound) else callee
    if isinstance(closure, Closure):
        if closure.function is run.subject:
            return None
        path = closure.frame.module.source.path.with_suffix("")
        parts = [part for part in path.parts if part != "__init__"]
        names.append(".".join([*parts, *([closure.owner.name] if closure.owner else []), closure.name]))
    elif isinstance(run.site.node, ir.Call) and not isinstance(callee, Callable):
        names.append(run.site.frame.span(run.site.node.callee).text)
    return next((entry for name in names if name and (entry := custom_entry(run.custom, name))), None)


def call_external(run: Run, callee: Value, arguments: Arguments) -> Value:
    assert run.site is not None
    name = callee.library
    if name in _EXITS:
        run.fail()
    if name.startswith("builtins.") and name.count(".") == 1 and not name.endswith("()"):
        function = name.removeprefix("builtins.")
        if function in builtins.NAMES:
            return builtins.call_builtin(run, function, arguments, run.site.node)
    if name == "builtins.object.__setattr__":
        return builtins.call_builtin(run, "setattr", arguments, run.site.node)
    entry = library_entry(name) if name else None
    return call(run, callee, entry, arguments) if entry else unseen.call(run, callee, arguments)


def call(run: Run, callee: Value, entry: Entry, arguments: Arguments) -> Value:
    assert run.site is not None
    node = run.site.node
    if entry.effect in _WRAPPERS:
        return transforms.wrap(run, callee, entry, arguments)
    if entry.effect not in CATCH_ALL and (
        result := _on_keys(run, callee, entry, arguments)
        or _on_containers(run, entry, arguments, node)
        or control.call(run, callee.library, entry, arguments, node)
        or _on_host(run, callee, entry, arguments)
    ):
        return result
    values = arguments.values()
    function = callee.library.rpartition(".")[2]
    if function in _LOGICAL:
        return operators.compute(run, function, values, node)
    if entry.effect is Effect.HOST_ARRAY:
        representation.check_host_array(run, callee.library, values)
    if entry.effect is Effect.IGNORE and unseen.is_standard(callee.library):
        run.destinations.expose(Hazard.SAVED if "dump" in function else Hazard.LOST, run.frame, node, *values)
    elif entry.effect is Effect.IGNORE:
        run.destinations.leave(run.frame, node, *values)
    else:
        run.destinations.expose(
            Hazard.PRINTED if entry.effect is Effect.LOG else Hazard.NUMERIC, run.frame, node, *values
        )
    if (
        function in ("array", "asarray", "device_get")
        and values
        and isinstance(values[0], Symbol)
        and values[0].source == "key data"
    ):
        return values[0]
    unknown = run.fresh(*values)
    unknown.library = callee.library + "()"
    if callee.library == "collections.namedtuple" and len(values) > 1:
        words = (text_of(values[1]) or "").replace(",", " ").split()
        unknown.field_names = [run.constant(word) for word in words] or contents(values[1])
    return unknown


def _on_keys(run: Run, callee: Value, entry: Entry, arguments: Arguments) -> Value | None:
    key = arguments.get(0, *entry.keywords, "keys", "key_bits_array")
    match entry.effect:
        case Effect.SEED | Effect.LEGACY_SEED:
            return keys.seed(run, callee, entry, arguments)
        case Effect.DRAW if entry.keywords:
            if entry.dropout and (callee.evaluating or linen.in_evaluation_mode(arguments)):
                return run.fresh(*arguments.values())
            unseen.resume(callee, arguments)
            return keys.draw(run, callee.library, entry, arguments)
        case Effect.DRAW:  # a user's own function, which takes its key anywhere
            result = run.fresh(*arguments.values())
            given = [value for value in arguments.values() if value.looks_like_key()]
            keys.attach(run, result, [use for value in given for use in keys.use(run, value, Action.DRAW, entry)])
            return result
        case Effect.MAKE:
            return keys.make(run, *arguments.values())
        case Effect.NEXT_KEY:
            traces.check_library_state(run)
            made = keys.make(run)
            if run.haiku_streams:
                root, made.use = run.haiku_streams[-1]()
                made.origins = origins_of(root)
            return made
        case Effect.STREAM:
            return keys.stream(run, callee, arguments)
    if key is None:
        return None
    match entry.effect:
        case Effect.SPLIT:
            size = arguments.get(1, "num") or (run.constant(2) if entry.keywords == ("key",) else run.fresh())
            return run.spread(key, lambda option: keys.split(run, option, size))
        case Effect.FOLD:
            data = arguments.get(1, "data") or run.fresh()
            return run.spread(key, lambda option: run.spread(data, lambda one: keys.fold(run, option, one)))
        case Effect.CLONE:
            return keys.clone(run, key)
        case Effect.UNWRAP:
            return representation.unwrap(run, key)
        case Effect.WRAP:
            return representation.wrap(run, key, arguments)
    return None


def _on_containers(run: Run, entry: Entry, arguments: Arguments, node: ir.Node) -> Value | None:
    if entry.effect is Effect.SPEC:
        spec = run.record("spec", arguments.values())
        spec.exact = not arguments.open
        return spec
    if entry.effect is Effect.FIELD:
        factory = arguments.get(None, "default_factory")
        return calls.call(run, factory, Arguments()) if factory else arguments.get(None, "default") or run.fresh()
    first = arguments.get(entry.position)
    if first is None:
        return None
    match entry.effect:
        case Effect.SAME:
            if len(arguments.all()) > 1 and _CONSTRAINS.search(run.frame.module.code(node)):
                run.destinations.expose(Hazard.SIGNATURE, run.frame, node, first)
            return first
        case Effect.COPY:
            return first if first.looks_like_key() or first.not_key else objects.replace(run, first, {})
        case Effect.REPLACE:
            return objects.replace(run, first, arguments.keywords)
        case Effect.PARTIAL:
            assert run.site is not None
            partial = Partial(first, arguments.after(1), run.site)
            partial.identity, partial.name = new_identity(), first.name
            return partial
        case Effect.MOVE:
            return run.spread(first, lambda option: arrays.move(run, option, arguments.after(1), node))
        case Effect.STACK:
            return run.spread(first, lambda option: arrays.stack(run, option, arguments, node))
        case Effect.REPEAT:
            return run.spread(first, lambda option: arrays.repeat(run, option, arguments, node))
        case Effect.SELECT:
            return arrays.select(run, arguments, node)
        case Effect.INDICES:
            return builtins.indices(run, [given.value for given in arguments.positional])
        case Effect.SHAPE_OF:
            first.probes += 1
            run.destinations.expose(Hazard.INSPECTED, run.frame, node, first)
            return run.fresh()
    return None


def _on_host(run: Run, callee: Value, entry: Entry, arguments: Arguments) -> Value | None:
    assert run.site is not None
    seed = arguments.get(0, "seed", "x")
    seeded = (
        seed is not None and not is_none(seed) and not (isinstance(seed, Symbol) and seed.source in ("host", "clock"))
    )
    result = run.fresh()
    result.library, result.site, result.not_key = callee.library + "()", run.site, True
    match entry.effect:
        case Effect.HOST_RANDOM:
            traces.note_host_call(run, run.site, callee.library)
            result.source = "host"
            result.wide = callee.library.endswith("bits") and seed is not None and (seed.number or 0) > 32
        case Effect.HOST_GENERATOR if seeded and run.trace:
            result.library = "numpy.ndarray"  # it builds a fixed table, traced or not
        case Effect.HOST_SEEDING if seeded and run.trace:
            run.trace.host_seeded = True
        case Effect.CLOCK:
            result.source, result.wide = "clock", entry.wide
        case Effect.PROCESS_INDEX:
            result.source, result.taint = "process", PROCESS_BIT
            result.identity = run.identity("process")
        case Effect.HOST_GENERATOR | Effect.HOST_SEEDING:
            pass
        case _:
            return None
    values = [value for value in arguments.values() if not isinstance(value, Record)]
    if entry.effect is not Effect.HOST_RANDOM:
        representation.check_host_array(run, callee.library, values)
    run.destinations.expose(Hazard.NUMERIC, run.frame, run.site.node, *arguments.values())
    return result
