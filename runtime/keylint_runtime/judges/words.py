"""Code works on the words of a key."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from keylint_runtime import prng
from keylint_runtime.executor.events import Event, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, first_element, plain
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.formulas import terms
from keylint_runtime.judges.primary import clean, is_typed, primary_events, primary_line
from keylint_runtime.judges.uses import keys_in
from keylint_runtime.judges.witness import Script, conditional, path_line
from keylint_runtime.models.keys import key_of

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "xor": "^", "and_": "&", "or_": "|"}


def _spell(words: Iterable[int]) -> str:
    return f"[{' '.join(map(str, words))}]"


def judge_arithmetic(run: Run) -> Evidence:
    events = primary_events(run, "arithmetic")
    for event in events:
        if key := _key_operand(run, event):
            return _arithmetic_witness(run, event, key)
    has_unknowns = any(isinstance(plain(operand), StandIn) for event in events for operand in event.values[1:])
    if has_unknowns and not primary_events(run, "draw", "split", "fold"):
        return Evidence(doubt=f"nothing that ran shows whether the arithmetic on {primary_line(run)} is done on a key")
    ran = events or primary_events(run, "draw", "split", "fold", "seed")
    return clean(run, "did no arithmetic on a key") if ran else Evidence()


def _key_operand(run: Run, event: Event) -> KeyValue | None:
    """A stand-in is a key if it, or something computed from it, was given to `jax.random` as one."""
    result, *operands = map(first_element, event.values)
    if key := next((operand for operand in operands if isinstance(operand, KeyValue)), None):
        return key
    roots = {e.values[0].root for e in run.events if e.kind in ("draw", "split", "fold")}
    unknown = [o for o in operands if isinstance(o, StandIn) and o.number is None and not o.formula]
    used = [operand for operand in unknown if operand in roots]
    if used or (unknown and any(result in terms(root) for root in roots)):
        return key_of(run, (used or unknown)[0])
    return None


def _arithmetic_witness(run: Run, event: Event, key: KeyValue) -> Evidence:
    script, symbol, where = Script(run), _SYMBOLS.get(event.name), primary_line(run)
    variable = script.key(key)
    if is_typed(key):
        script.check_raises(f"{variable} {symbol or '+'} 1")
        return script.confirmed(f"{where} did arithmetic on typed key {key}, on which JAX raises TypeError")
    if symbol is None:
        return conditional(run, f"{where} did arithmetic on key {key}; assuming that the result is used as a key")
    left, right = map(first_element, event.values[1:])
    key_first = left in (key, key.root)
    other = plain(right if key_first else left)
    # Each operand as words, as JAX code and as text.
    own = prng.key_data(key.key), f"jax.random.key_data({variable})", str(key)
    if isinstance(other, KeyValue):
        amount = prng.key_data(other.key), f"jax.random.key_data({script.key(other)})", str(other)
    elif type(other) is int and 0 <= other < 2**31:
        amount = np.array(other, np.uint32), str(other), str(other)
    else:
        amount, where = (np.array(1, np.uint32), "1", "1"), f"with 1 for its other operand, {where}"
    first, second = (own, amount) if key_first else (amount, own)
    words = event.details(first[0], second[0]).tolist()
    script.add(f"assert ({first[1]} {symbol} {second[1]}).tolist() == {words}", script.primary())
    computed = f"{first[2]} {symbol} {second[2]} = {_spell(words)}"
    return script.confirmed(f"{where} computed {computed} on a key's own words, with no hash")


def judge_buffer(run: Run) -> Evidence:
    for event in run.events:
        if event.kind == "buffer axis" and touches(event.path, *run.claim.sites):
            return _buffer_axis_witness(run, event)
    reads = {event.values[1]: event for event in run.events if event.kind == "word" and event.details in (-2, -1, 0, 1)}
    for made in (event for event in run.events if event.kind in ("seed", "fold")):
        for read in (reads[term] for term in terms(made.details) if isinstance(term, StandIn) and term in reads):
            key = next(keys_in(run, read.values[0]), None)
            if key and len(key.key.words) > 1 and touches(made.path + read.path, run.claim.primary):
                return _word_witness(run, made, key, read.details)
    if any(_may_be_word(term) for event in primary_events(run, "seed", "fold") for term in terms(event.details)):
        return Evidence(doubt=f"it is not known whether the value on {primary_line(run)} is a word of a key")
    return clean(run, "took no word of a key") if primary_events(run, "seed", "fold", "draw", "split") else Evidence()


def _may_be_word(value: Value) -> bool:
    return isinstance(value, StandIn) and (value.guessed or value.name.endswith("]"))


def _word_witness(run: Run, made: Event, key: KeyValue, index: int) -> Evidence:
    script, words = Script(run), key.key.words
    variable = script.key(key)
    if is_typed(key):
        script.check_raises(f"list({variable})")
        return script.confirmed(f"{primary_line(run)} indexed typed key {key}, on which JAX raises")
    other = replace(key.key, words=tuple(word if i == index % len(words) else word ^ 1 for i, word in enumerate(words)))
    script.add(f"word = jax.random.key_data({variable})[{index}].item()", script.primary())
    script.add(f"assert word == {list(other.words)}[{index}] == {words[index]}", "another key has the same word")
    where = path_line(run, made.path)
    return script.confirmed(
        f"{where} made a key from word {words[index]} alone, so {key} and {other} give the same one"
    )


def _buffer_axis_witness(run: Run, event: Event) -> Evidence:
    script, array = Script(run), event.values[0]
    keys = [key for key in (array.items if isinstance(array, Batch) else [array]) if isinstance(key, KeyValue)]
    if is_typed(keys[0]) and event.details == -1:
        return clean(run, "mapped over typed keys, which have no axis of words")
    rows = ", ".join(f"jax.random.key_data({script.key(key)})" for key in keys)
    words = [key.key.words[0] for key in keys]
    script.add(f"lanes = jax.vmap(lambda words: words, in_axes=1)(jax.numpy.stack([{rows}]))", script.primary())
    script.add(f"assert lanes[0].tolist() == {words}")
    where = primary_line(run)
    return script.confirmed(f"the first lane on {where} got {_spell(words)}, the first word of each key, and not a key")
