"""Decide whether a call is worth following. One that is not uses no key, and its callee need not be parsed."""

from keylint.flow.domain.hindsight import PassedOver
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.streams import holds_stream
from keylint.flow.domain.structure import has_seeded_key, within
from keylint.flow.domain.values import Callable, Closure, External, Member, Symbol, Value, underlying
from keylint.semantic.topics import Topic, library_topics, or_held


def is_worth_following(run: Run, closure: Closure | None, values: list[Value]) -> bool:
    if closure is None or run.scenario.awaits(closure.source):
        return True
    if is_local(closure):
        is_statement = run.call is not None and run.call.node in run.trail.discarded  # as a script's `main()` is
        return not (is_statement and _adds_nothing(run, closure, values)) or run.holds_key(*values)
    if not run.premises.probes and closure.frame.module is not run.trail.module:
        return any(map(run.may_be_key, values)) or has_seeded_key(*values)
    if is_wanted(run) or run.holds_key(*values) or holds_stream(run.terms, *values):
        return True
    if not may_probe(run) or _adds_nothing(run, closure, values):
        return False
    functions = (value for value in within(*values, depth=1) if isinstance(value, Callable | External))
    return _is_relevant(run, closure, traced=bool(run.varying)) or any(_is_relevant_function(run, f) for f in functions)


def _adds_nothing(run: Run, closure: Closure, values: list[Value]) -> bool:
    """Whether following the call would only show again what the callee's own run has shown."""
    are_unknown = all(isinstance(value, Symbol | Member) and not value.fields for value in values)
    return are_unknown and not run.iterations and closure.source in run.program.self_contained


def may_probe(run: Run) -> bool:
    """Whether a call that is handed no key may still be looked into."""
    return run.is_home or (run.premises.probes and run.budget.may_probe)


def is_local(closure: Closure) -> bool:
    """Whether it can see the variables of a running function, and so keys that it is not handed."""
    return closure.frame.function is not None or closure.frame.in_root or closure.name == "<lambda>"


def is_wanted(run: Run) -> bool:
    """Whether an earlier run showed that the call on top of the stack bears on a key."""
    return run.call is not None and run.call.node in run.premises.calls


def _is_relevant(run: Run, closure: Closure, *, traced: bool) -> bool:
    reaches, code = run.program.relevance.reaches, (closure.frame.module, closure.source)
    if reaches(*code, Topic.KEYS):
        return True
    return reaches(*code, Topic.HOST_RANDOMNESS) and (traced or reaches(*code, Topic.TRACING))


def _is_relevant_function(run: Run, value: Value) -> bool:
    if type(value) is External:
        return bool(value.entry and library_topics(value.type.library) & or_held(Topic.KEYS))
    closure = underlying(value)
    return closure is not None and _is_relevant(run, closure, traced=True)


def pass_over(run: Run, closure: Closure | None, arguments: Arguments, result: Value | None = None) -> Value:
    """The result of the call on top of the stack, which is not followed in this run."""
    values = arguments.values()
    result = result or run.fresh(*values)
    if run.is_home:
        run.hindsight.passed_over.append(PassedOver(run.top.node, closure, values, result))
    run.observe(*values)
    return result
