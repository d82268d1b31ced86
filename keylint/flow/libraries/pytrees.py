"""Operations on every leaf of a pytree, as `tree.map` does and as transforms do to their arguments and results."""

from collections.abc import Callable

from keylint import bounds
from keylint.flow.domain import values
from keylint.flow.domain.choices import spread
from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments, RegionKind
from keylint.flow.domain.streams import Leaf, streams_in
from keylint.flow.domain.structure import contents, length, taint_of, within
from keylint.flow.domain.trail import SentToHost
from keylint.flow.domain.values import (
    Choice,
    Constant,
    External,
    Form,
    Record,
    Repeated,
    Symbol,
    Type,
    Value,
)
from keylint.flow.libraries import nnx, plain
from keylint.flow.python import calls, loops, sequences
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.flax import STATE
from keylint.syntax import ir


def rebuild(run: Run, tree: Value, leaf: Callable[[Value], Value], depth: int = bounds.NESTING.limit) -> Value:
    """A copy of the containers in `tree`, with `leaf` applied to everything else."""
    if isinstance(tree, Choice):
        return spread(run, tree, lambda option: rebuild(run, option, leaf, depth))
    if not isinstance(tree, Record) or tree.kind in ("iterator", "spec"):
        return leaf(tree)
    if not depth:
        return run.fresh(tree)
    copy = run.record(tree.kind, [rebuild(run, item, leaf, depth - 1) for item in tree.items], exact=tree.exact)
    copy.fields = {i: (step, rebuild(run, held, leaf, depth - 1)) for i, (step, held) in tree.fields.items()}
    library = STATE if nnx.is_state(tree) else ""
    copy.type, copy.name, copy.held = Type(library, tree.type.cls), tree.name, tree.held
    copy.base, copy.taint = tree.base and leaf(tree.base), copy.taint | (tree.taint & run.trail.draw_bits)
    return copy


def is_static(value: Value) -> bool:
    return isinstance(value, Constant | values.Callable | External)


def sliced(run: Run, tree: Value, index: Value, node: ir.Node) -> Value:
    """What one lane or iteration gets of a tree that is mapped over its leading axis."""

    def leaf(array: Value) -> Value:
        if is_static(array) or (isinstance(array, Repeated) and array.listed):
            return array
        if isinstance(array, Record):
            return run.fresh(array)
        item = sequences.element(run, array, index, node)
        if item.parent is array and not isinstance(array, values.Split):
            item.type = array.type._replace(item=None)
            item.resemble(array, item.form, is_key=array.form.rank != 0)
        return item

    return rebuild(run, tree, leaf)


def reshaped(run: Run, value: Value, form: Form, *others: Value) -> Value:
    """An unknown array that is made of the same things as `value`, with other axes, and depends on the others too."""
    array = run.fresh(value, *others)
    array.resemble(value, form)
    array.type, array.name, array.stands_for = Type(cls=value.type.cls), value.name, [value]
    return array


def stacked(run: Run, tree: Value, *earlier: Value) -> Value:
    """What comes out of a transform of which each lane or iteration returned `tree`, or one of the `earlier` trees."""
    draws = Symbol(taint_of(*earlier) & run.trail.draw_bits)
    return rebuild(run, tree, lambda item: reshaped(run, item, item.form.stacked(), draws))


def broadcast(run: Run, call: LibraryCall) -> Value:
    return sequences.repeated(run, call.need("value"), listed=True)


def _leaf(run: Run, tree: Value, index: Value) -> Value:
    """A tree's leaves are not its own elements, so they hang from a member that no code can name."""
    if isinstance(tree, Repeated) and tree.listed:
        return tree.parent
    return sequences.member(run, sequences.member(run, tree, run.terms.constant(...)), index)


