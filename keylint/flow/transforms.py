"""`jit`, `vmap` and the other transforms that wrap a function."""

from keylint.facts import Enclosure, Mishandled, ProcessKeyForGlobalArray
from keylint.flow import calls, inference, keys, objects, pytrees, sequences
from keylint.flow.destinations import Hazard
from keylint.flow.places import argument_span
from keylint.flow.state import PROCESS_BIT, Run
from keylint.flow.trail import Action, Arguments, Given, Region, RegionKind, Use
from keylint.flow.values import Record, Transformed, Value, is_none, new_identity, text_of, within
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.jax import FIRST_KEY_GENERATORS
from keylint.syntax import ir

_KINDS = {Effect.JIT: RegionKind.JIT, Effect.VMAP: RegionKind.LANES, Effect.SHARD_MAP: RegionKind.LANES}
_TRACING = frozenset({*_KINDS, Effect.TRACE})


def wrap(run: Run, transform: Value, entry: Entry, arguments: Arguments) -> Value:
    assert run.site is not None
    target = arguments.get(0, "fun", "f")
    if target is not None:
        target = inference.refine(run, target, run.site.node)
        if entry.effect is Effect.TRANSPARENT:
            return target
    wrapped = Transformed(entry, target, arguments, run.site)
    wrapped.identity, wrapped.name = new_identity(), (transform.library or transform.name).rpartition(".")[2]
    if entry.effect is Effect.HAIKU_TRANSFORM and target is not None:
        return _haiku_pair(run, wrapped)
    if target is not None and entry.effect in _TRACING and run.frame.in_root and not run.muted:
        run.pending.append((wrapped, run.guard, run.passes))
    return wrapped


def region_of(run: Run, wrapped: Transformed) -> Region:
    node = wrapped.site.node
    spelled = node.callee if isinstance(node, ir.Call) and ir.last_name(node) != "partial" else node
    region = run.region(_KINDS.get(wrapped.entry.effect, RegionKind.KERNEL), wrapped.name, spelled, wrapped.site.frame)
    region.threads_state, region.transform = wrapped.entry.threads_state, wrapped
    return region


def apply(run: Run, wrapped: Transformed, arguments: Arguments) -> Value:
    assert run.site is not None
    target, node = wrapped.target, run.site.node
    if target is None:
        return wrap(run, wrapped, wrapped.entry, arguments.then(wrapped.options))
    wrapped.calls += 1
    run.site.transformed = wrapped.entry.effect in (Effect.JIT, Effect.GRAD)
    match wrapped.entry.effect:
        case Effect.JIT:
            _note_jit_call(run, wrapped, arguments)
            if run.trace or not any(value.cls for value in arguments.values()):
                return calls.call(run, target, arguments)
            # Only this call knows the objects' classes, and so which methods run traced.
            region = region_of(run, wrapped)
            region.kind, region.threads_state = RegionKind.KERNEL, True
            with run.inside(region):
                return calls.call(run, target, arguments, insist=any(isinstance(v, Record) for v in arguments.values()))
        case Effect.VMAP | Effect.SHARD_MAP:
            return _map_lanes(run, wrapped, target, arguments, node)
        case Effect.HAIKU_TRANSFORM:
            return _haiku_call(run, wrapped, target, arguments)
        case Effect.TRACE:
            run.destinations.expose(Hazard.SIGNATURE, run.frame, node, *arguments.values())
            with run.inside(region_of(run, wrapped)):
                return run.fresh(calls.call(run, target, Arguments(open=True)), *arguments.values())
    result = calls.call(run, target, arguments)
    auxiliary = sequences.element(run, result, run.constant(1), node) if wrapped.options.get(None, "has_aux") else None
    if auxiliary is None:
        return run.fresh(result)
    pair = run.record("tuple", [run.fresh(result), auxiliary])
    return run.record("tuple", [pair, run.fresh(result)]) if "value" in wrapped.name else pair


def _note_jit_call(run: Run, wrapped: Transformed, arguments: Arguments) -> None:
    site = run.site
    assert site is not None
    if (closure := calls.underlying(wrapped)) and not run.muted and closure.function is not run.subject:
        run.usage.callers.setdefault(closure.function, set()).add((site.node, site.frame.function))
        if wrapped.calls > 1 or len(run.passes) > len(wrapped.site.passes):
            run.usage.repeated.add(closure.function)
    if wrapped.options.get(None, "in_shardings"):
        run.destinations.expose(Hazard.SIGNATURE, run.frame, site.node, *arguments.values())
    shardings = wrapped.options.get(None, "out_shardings")
    if shardings is not None and not is_none(shardings):
        for value in arguments.values():
            if value.is_key and value.taint & PROCESS_BIT and (span := argument_span(site, value)):
                where = Enclosure(wrapped.site.frame.span(wrapped.site.node), wrapped.name)
                run.note(ProcessKeyForGlobalArray(span=span, enclosure=where))


def listed_positions(option: Value | None) -> list[Value]:
    """The items of an option such as `static_argnums`, which takes one or several."""
    return [] if option is None else option.items if isinstance(option, Record) else [option]


