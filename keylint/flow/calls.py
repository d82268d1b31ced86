"""Calls: decide what the callee is, and follow it if its source can be seen."""

from keylint.flow import (
    definitions,
    expressions,
    inference,
    library,
    objects,
    sequences,
    statements,
    transforms,
    unseen,
)
from keylint.flow.destinations import Hazard
from keylint.flow.following import worth_following
from keylint.flow.guards import ALWAYS
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Arguments, Exit, Given
from keylint.flow.values import (
    Bound,
    Choice,
    Class,
    Closure,
    External,
    Member,
    Partial,
    Record,
    Symbol,
    Transformed,
    Value,
    lineage,
    matters,
    origins_of,
)
from keylint.knowledge.conventions import RAW_TYPE, is_key_name
from keylint.syntax import ir

MAX_DEPTH = 12
MAX_RECURSION = 2


def call(run: Run, callee: Value, arguments: Arguments, *, insist: bool = False) -> Value:
    """Call `callee` from the site on top of the stack. With `insist`, follow it even if it seems irrelevant."""
    if type(callee) is Choice:
        return run.spread(callee, lambda option: call(run, option, arguments))
    if run.has_custom and (entry := library.custom(run, callee)):
        return library.call(run, callee, entry, arguments)
    match callee:
        case External():
            return library.call_external(run, callee, arguments)
        case Symbol() | Member():
            pass  # the usual callees, which are spared the tests below
        case Closure():
            if insist or worth_following(run, underlying(callee), arguments):
                return enter(run, callee, arguments)
            return _unfollowed(run, callee, arguments)
        case Bound():
            if insist or worth_following(run, underlying(callee), arguments):
                if (method := underlying(callee)) and definitions.is_stub(method.function) and not insist:
                    return unseen.call(
                        run, sequences.member(run, callee.receiver, run.constant(callee.name)), arguments
                    )
                unseen.follow_namesakes(run, callee.name, arguments)
                return call(run, callee.target, Arguments([Given(callee.receiver)]).then(arguments), insist=True)
            return _unfollowed(run, callee, Arguments.of(callee.receiver).then(arguments))
        case Partial():
            if not any(map(matters, callee.bound.values())):
                return call(run, callee.target, callee.bound.then(arguments), insist=insist)
            with run.at(callee.site.node, callee.bound, callee.site.frame) as site:
                site.bound_to = callee.name
                return call(run, callee.target, callee.bound.then(arguments), insist=insist)
        case Transformed():
            return transforms.apply(run, callee, arguments)
        case Class():
            assert run.site is not None
            return objects.instantiate(run, callee, arguments, run.site.node) or unseen.call(run, callee, arguments)
    return _call_opaque(run, callee, arguments)


def _unfollowed(run: Run, callee: Value, arguments: Arguments) -> Value:
    result = run.fresh(*arguments.values())
    run.destinations.adopt(result, callee.name + "()")
    return result


def _call_opaque(run: Run, callee: Value, arguments: Arguments) -> Value:
    assert run.site is not None
    node = run.site.node
    if run.trace or any(matters(value) or origins_of(value) for value in arguments.values()):
        refined = inference.refine(run, callee, node)
        if refined is not callee:
            return call(run, refined, arguments)
    if callee.cls and (method := objects.from_class(run, callee, callee.cls.lineage, "__call__", node)):
        return call(run, method, arguments)
    return library.call_external(run, callee, arguments)


def underlying(callee: Value | None) -> Closure | None:
    while isinstance(callee, (Bound, Partial, Transformed)):
        callee = callee.target
    return callee if isinstance(callee, Closure) else None


def enter(run: Run, closure: Closure, arguments: Arguments) -> Value:
    function, caller, guard = closure.function, run.frame, run.guard
    is_subject = function is run.subject
    if not is_subject:
        if definitions.is_stub(function):
            return unseen.call(run, closure, arguments)
        local = closure.frame.in_root and function not in run.entered
        if run.stack.count(function) >= MAX_RECURSION or (
            not local and (len(run.stack) >= MAX_DEPTH or run.budget < 0)
        ):
            run.destinations.expose(Hazard.LOST, caller, run.site.node if run.site else function, *arguments.values())
            return run.fresh(*arguments.values())
    frame = Frame(closure.frame.module, function, closure.frame, closure.owner or closure.frame.owner)
    frame.in_root = is_subject or (closure.frame.in_root and closure.frame.function is not None)
    frame.live, frame.born = guard, run.region_bits
    _bind(run, closure, frame, arguments)
    if is_subject:
        run.subject, run.trail.subjects[run.world] = None, frame
    if not run.muted:
        run.entered.add(function)
        if not is_subject:
            run.usage.followed.add(function)
    run.frame, defaulting = frame, run.defaulting
    run.stack.append(function)
    statements.execute_block(run, function.body)
    run.stack.pop()
    results = [(path, value) for path, value, _ in frame.returns] + [(run.guard, run.none)] * bool(run.guard)
    run.frame, run.guard, run.defaulting = caller, guard, defaulting
    run.returned = frame.span(frame.returns[-1][2]) if frame.returns else None
    if is_subject:
        _record_exits(run, frame)
    if frame.yields is not None:
        return run.record("iterator", frame.yields)
    result = run.choose(results)
    if function.returns and RAW_TYPE.search(frame.span(function.returns).text):
        run.destinations.expose(Hazard.ANNOTATED, frame, function.returns, result)
    return result


