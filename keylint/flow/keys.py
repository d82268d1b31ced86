"""The functions of `jax.random`: making keys, deriving them and using them up."""

import re
from functools import lru_cache

from keylint.flow import representation, seeds
from keylint.flow.destinations import Hazard
from keylint.flow.state import Run
from keylint.flow.trail import Action, Arguments, Use
from keylint.flow.values import (
    Computed,
    Constant,
    External,
    Fold,
    Record,
    Seed,
    Split,
    Symbol,
    Value,
    is_none,
    origins_of,
    taint_of,
    text_of,
)
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.jax import DEFAULT_GENERATOR


def use(run: Run, key: Value, action: Action, entry: Entry | None = None) -> list[Use]:
    """Record a use of each key that `key` can be."""
    assert run.site is not None
    uses = [
        Use(option, action, run.site, run.passes, guard, run.world, entry)
        for guard, option in run.options(key)
        if not isinstance(option, Constant | Record) and (entry or not option.not_key)
    ]
    for recorded in uses:
        if entry:
            recorded.key.is_key = True
            recorded.dropout, recorded.initialises = entry.dropout or recorded.key.masks_dropout, entry.initialises
    if not run.muted:
        run.trail.uses += uses
    return uses


def attach(run: Run, result: Value, uses: list[Use]) -> None:
    """Mark `result` as coming from these uses."""
    uses = [recorded for recorded in uses if recorded.key.looks_like_key()]
    if uses and not run.muted:
        bit = run.new_bit()
        run.draws[bit], run.draw_bits, result.taint = uses, run.draw_bits | bit, result.taint | bit
        for recorded in uses:
            recorded.result, recorded.bit = result, bit


def expect_one(run: Run, key: Value) -> None:
    for _, option in run.options(key):
        representation.check_single_key(run, option)


def default_generator(run: Run) -> str:
    return _configured_generator(run.module.text)


@lru_cache(maxsize=1)
def _configured_generator(text: str) -> str:
    setting = re.search(r"""\n(?:jax\.)?config\.update\(\s*["']jax_default_prng_impl["'],\s*["'](\w+)""", text)
    return setting[1] if setting else DEFAULT_GENERATOR


def seed(run: Run, constructor: Value, entry: Entry, arguments: Arguments) -> Value:
    assert run.site is not None
    given = arguments.get(0, "seed") or run.fresh()
    choice = arguments.get(None, "impl", "dtype")
    choice = None if choice is None or is_none(choice) else choice
    key = Seed(given, run.site, run.defaulting > 0)
    key.identity = run.identity("seed", given.identity, choice and choice.identity)
    key.taint, key.rank, key.raw = taint_of(given, choice or given), 0, entry.effect is Effect.LEGACY_SEED
    key.fixed = given.fixed and (choice is None or choice.fixed)
    key.generator = default_generator(run) if choice is None else text_of(choice)
    if not given.is_key:  # a whole key as a seed raises, raw or typed, so no working program comes this way
        run.destinations.expose(Hazard.NUMERIC, run.frame, run.site.node, given)
    if isinstance(constructor, External) and constructor.reference:
        key.origins = frozenset({constructor.reference.start})
        if key.generator != default_generator(run) or arguments.open:
            run.destinations.expose(Hazard.GENERATOR, run.frame, run.site.node, key)
    seeds.check_seed(run, key, arguments)
    return key


def split(run: Run, key: Value, size: Value) -> Value:
    representation.check_single_key(run, key)
    uses = use(run, key, Action.SPLIT, Entry(Effect.SPLIT))
    if not uses:
        return run.fresh()
    children = Split(size, uses[0])
    children.inherit(key, len(size.items) if isinstance(size, Record) and size.exact else 1)
    children.identity = run.identity("split", key.identity, size.identity)
    children.parent, children.taint, uses[0].callee = key, key.taint, "split"
    attach(run, children, uses)
    return children


def fold(run: Run, key: Value, data: Value) -> Value:
    assert run.site is not None
    if isinstance(key, Constant):
        return run.fresh()
    representation.check_single_key(run, key)
    seeds.check_fold(run, data)
    run.destinations.expose(Hazard.NUMERIC, run.frame, run.site.node, data)
    key.is_key = True
    folded = Fold(data, run.site)
    folded.inherit(key, 0)
    # `split(k, n)[i]` equals `fold_in(k, i)`, so the two share their identity.
    kind = "fold" if key.generator == "unsafe_rbg" else "child"
    folded.identity, folded.parent = run.identity(kind, key.identity, data.identity), key
    folded.taint = taint_of(key, data)
    return folded


def draw(run: Run, name: str, entry: Entry, arguments: Arguments) -> Value:
    result = run.fresh(*arguments.values())
    result.not_key, result.present, result.library = True, True, name + "()"
    key = arguments.get(entry.position, *entry.keywords)
    if name.startswith("jax.random.") and run.site:
        data = (value for value in arguments.values() if value is not key)
        run.destinations.expose(Hazard.NUMERIC, run.frame, run.site.node, *data)
    if key is not None:
        if name.startswith("jax.") or entry.dropout:
            expect_one(run, key)
        uses = use(run, key, Action.DRAW, entry)
        for recorded in uses:
            recorded.callee = name.removesuffix("()").rpartition(".")[2]
            if entry.dropout and isinstance(recorded.key, Symbol) and recorded.key.use:
                recorded.key.use.dropout = True
        attach(run, result, uses)
        result.drawn = uses
    return result


def stream(run: Run, constructor: Value, arguments: Arguments) -> Value:
    """An object that hands out keys derived from the keys or seeds that it is given."""
    given: dict[Value, bool] = {}
    for name, argument in [*(("", g) for g in arguments.positional), *arguments.keywords.items()]:
        given[argument.value] = given.get(argument.value, True) and name == "dropout"
    for value, dropout in given.items():
        if not value.is_key and (value.number is not None or isinstance(value, Computed)):
            value = seed(run, constructor, Entry(Effect.SEED), Arguments.of(value))
        if value.looks_like_key() and value.name != "rngs":
            entry = Entry(Effect.DRAW, dropout=dropout, initialises=not dropout, splits_inside=True)
            for recorded in use(run, value, Action.DRAW, entry):
                recorded.callee = constructor.library.rpartition(".")[2]
    item = make(run)
    item.origins = origins_of(*given)
    item.rank = 0 if item.origins else None
    source = run.record("iterator", [item])
    source.not_key = True
    return source


def clone(run: Run, key: Value) -> Value:
    key.is_key = not key.not_key
    return run.blend(*(option for _, option in run.options(key)))


def make(run: Run, *inputs: Value) -> Symbol:
    key = run.fresh(*inputs)
    key.is_key = True
    return key
