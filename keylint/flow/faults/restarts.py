"""Find streams that begin again in each iteration of a loop."""

from collections.abc import Hashable, Iterator

from keylint.facts import ConstantKey, Fact, Restart
from keylint.flow.domain.stack import Region
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import (
    Choice,
    Computed,
    Counter,
    Record,
    Seed,
    Symbol,
    Value,
)
from keylint.flow.faults.blame import argument_span, locate, nodes_of, own_call, repeater, seen_from, stalled
from keylint.flow.faults.ingredients import draws, ingredients, origin
from keylint.flow.faults.meetings import can_meet, loop_between
from keylint.flow.faults.pairs import has_variants
from keylint.flow.faults.resumes import find_resumes
from keylint.flow.faults.verdicts import is_consequential
from keylint.knowledge.python import CONSTRUCTORS


def find_restarts(trail: Trail, uses: list[Use]) -> Iterator[Fact]:
    earlier: dict[Hashable, Use] = {}
    for use in (use for use in draws(uses) if not use.initialises):
        if isinstance(seed := origin(use.key), Seed):
            site = use.scenario, use.key.identity, use.call.node, seed.call.node
            first, earlier[site] = earlier.get(site), use
            if first and origin(first.key) is not seed and (fact := _made_again(trail, uses, first, use, seed)):
                yield fact
    yield from find_resumes(trail, uses)


def _made_again(trail: Trail, uses: list[Use], first: Use, second: Use, seed: Seed) -> Fact | None:
    loop, made = loop_between(first, second), own_call(trail, seed.call)
    call = made and locate(trail, second, max(made.depth - 1, 0))
    if made is None or call is None or not can_meet(trail, first, second):
        return None
    shown, fault = seen_from(second, call), stalled(second.call.chain())
    if loop is None:
        # Two masks from one constant key are a fault however they come about. Other draws are often fixed data.
        outer = second.call.chain()[0]
        if seed.fixed and not seed.is_fallback and seen_from(second, outer).dropout:
            name = second.call.frame.function.name if second.call.frame.function else ""
            return ConstantKey(
                span=made.span, fault=fault, use=shown, repeater=None, traced=False, method=name, source=seed.call.span
            )
        return None
    counters = (part for part in ingredients(second.key) if isinstance(part, Counter))
    if any(part.loop is loop or not isinstance(part.loop, Region) for part in counters):
        return None  # only the first two of its values happen to give one key
    if loop.frame.module is not trail.module or not _should_vary(uses, first, second, seed, loop):
        return None
    if seed.fixed and (made is not seed.call or _is_built_in(seed)):
        return None  # fixed random features, or a default that the loop's author did not choose
    if seed.fixed and not seed.is_fallback and seed.seed not in trail.defaults:
        return ConstantKey(
            span=made.span,
            fault=fault,
            use=shown,
            repeater=repeater(loop),
            traced=loop.is_traced,
            certain=is_consequential(trail, second)
            and (not has_variants(loop) or bool(second.bit & trail.fates.differentiated)),
        )
    source = argument_span(made, seed.seed)
    return Restart(span=made.span, fault=fault, cause="loop", use=shown, source=source, repeater=repeater(loop))


def _is_built_in(seed: Seed) -> bool:
    function = seed.call.frame.function
    return function is not None and function.name in CONSTRUCTORS


def _should_vary(uses: list[Use], first: Use, second: Use, seed: Seed, loop: Region) -> bool:
    """Whether the iterations are steps of one run, as opposed to evaluations, or experiments of their own."""
    inside = [use for use in uses if any(each.region is loop for each in use.iterations)]
    if any(use.initialises and origin(use.key) is seed for use in inside):
        return False
    later = (use for use in inside if loop_between(first, use) is loop)
    if any(taint_of(*call.arguments.values()) & first.bit for use in later for call in use.call.chain()[loop.depth :]):
        return True
    sites: dict[Hashable, set[int]] = {}
    for use in (use for use in inside if use.action is not Action.SPLIT):
        sites.setdefault(nodes_of(use.call.chain()), set()).add(use.key.identity)
    if any(len(keys) > 1 for keys in sites.values()):
        return False  # another stream does advance, and this one trains nothing
    both = first.bit | second.bit
    if any(value.taint & both == both and _accumulates(value) for value in loop.frame.variables.values()):
        return True
    is_plain = seed.call.frame.function is loop.frame.function and seed.call.iterations == second.iterations
    return is_plain and not seed.fixed and not isinstance(loop.iterable, Record) and second.action is Action.DRAW


def _accumulates(value: Value) -> bool:
    """False for a list of results, and for the best of them."""
    is_picked = isinstance(value, Symbol) and bool(value.stands_for)
    is_best = isinstance(value, Computed) and value.operator in ("max", "min")
    return not (isinstance(value, Record | Choice) or is_picked or is_best)
