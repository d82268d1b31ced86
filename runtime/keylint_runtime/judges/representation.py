"""KEY402 to KEY407 and KEY501: a key is treated as something that it is not."""

from dataclasses import replace

import numpy as np

from keylint_runtime import prng
from keylint_runtime.executor.events import Event, repeats, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value, first_element, plain
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.formulas import terms
from keylint_runtime.judges.uses import keys_in, uses
from keylint_runtime.judges.witness import Script, assuming_callee, conditional, path_line, site_line
from keylint_runtime.models.keys import key_of

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "xor": "^", "and_": "&", "or_": "|", "floordiv": "//", "mod": "%"}
_SYMBOLS |= {"lshift": "<<", "rshift": ">>"}

# What raises on a typed key, with the way to see that.
RAISING = {
    **{
        f"numpy.{name}": f"numpy.{name}({{}})"
        for name in ("array", "asarray", "asanyarray", "copy", "ascontiguousarray")
    },
    **{f"numpy.random.{name}": f"numpy.random.{name}({{}})" for name in ("RandomState", "default_rng", "seed")},
    **{f"jax.numpy.{name}": f"{{}}.{name}()" for name in ("tolist", "tobytes", "item", "sum")},
    **{f"builtins.{name}": f"{name}({{}})" for name in ("int", "float", "hash")},
    **dict.fromkeys(("numpy.save", "jax.numpy.save"), "numpy.save(io.BytesIO(), {})"),
    **dict.fromkeys(("numpy.savez", "numpy.savez_compressed"), "numpy.savez(io.BytesIO(), {})"),
    **dict.fromkeys(("json.dump", "json.dumps"), "json.dumps({})"),
    "jax.numpy.astype": "{}.astype('uint32')",
    "jax.numpy.view": "{}.view('uint32')",
    "numpy.stack": "numpy.stack([{}])",
    "numpy.testing.assert_allclose": "numpy.testing.assert_allclose({}, 0)",
    "jax.random.key": "jax.random.key({})",
    "jax.random.PRNGKey": "jax.random.PRNGKey({})",
}


def _events(run: Run, *kinds: str) -> list[Event]:
    return [event for event in run.events if event.kind in kinds and touches(event.path, run.claim.primary)]


def _is_typed(value: Value) -> bool:
    return isinstance(value, KeyValue) and value.key.typed and value.root is None


def _where(run: Run) -> str:
    return site_line(run, run.claim.primary)


def _clean(run: Run, what: str) -> Evidence:
    return Evidence(clean=f"{_where(run)} {what}", compared=True)


def judge_arithmetic(run: Run) -> Evidence:
    events = _events(run, "arithmetic")
    drawn = {
        e.values[0].root.token: e.values[0].root
        for e in run.events
        if e.kind in ("draw", "split", "fold") and e.values[0].root
    }
    reaching = {term.token for root in drawn.values() for term in terms(root) if isinstance(term, StandIn)}
    for event in events:
        result, *operands = (first_element(value) for value in event.values)
        keys = [operand for operand in operands if isinstance(operand, KeyValue)]
        unknown = [o for o in operands if isinstance(o, StandIn) and o.number is None and not o.formula]
        if not keys and unknown and any(getattr(value, "token", None) in reaching for value in (result, *unknown)):
            keys = [key_of(run, next((o for o in unknown if o.token in drawn), unknown[0]))]
        if keys:
            return _arithmetic_witness(run, event, keys[0], operands)
    if any(isinstance(plain(operand), StandIn) for event in events for operand in event.values[1:]) and not uses(
        run, lambda e: e.kind in ("draw", "split", "fold") and touches(e.path, run.claim.primary)
    ):
        return Evidence(doubt=f"nothing that ran shows whether the arithmetic on {_where(run)} is done on a key")
    return (
        _clean(run, "did no arithmetic on a key")
        if events or _events(run, "draw", "split", "fold", "seed")
        else Evidence()
    )


