"""Faults in the form of a key: arrays for single keys, arithmetic, words, generators, and typed keys as data."""

from typing import Literal

from keylint.facts import Mishandled, Span
from keylint.flow import keys, operators
from keylint.flow.destinations import Hazard
from keylint.flow.places import argument_span, own_site
from keylint.flow.state import Run
from keylint.flow.trail import Arguments
from keylint.flow.values import Computed, Member, Split, Symbol, Value, View, is_none, text_of


def _note(
    run: Run, value: Value, problem: Literal["generator lost", "as data"], detail: str = "", cause: Span | None = None
) -> None:
    if site := own_site(run, run.site):
        span = argument_span(site, value) or site.frame.span(site.node)
        run.note(Mishandled(span=span, problem=problem, detail=detail, cause=cause))


def check_single_key(run: Run, key: Value) -> None:
    """`key` is given to something that takes exactly one key."""
    array = key.parent if isinstance(key, View) else key
    if isinstance(array, Split) and run.site:
        made = array.use.site
        # A callee's own test of the shape may be what keeps an array of keys from this use.
        if made.frame is run.site.frame or not run.guards.without(array.use.guard, run.guard):
            own = (site for site in run.site.chain()[made.depth - 1 :] if site.frame.module is run.module)
            if span := next(filter(None, (argument_span(site, key) for site in own)), None):
                run.note(
                    Mishandled(
                        span=span,
                        problem="array",
                        detail=key.name if key.name and key.name in span.text else span.quote,
                        cause=made.frame.span(made.node),
                    )
                )
    elif isinstance(key, Computed) and key.operator in operators.ARITHMETIC and key.module is run.module:
        if not _is_selection(key):
            claims = operators.arithmetic_claim(key.node)
            span = Span(key.module, key.node.start, key.node.end)
            run.note(Mishandled(span=span, problem="arithmetic", claims=claims, needs=claims))


def _is_selection(value: Computed) -> bool:
    """`mask * a + (1 - mask) * b` picks one of two raw keys whole."""
    products = [part for part in value.operands if isinstance(part, Computed) and part.operator == "*"]
    return value.operator == "+" and len(products) == 2 and not any(f.fixed for p in products for f in p.operands)


def word_of(value: Value) -> Value | None:
    """The single raw key of which `value` is a word."""
    if isinstance(value, Member) and value.parent and isinstance(value.step.number, int):
        whole = value.parent
        if (whole.is_key and not whole.rank) or (isinstance(whole, Symbol) and whole.source == "key data"):
            return whole
    return None


def unwrap(run: Run, key: Value) -> Value:
    key.is_key = not key.not_key
    data = run.fresh(key)
    data.source, data.generator, data.site = "key data", key.generator, run.site
    data.wraps = key.identity
    return data


def wrap(run: Run, data: Value, arguments: Arguments) -> Value:
    assert run.site is not None
    run.destinations.expose(Hazard.NUMERIC, run.frame, run.site.node, data)
    choice = arguments.get(None, "impl", "dtype")
    unchosen = (choice is None or is_none(choice)) and not arguments.open
    if unchosen and data.generator not in (None, keys.default_generator(run)):
        cause = data.site.frame.span(data.site.node) if isinstance(data, Symbol) and data.site else None
        _note(run, data, "generator lost", data.generator or "", cause)
    key = keys.make(run, data)
    key.raw, key.generator = False, text_of(choice)
    if isinstance(data, Symbol) and data.source == "key data":
        key.identity = data.wraps
    return key


def check_host_array(run: Run, function: str, values: list[Value]) -> None:
    """The values go to something that raises on a typed key."""
    for value in values:
        options = [option for _, option in run.options(value)]
        if options and all(option.is_key and option.raw is False for option in options):
            _note(run, value, "as data", function)
