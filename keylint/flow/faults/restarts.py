"""Find streams that begin again: in each iteration of a loop, or in a run that is resumed."""

from collections.abc import Hashable, Iterator

from keylint.facts import ChainLink, ConstantKey, Fact, Restart
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.structure import length, lineage, taint_of
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import (
    Choice,
    Computed,
    Counter,
    HostValue,
    Member,
    Parameter,
    Range,
    Record,
    Seed,
    Split,
    Symbol,
    Value,
    Zipped,
    field_name,
)
from keylint.flow.faults.blame import argument_span, locate, own_call, repeater, seen_from, tokens
from keylint.flow.faults.ingredients import draws, ingredients, origin
from keylint.flow.faults.meetings import can_meet, loop_between
from keylint.knowledge.conventions import is_progress, is_restorer, is_resumed_step
from keylint.knowledge.python import CONSTRUCTORS
from keylint.syntax import ir


def find_restarts(trail: Trail, uses: list[Use]) -> Iterator[Fact]:
    earlier: dict[Hashable, Use] = {}
    resumed: set[Region] = set()
    for use in (use for use in draws(uses) if not use.initialises):
        if isinstance(seed := origin(use.key), Seed):
            site = use.scenario, use.key.identity, use.call.node, seed.call.node
            first, earlier[site] = earlier.get(site), use
            if first and origin(first.key) is not seed and (fact := _made_again(trail, uses, first, use, seed)):
                yield fact
        for loop in (each.region for each in use.iterations if each.number and each.region not in resumed):
            if loop.iterable and (fact := _resumed(trail, use, loop, loop.iterable)):
                resumed.add(loop)
                yield fact


def _made_again(trail: Trail, uses: list[Use], first: Use, second: Use, seed: Seed) -> Fact | None:
    loop, made = loop_between(first, second), own_call(trail, seed.call)
    call = made and locate(trail, second, max(made.depth - 1, 0))
    if made is None or call is None or not can_meet(trail, first, second):
        return None
    shown, needs = seen_from(second, call), tokens(second.call.chain())
    if loop is None:
        # Two masks from one constant key are a fault however they come about. Other draws are often fixed data.
        outer = second.call.chain()[0]
        if seed.fixed and not seed.is_fallback and seen_from(second, outer).dropout:
            name = second.call.frame.function.name if second.call.frame.function else ""
            return ConstantKey(
                span=made.span, needs=needs, use=shown, repeater=None, traced=False, method=name, source=seed.call.span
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
        return ConstantKey(span=made.span, needs=needs, use=shown, repeater=repeater(loop), traced=loop.is_traced)
    source = argument_span(made, seed.seed)
    return Restart(span=made.span, needs=needs, cause="loop", use=shown, source=source, repeater=repeater(loop))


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
        sites.setdefault(tokens(use.call.chain()), set()).add(use.key.identity)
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


def _resumed(trail: Trail, use: Use, loop: Region, iterable: Value) -> Restart | None:
    """A draw of the second iteration, if the loop skips the steps that were done and its chain of splits does not."""
    ranges = iterable.parts if isinstance(iterable, Zipped) else [iterable]
    starts = [part for each in ranges if isinstance(each, Range) for part in ingredients(each.first)]
    restored = next(filter(_is_restored, starts), None)
    if restored is None or loop.kind is not RegionKind.PYTHON_LOOP or loop.frame.module is not trail.module:
        return None
    splits = [each.use for each in lineage(use.key) if isinstance(each, Split)]
    chain = [split for split in splits if any(each.region is loop and not each.number for each in split.iterations)]
    depth = next(position for position, each in enumerate(use.iterations) if each.region is loop)
    skips = (split for split in splits if len(split.iterations) > depth and split.iterations[depth].region is not loop)
    if not chain or any(skips) or not trail.can_happen(use.guard):
        return None
    root, parts = origin(use.key), ingredients(use.key)
    # A key that was passed in may have been restored by the caller, unless the checkpoint is only read here.
    is_given = isinstance(root, Parameter) and not isinstance(lineage(restored)[-1], Parameter)
    if not (is_given or isinstance(root, Seed)) or not set(parts).isdisjoint(starts):
        return None
    if not all(_is_as_before(part, loop, is_seed=part in ingredients(root)) for part in parts):
        return None
    split, call = locate(trail, chain[-1], loop.depth), locate(trail, use, loop.depth)
    if split is None or call is None or _may_be_replaced(loop, chain[-1]):
        return None
    source = own.span if isinstance(root, Seed) and (own := own_call(trail, root.call)) else None
    return Restart(
        span=split.span,
        needs=tokens(use.call.chain()),
        cause="resume",
        use=seen_from(use, call),
        source=source,
        repeater=repeater(loop),
        link=_link(loop, chain[-1]) if split is chain[-1].call else None,
    )


def _is_restored(start: Value) -> bool:
    """Where a run was stopped is known only to code out of sight, so here its names are the interface."""
    if isinstance(start, Parameter):
        return is_resumed_step(start.source.name)
    if isinstance(start, Member) and is_progress(field_name(start) or ""):
        return True
    call = getattr(lineage(start)[-1], "source", None)
    named = (node for node in ir.walk([call]) if isinstance(node, ir.Attribute)) if isinstance(call, ir.Call) else ()
    return (isinstance(call, ir.Call) and is_restorer(ir.last_name(call))) or any(is_progress(n.name) for n in named)


def _is_as_before(part: Value, loop: Region, *, is_seed: bool) -> bool:
    """Whether an ingredient of the key is the same in the resumed run's first iteration as in the first run's."""
    if isinstance(part, Counter):
        return isinstance(part.loop, Region) and part.loop is not loop
    if isinstance(part, HostValue):
        return part.kind == "process"
    holder = lineage(part)[-1]
    is_setting = not isinstance(holder, Symbol) or not isinstance(holder.source, ir.Call) or holder is not part
    return is_seed and is_setting and not isinstance(holder, HostValue)


def _may_be_replaced(loop: Region, split: Use) -> bool:
    """Whether the loop may also begin with another key, such as one from the checkpoint."""
    given = split.call.arguments.values()
    options = [option for value in given if isinstance(value, Choice) for _, option in value.options]
    return len({origin(option) for option in options}) > 1 or len({len(lineage(option)) for option in options}) > 1


def _link(loop: Region, split: Use) -> ChainLink | None:
    statement, node = split.result.statement if isinstance(split.result, Split) else None, loop.body
    if not isinstance(node, ir.Loop) or statement not in node.body or not isinstance(loop.iterable, Range):
        return None
    assert statement is not None
    target, *others = statement.targets
    items = target.items if isinstance(target, ir.Display) and not others else []
    names = [each.name for each in items if isinstance(each, ir.Name)]
    if len(names) != 2 or length(split.result or loop.iterable) != 2 or not isinstance(node.target, ir.Name):
        return None
    if any(name == node.target.name for name, _ in ir.bindings(node.body)):
        return None  # the counter no longer tells the step
    function = loop.frame.function
    rest = function.body if function else [each for unit in loop.frame.module.units for each in unit.statements]
    read = [each for each in ir.walk(rest) if isinstance(each, ir.Name) and each.name == names[0]]
    later = [each for each in read if each.start > node.start]
    if len(later) != 2 or not all(statement.start <= each.start < statement.end for each in later):
        return None
    return ChainLink(loop.frame.span(statement), names[0], names[1], node.target.name)