def _map_lanes(run: Run, wrapped: Transformed, target: Value, arguments: Arguments, node: ir.Node) -> Value:
    options, sharded = wrapped.options, wrapped.entry.effect is Effect.SHARD_MAP
    axes = options.get(2, "in_specs") if sharded else options.get(None if "pmap" in wrapped.name else 1, "in_axes")
    axes = axes or run.constant(0)
    static = {position.number for position in listed_positions(options.get(None, "static_broadcasted_argnums"))}
    region = region_of(run, wrapped)
    if sharded:
        run.destinations.expose(Hazard.SIGNATURE, run.frame, node, *arguments.values())
    with run.inside(region):
        lane = run.counter(region, 0)
        mapped = Arguments(loose=[Given(run.fresh(g.value)) for g in arguments.loose], open=arguments.open)
        run.destinations.lose(run.frame, *(given.value for given in arguments.loose))
        for position, given in enumerate(arguments.positional):
            axis = run.none if position in static else _part(run, axes, run.constant(position))
            mapped.positional.append(Given(_lane(run, wrapped, given.value, axis, lane, node), given.node))
        for name, given in arguments.keywords.items():
            mapped.keywords[name] = Given(_lane(run, wrapped, given.value, run.constant(0), lane, node), given.node)
        region.inputs = mapped.values()
        result = calls.call(run, target, mapped)
    if (out_axes := options.get(None, "out_axes")) is not None and out_axes.number != 0:
        run.destinations.expose(Hazard.SIGNATURE, run.frame, node, result)
    return pytrees.stacked(run, result)


def _part(run: Run, axes: Value, step: Value) -> Value:
    """The axes for one argument or child, given those for all."""
    axes = run.narrow(axes)
    if isinstance(axes, Record) and axes.kind != "spec":
        if axes.fields and step.identity in axes.fields:
            return axes.fields[step.identity][1]
        known = axes.exact and isinstance(step.number, int) and step.number < len(axes.items)
        return axes.items[int(step.number or 0)] if known else run.fresh()
    return axes


def _lane(run: Run, wrapped: Transformed, value: Value, axis: Value, lane: Value, node: ir.Node) -> Value:
    """What one lane gets of an argument."""
    if is_none(axis) or (
        isinstance(axis, Record) and axis.kind == "spec" and axis.exact and all(map(is_none, axis.items))
    ):
        return value
    if isinstance(axis, Record) and axis.kind != "spec" and isinstance(value, Record):
        tree = objects.replace(run, value, {})
        assert isinstance(tree, Record)
        tree.items = [
            _lane(run, wrapped, item, _part(run, axis, run.constant(i)), lane, node)
            for i, item in enumerate(value.items)
        ]
        for step, held in (value.fields or {}).values():
            objects.put(tree, step, _lane(run, wrapped, held, _part(run, axis, step), lane, node))
        return tree
    if wrapped.entry.effect is Effect.VMAP:
        _check_mapped_keys(run, wrapped, value, axis, node)
        if axis.number == 0 or axis.number is None:
            return pytrees.sliced(run, value, lane, node)
    return pytrees.rebuild(run, value, lambda leaf: leaf if pytrees.is_static(leaf) else _unknown_slice(run, leaf))


def _unknown_slice(run: Run, array: Value) -> Value:
    part = run.fresh(array)
    part.inherit(array, None)
    part.name, part.cls = array.name, array.cls
    return part


def _check_mapped_keys(run: Run, wrapped: Transformed, value: Value, axis: Value, node: ir.Node) -> None:
    assert run.site is not None
    if axis.number != 0:
        run.destinations.expose(Hazard.SIGNATURE, run.frame, node, value)
    for array in within(value):
        if array.is_key and axis.number is not None and (span := argument_span(run.site, array)):
            cause = wrapped.site.frame.span(wrapped.site.node)
            if array.raw and array.rank is not None and axis.number in (array.rank, -1):
                run.note(Mishandled(span=span, problem="buffer axis", cause=cause))
            elif array.generator in FIRST_KEY_GENERATORS and "vmap" in wrapped.name:
                run.note(Mishandled(span=span, problem="first key only", detail=array.generator or "", cause=cause))


def _haiku_pair(run: Run, wrapped: Transformed) -> Value:
    pair = run.record("object")
    for name in ("init", "apply"):
        half = Transformed(wrapped.entry, wrapped.target, wrapped.options, wrapped.site)
        half.identity, half.name = new_identity(), name
        objects.put(pair, run.constant(name), half)
    return pair


def _haiku_call(run: Run, half: Transformed, function: Value, arguments: Arguments) -> Value:
    """`apply` is known to use its key only once the function is seen to ask for one."""
    position = 0 if half.name == "init" else half.entry.position or 0
    key = arguments.get(position, "rng")
    uses: list[Use] = keys.use(run, key, Action.CONVENTION if half.name == "init" else Action.ASSUMED) if key else []
    for use in uses:
        use.callee, use.initialises, use.receiver = half.name, half.name == "init", function
        use.key.is_key = True

    def next_key() -> tuple[Value, Use | None]:
        for use in uses:
            use.action = Action.CONVENTION
        return key or run.none, uses[0] if uses and half.name != "init" else None

    run.haiku_streams.append(next_key)
    keywords = {name: given for name, given in arguments.keywords.items() if name not in ("params", "state", "rng")}
    result = calls.call(run, function, Arguments(arguments.positional[position + 1 :], keywords, [], arguments.open))
    run.haiku_streams.pop()
    for use in uses if calls.underlying(function) else ():
        use.void = use.action is Action.ASSUMED
    return run.fresh(result)


def is_static_parameter(wrapped: Transformed, position: int, name: str) -> bool:
    numbers = listed_positions(wrapped.options.get(None, "static_argnums"))
    names = listed_positions(wrapped.options.get(None, "static_argnames"))
    return any(number.number == position for number in numbers) or name in map(text_of, names)