def _arithmetic_witness(run: Run, event: Event, key: KeyValue, operands: list[Value]) -> Evidence:
    script, symbol = Script(run), _SYMBOLS.get(event.name)
    variable = script.key(key)
    if _is_typed(key):
        script.check_raises(f"{variable} {symbol or '+'} 1")
        return script.confirmed(f"{_where(run)} did arithmetic on typed key {key}, on which JAX raises TypeError")
    if symbol is None or len(operands) != 2:
        return conditional(run, f"{_where(run)} did arithmetic on key {key}; assuming that the result is used as a key")
    key_first = operands[0] == key or operands[0] == key.root
    other = plain(operands[key_first])
    if isinstance(other, KeyValue):
        amount, text = prng.key_data(other.key), f"jax.random.key_data({script.key(other)})"
    else:
        number = other if type(other) is int and 0 < other < 2**31 else 1
        amount, text = np.array(number, np.uint32), str(number)
    pairs = [(prng.key_data(key.key), f"jax.random.key_data({variable})"), (amount, text)]
    (left, left_text), (right, right_text) = pairs if key_first else pairs[::-1]
    if symbol in ("//", "%", "<<", ">>") and not (key_first and np.all((right > 0) & (right < 32))):
        return conditional(run, f"{_where(run)} did arithmetic on key {key}; assuming that the result is used as a key")
    words = event.details(left, right)
    script.add(f"assert ({left_text} {symbol} {right_text}).tolist() == {words.tolist()}", script.primary())
    shown = [str(array).replace("  ", " ") if array.ndim == 0 else _words(array) for array in (left, right, words)]
    return script.confirmed(
        f"{_where(run)} computed {shown[0]} {symbol} {shown[1]} = {shown[2]} on a key's own words, with no hash"
    )


def _words(array: Value) -> str:
    return f"[{' '.join(map(str, array.tolist()))}]"


def judge_buffer(run: Run) -> Evidence:
    for event in run.events:
        if event.kind == "buffer axis" and touches(event.path, *run.claim.sites):
            return _buffer_axis_witness(run, event)
    reads = {e.values[1].token: e for e in run.events if e.kind == "word" and e.details is not None}
    made = [event for event in run.events if event.kind in ("seed", "fold")]
    for event in made:
        for read in (reads[term.token] for term in terms(event.details) if getattr(term, "token", None) in reads):
            key = next(keys_in(run, read.values[0]), None)
            if (
                key
                and touches(event.path + read.path, run.claim.primary)
                and abs(read.details + 0.5) < len(key.key.words)
            ):
                return _word_witness(run, event, key, read.details)
    for event in made:
        if touches(event.path, run.claim.primary) and any(
            isinstance(t, StandIn) and (t.guessed or "[" in t.name) for t in terms(event.details)
        ):
            return Evidence(doubt=f"it is not known whether the value on {_where(run)} is a word of a key")
    return _clean(run, "took no word of a key") if _events(run, "seed", "fold", "draw", "split") else Evidence()


def _word_witness(run: Run, event: Event, key: KeyValue, index: int) -> Evidence:
    script, words = Script(run), key.key.words
    variable = script.key(key)
    if _is_typed(key):
        script.check_raises(f"list({variable})")
        return script.confirmed(f"{_where(run)} indexed typed key {key}, on which JAX raises")
    other = replace(key.key, words=tuple(word if i == index % len(words) else word ^ 1 for i, word in enumerate(words)))
    script.add(f"word = jax.random.key_data({variable})[{index}]", script.primary())
    script.add(
        f"assert word == jax.numpy.array({list(other.words)}, 'uint32')[{index}]", "another key, with the same word"
    )
    script.add(f"assert word.item() == {words[index]}")
    there = path_line(run, event.path)
    return script.confirmed(
        f"{there} made a key from word {words[index]} alone, so keys {key} and {other} give the same one"
    )


def _buffer_axis_witness(run: Run, event: Event) -> Evidence:
    script, array = Script(run), event.values[0]
    keys = [key for key in (array.items if isinstance(array, Batch) else [array]) if isinstance(key, KeyValue)]
    if _is_typed(keys[0]) and event.details == -1:
        return _clean(run, "mapped over typed keys, which have no axis of words")
    variables = ", ".join(f"jax.random.key_data({script.key(key)})" for key in keys)
    words = [key.key.words[0] for key in keys]
    script.add(f"lanes = jax.vmap(lambda words: words, in_axes=1)(jax.numpy.stack([{variables}]))", script.primary())
    script.add(f"assert lanes[0].tolist() == {words}")
    return script.confirmed(
        f"the first lane on {_where(run)} got {_words(np.array(words))}, the first word of each key, and not a key"
    )


def judge_array(run: Run) -> Evidence:
    primary = run.claim.primary

    def named(event: Event, array: Value) -> bool:
        key = first_element(array)
        is_array = isinstance(array, Batch) and isinstance(key, KeyValue)
        return is_array and (touches(event.path, primary) or touches(key.path[-1:], primary))

    arrays = [(e, v) for e in run.events if e.kind in ("array", "handoff") for v in e.values if named(e, v)]
    for event, array in sorted(arrays, key=lambda pair: pair[0].kind):
        size = f"{array.length} keys" if array.length is not None else "keys"
        if event.kind == "handoff":
            return assuming_callee(
                run, f"{path_line(run, event.path)} handed on an array of {size}", event.name, "needs one key"
            )
        script, key = Script(run), first_element(array)
        keys = f"jax.numpy.stack([{script.key(key)}] * {min(array.length or 2, 100)})"
        script.check_raises(f"jax.random.{'split' if event.name == 'split' else 'bits'}({keys})")
        return script.confirmed(
            f"{path_line(run, event.path)} gave `{event.name}` an array of {size}, on which JAX raises"
        )
    used = [event.values[0] for event in _events(run, "draw", "split", "fold")]
    if any(key.root and key.root.guessed and not key.parent for key in used):
        return Evidence(doubt=f"the shape of the key on {_where(run)} is not known")
    return _clean(run, "got a single key") if used else Evidence()


