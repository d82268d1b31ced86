"""Cures that fold in what a seed or a key lacks: an index, the step of a resumed run, or the process."""

from keylint.facts import Span
from keylint.facts.seeds import MixedSeed
from keylint.rewrite.cures.counts import ForLoop, counter_as_data, for_loops
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.keys import folded
from keylint.rewrite.cures.splits import FOLD, SEEDS, unpacking
from keylint.rewrite.sites import Site, argument, of_kind, require
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name
from keylint.syntax import ir

_SEEDING = ("key", "PRNGKey", "Rngs", "PRNGSequence")


def fold_step(draft: Draft, span: Span) -> None:
    """`key, subkey = split(key)` becomes a fold of the step, which is often -1 where there is no checkpoint."""
    statement = Site.at(span).statement
    split, loop = require(unpacking(statement)), require(next(for_loops(statement), None))
    # Each epoch would count the same steps again, and so would a loop that starts afresh.
    require(statement.loops == [loop.body] == [statement.parent] and loop.is_range and not loop.starts_at_constant)
    key, names = split.key.text, [each.text for each in split.targets]
    require(len(names) == 2 and names[0] == key and names[1].isidentifier() and not split.fallback)
    # The key no longer advances, and a function that reads it may be called at any step.
    later = (each for each in statement.mentions(key) if each.node.start > loop.node.start or _is_deferred(each, loop))
    require(all(map(statement.holds, later)))
    step = counter_as_data(loop.target.text, statement)
    draft.replace(statement.node, f"{names[1]} = {folded(draft, statement, key, step)}")


def _is_deferred(mention: Site, loop: ForLoop) -> bool:
    return any(isinstance(each.node, ir.Function) and not each.holds(loop.body) for each in mention.outwards())


def fold_process(draft: Draft, span: Span) -> None:
    key = Site.at(span)
    draft.replace(key.node, folded(draft, key, key.text, f"{draft.spell('jax.process_index', key)}()"))


def fold_other_number(draft: Draft, call: Site) -> None:
    require(call.function == FOLD)
    data = of_kind(argument(call.node, 1, "data"), ir.Constant)
    scope = [call.scope.node] if call.scope else [node for unit in draft.module.units for node in unit.statements]
    folds = (node for node in ir.walk(scope) if isinstance(node, ir.Call) and ir.last_name(node) == "fold_in")
    taken = (ir.number_in(ir.argument(node.arguments, 1, "data")) or 0 for node in folds)
    number = max(of_kind(data.value, int), *taken, 0) + 1
    require(number < 2**31)
    draft.replace(data, str(number))


def fold_index(draft: Draft, seed: MixedSeed) -> None:
    require(seed.is_small and (not seed.process or seed.only_noise))
    (base, index), call = require(seed.parts), Site.at(seed.span)
    # Other things that take a seed do not give a key.
    require(call.function in SEEDS and "#" not in call.text)
    require(not _may_seed_another_key(call, Site.at(base)))
    has_no_sign = seed.process or isinstance(Site.at(index).node, ir.Constant)
    data = index.text if has_no_sign else counter_as_data(index.text, call)
    draft.replace(call.node, folded(draft, call, f"{seed.constructor.text}({base.text})", data))


def _may_seed_another_key(call: Site, base: Site) -> bool:
    """`fold_in(key(seed), i)` equals a subkey of `split(key(seed))`, and the seed may go by any name elsewhere."""
    for handed in (each.call.node for each in base.mentions(base.text) if each.call):
        *owners, name = dotted_name(ir.children(handed)[0]).split(".")
        if name not in ("print", "int", "str") and not "".join(owners[-1:]).startswith(("random", "log")):
            return True
    found = (each for name in _SEEDING for each in index_of(call.module).occurrences(name) if each.role == "call")
    return any(each.call and each.call is not call.node and not _is_apart(call.of(each.call)) for each in found)


def _is_apart(seeding: Site) -> bool:
    """Whether the key cannot be the plain key of a seed, or is only folded into."""
    given = [each.value for each in of_kind(seeding.node, ir.Call).arguments]
    is_offset = any(isinstance(node, ir.Operation) and node.operator == "+" for node in given)
    is_offset = is_offset or any(ir.last_name(node) == "process_index" for node in given)
    return is_offset or (seeding.call is not None and ir.last_name(seeding.call.node) == "fold_in")