def unknown_argument(run: Run, closure: Closure, parameter: ir.Parameter) -> Value:
    """The argument of a caller that cannot be seen."""
    symbol = Symbol(run.region_bits, parameter.name)
    symbol.source = "parameter"
    if parameter.annotation:
        inference.annotate(symbol, parameter.annotation, closure.frame)
    if not isinstance(parameter.default, ir.Constant) and (default := _default(run, closure, parameter)):
        symbol.is_key, symbol.library = (
            symbol.is_key or default.is_key,
            default.library if default.parent is None and not default.not_key else "",
        )
        if default.origins:
            symbol.origins, symbol.rank = default.origins, default.rank
    return symbol


def _bind(run: Run, closure: Closure, frame: Frame, arguments: Arguments) -> None:
    positional = [given.value for given in reversed(arguments.positional)]
    keywords = {name: given.value for name, given in arguments.keywords.items()}
    if arguments.loose:
        run.destinations.lose(run.frame, *(given.value for given in arguments.loose))
    for parameter in closure.function.parameters:
        value: Value
        if parameter.kind == "*":
            value = rest = run.record("tuple", positional[::-1])
            rest.exact, positional = not arguments.open, []
        elif parameter.kind == "**":
            value = options = run.record("dict")
            options.exact = not arguments.open
            for name in list(keywords):
                objects.put(options, run.constant(name), keywords.pop(name))
        elif parameter.kind == "positional" and positional:
            value = positional.pop()
        else:
            given = keywords.pop(parameter.name, None)
            given = given or (None if arguments.open else _default(run, closure, parameter))
            value = given or unknown_argument(run, closure, parameter)
        _name_argument(run, closure, parameter, value)
        frame.variables[parameter.name] = frame.parameters[parameter.name] = value
    if positional or keywords:
        run.destinations.lose(run.frame, *positional, *keywords.values())


def _name_argument(run: Run, closure: Closure, parameter: ir.Parameter, value: Value) -> None:
    """Let what the callee says of its parameter describe an argument of which nothing is known."""
    if value.not_key:
        return
    if not value.name or (is_key_name(parameter.name) and not is_key_name(value.name)):
        value.name = parameter.name
    if parameter.annotation:
        if value.origins and RAW_TYPE.search(closure.frame.span(parameter.annotation).text):
            run.destinations.expose(Hazard.ANNOTATED, closure.frame, parameter.annotation, value)
        if value.annotation is None and value.cls is None and not value.library and value.parent is not None:
            inference.annotate(value, parameter.annotation, closure.frame)


def _default(run: Run, closure: Closure, parameter: ir.Parameter) -> Value | None:
    if parameter.default and parameter.name not in closure.defaults:
        run.defaulting += 1
        with run.aside(closure.frame):
            closure.defaults[parameter.name] = expressions.evaluate(run, parameter.default)
        run.defaulting -= 1
    return closure.defaults.get(parameter.name)


def _record_exits(run: Run, frame: Frame) -> None:
    assert frame.function is not None
    exits = [Exit(value, node, path, frame, run.world) for path, value, node in frame.returns]
    for (holder, step), node in frame.stores.items():
        outlives = any(ancestor in frame.parameters.values() for ancestor in lineage(holder)) and not isinstance(
            holder, Record
        )
        if outlives and holder.fields and step in holder.fields:
            exits.append(Exit(holder.fields[step][1], node, ALWAYS, frame, run.world, stored=True))
    run.trail.exits += exits
    name = frame.function.name
    is_private = name.startswith("_") and not name.endswith("__")
    for value, node in [(e.value, e.node) for e in exits if e.stored or not is_private]:
        run.destinations.leave(frame, node, value)
    run.destinations.leave(frame, frame.function, *(frame.yields or ()))
    for _, value, _ in frame.returns:
        run.destinations.keep(frame.function.name + "()", value)