def tree_map(run: Run, call: LibraryCall) -> Value | None:
    function, trees = call.get("function"), [argument.value for argument in call.arguments.positional[1:]]
    if function is None or not trees:
        return None

    def apply(*leaves: Value) -> Value:
        paths = [run.fresh()] if call.entry.with_path else []
        return calls.call(run, function, Arguments.of(*paths, *leaves))

    if trees[0].is_key and not isinstance(trees[0], Record):
        return apply(*trees)
    results = []

    def iterate(index: Value) -> None:
        leaves = [_leaf(run, tree, index) for tree in trees]
        results.append(apply(*leaves))
        for tree, leaf in zip(trees, leaves, strict=True):
            run.trail.probes[tree] += index.number == 0 and run.trail.is_only_probed(leaf)

    region = run.region(RegionKind.LEAVES, "tree.map", call.spelling)
    loops.repeat(run, region, 1 if isinstance(trees[0], Record) and length(trees[0]) == 1 else None, iterate)
    if key := _typed_leaf(run, trees[0]):
        with run.inside(region):
            _show_conversions(run, lambda: apply(key, *(run.fresh() for _ in trees[1:])))
    if len(results) > 1 and len(set(results)) == 1 and results[0].is_key:
        return sequences.repeated(run, results[0], listed=True)
    if not any(leaf.is_key or leaf.form.seeded for leaf in within(*trees)):
        return run.fresh(*results)

    def on_key(leaf: Value) -> Value:
        if not (leaf.is_key or leaf.form.seeded):
            return run.fresh(*results)
        with run.off_the_record(run.frame):
            run.push(call.node, Arguments())
            mapped = apply(leaf, *(run.fresh() for _ in trees[1:]))
        if mapped is leaf or (isinstance(mapped, Repeated) and leaf in (mapped.parent, mapped.parent.parent)):
            return mapped
        return rebuild(run, mapped, lambda part: reshaped(run, part, part.form, *results))

    first, *_ = (rebuild(run, tree, on_key) for tree in trees)
    return first


def _typed_leaf(run: Run, tree: Value) -> Leaf | None:
    """A leaf that stands for the typed keys in a tree, if it surely has some."""
    if type(tree) is not Record:
        return None
    streams = streams_in(run.terms, tree) if tree.type.library == STATE else []
    if not streams and not any(value.is_key and value.form.raw is False for value in _sure_leaves(tree)):
        return None
    leaf = Leaf(run.varying, run.guard)
    leaf.suspect(Form(raw=False))
    return leaf


def _sure_leaves(tree: Value, depth: int = bounds.NESTING.limit) -> list[Value]:
    """An object's fields may be static, and a choice may fall the other way."""
    if not isinstance(tree, Record):
        return [tree]
    parts = contents(tree) if depth and tree.kind in ("dict", "tuple", "list") else []
    return [leaf for part in parts for leaf in _sure_leaves(part, depth - 1)]


def _show_conversions(run: Run, apply: Callable[[], object]) -> None:
    """Run a function on one more leaf, and keep only what it sends to the host."""
    events, uses = len(run.trail.events), len(run.trail.uses)
    apply()
    run.trail.events[events:] = [event for event in run.trail.events[events:] if isinstance(event, SentToHost)]
    del run.trail.uses[uses:]


def leaves(run: Run, call: LibraryCall) -> Value | None:
    """`leaves` and `flatten`. Of a tree with typed keys in it, the first item stands for those."""
    tree = call.arguments.get(0, "tree")
    listed = plain.opaque(run, call._replace(entry=Entry(Effect.NUMERIC)))
    if tree is None or (key := _typed_leaf(run, tree)) is None:
        return listed
    listed.put(run.terms.constant(0), key)
    for stream in streams_in(run.terms, tree):
        listed.put(Symbol(), stream)
    return run.record("tuple", [listed, run.fresh()]) if "flatten" in call.function else listed


def unflatten(run: Run, call: LibraryCall) -> Value | None:
    given = call.arguments.get(1, "leaves")
    held = streams_in(run.terms, given) if given else []
    tree = plain.opaque(run, call._replace(entry=Entry(Effect.IGNORE)))
    return nnx.holder_of(run, held, tree) if held else tree