def judge_wrap(run: Run) -> Evidence:
    events = _events(run, "wrap")
    for event in events:
        raw = event.values[0]
        if not isinstance(raw, KeyValue) or raw.root:
            return Evidence(doubt=f"the generator of the data on {_where(run)} is not known")
        if raw.key.impl == event.name:
            continue
        script = Script(run)
        variable, lost = script.key(raw), f"{_where(run)} wrapped {raw.key.impl} data {raw} as {event.name}"
        wrapped = f"jax.random.wrap_key_data({variable}, impl={event.name!r})"
        if prng.GENERATORS[event.name].width != len(raw.key.words):
            script.check_raises(wrapped)
            return script.confirmed(f"{lost}, on which JAX raises TypeError")
        before, after = (int(prng.bits(key)) for key in (raw.key, replace(raw.key, impl=event.name)))
        width = ", dtype='uint32'"
        script.add(f"original = jax.random.wrap_key_data({variable}, impl={raw.key.impl!r})")
        script.add(f"assert jax.random.bits(original{width}).item() == {before}")
        script.add(f"assert jax.random.bits({wrapped}{width}).item() == {after}", script.primary())
        return script.confirmed(f"{lost}: its first bits are {after}, and were {before}")
    return _clean(run, "kept the key's generator") if events else Evidence()


def judge_conversion(run: Run) -> Evidence:
    events = [event for event in _events(run, "convert") if not event.name.endswith(("key_data", "split", "fold_in"))]
    given = [(event, first_element(value)) for event in events for value in event.values]
    for event, key in given:
        if _is_typed(key) and event.name in RAISING:
            script = Script(run)
            script.add("import io\nimport json\n\nimport numpy\n")
            script.check_raises(RAISING[event.name].format(script.key(key)))
            return script.confirmed(
                f"{_where(run)} gave typed key {key} to `{event.name.rpartition('.')[2]}`, which raises on it"
            )
    for event, key in given:
        if _is_typed(key) and not event.name.startswith("jax.random."):
            return assuming_callee(run, f"{_where(run)} handed on typed key {key}", event.name, "needs plain data")
    if any(isinstance(key, KeyValue) and not key.key.typed for _, key in given):
        return _clean(run, "passed a key's words, and no typed key")
    return Evidence(doubt=f"it is not known whether the value on {_where(run)} is a typed key") if given else Evidence()


def judge_batched(run: Run) -> Evidence:
    found = uses(run, lambda e: e.kind in ("draw", "handoff") and touches(e.path, *run.claim.sites))
    lanes = [use for use in found if any(step.kind == "lane" for step in use.event.path)]
    for first, second in ((a, b) for a in lanes[:20] for b in lanes[:20] if a.key != b.key):
        step = repeats(first.event.path, second.event.path)
        if step and step.kind == "lane" and step.index == 1 and first.key.key.impl.endswith("rbg"):
            if first.event.kind == "handoff":
                return assuming_callee(
                    run, f"{_where(run)} mapped over {first.key.key.impl} keys", first.event.name, "draws"
                )
            return _batched_witness(run, first.key, second.key)
    if any(use.key.root for use in lanes):
        return Evidence(doubt=f"the generator of the keys on {_where(run)} is not known")
    return _clean(run, "mapped no draw over rbg keys") if found else Evidence()


def _batched_witness(run: Run, first: KeyValue, second: KeyValue) -> Evidence:
    script = Script(run)
    batched, own = int(prng.bits(first.key, (2,))[1]), int(prng.bits(second.key))
    names = [script.key(key) for key in (first, second)]
    script.add("draw = lambda key: jax.random.bits(key, dtype='uint32')")
    script.add(f"assert jax.vmap(draw)(jax.numpy.stack([{', '.join(names)}]))[1].item() == {batched}", script.primary())
    script.add(f"assert jax.random.bits({names[0]}, (2,), 'uint32')[1].item() == {batched}", "the first key alone")
    script.add(f"assert draw({names[1]}).item() == {own}", "the second lane's own key")
    detail = f"on {_where(run)} the second lane drew from the first lane's key {first}, and not from its own, {second}"
    return script.confirmed(detail)
